"""Outside an effect, a written video plays as its source does."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from siamtrack.errors import InputError
from siamtrack.media.sources import open_source
from siamtrack.media.video.file import VideoFile
from siamtrack.media.writer import VideoWriter
from tests.media.clips import (
    RATE,
    encode_yuv,
    flat_planes,
    numbered,
    write_clip,
    write_planes,
)
from tests.media.player import copy, heard, length_of, seen

SOUNDS = {
    ".mp4": ["aac", "ac3", "libmp3lame", "libopus"],
    ".mov": ["aac", "pcm_s16le", "pcm_s24le", "alac"],
    ".mkv": ["aac", "ac3", "flac", "libopus", "pcm_s16le"],
    ".ts": ["aac", "ac3", "mp2"],
    ".avi": ["ac3", "pcm_s16le", "pcm_mulaw"],
}
DEPTHS = ["yuv420p", "yuv420p", "yuv422p", "yuv444p", "yuv420p10le", "yuv422p10le"]
COLOURS = np.array([(208, 48, 40), (0, 255, 0), (20, 40, 235), (128, 128, 128), (255, 0, 0)])


def scene(random, size, count):
    """Flat colours along the top, over a moving texture."""
    width, height = size
    texture = cv2.resize(random.uniform(30, 225, (8, 16, 3)), (width + count, height))
    flat = random.permutation(COLOURS)[np.arange(width) * 4 // width]
    for step in range(count):
        image = texture[:, step : step + width].copy()
        image[:32] = flat
        yield image


@pytest.mark.parametrize("seed", range(30))
def test_the_picture_the_timing_and_the_sound_come_back(tmp_path, seed):
    random = np.random.default_rng(seed)
    suffix = list(SOUNDS)[seed % len(SOUNDS)]
    matrix, full = int(random.choice([1, 2, 2, 6, 9])), bool(random.random() < 0.3)
    size = (1280, 64) if random.random() < 0.3 else (128, 64)
    durations = np.full(30, 1 / 25)
    timing = "even" if suffix == ".avi" else random.choice(["even", "varying", "held"])
    if timing == "varying":
        durations = random.choice([0.02, 0.04, 0.1], 30)
    if timing == "held" and suffix != ".ts":
        durations[-1] = 1.5
    actual = matrix if matrix != 2 else 1 if size[0] >= 1280 else 6
    source = write_planes(
        tmp_path / f"in{suffix}",
        [encode_yuv(image, actual, full) for image in scene(random, size, 30)],
        pixels=random.choice(DEPTHS[:4] if full else DEPTHS),
        tags=(matrix, *[(2, 2), (1, 1), (9, 14)][random.integers(3)], 2 if full else 1),
        durations=durations,
        sound=random.choice(SOUNDS[suffix]),
    )

    def effect(image):
        image[48:, :16] = (40, 48, 208)
        return image

    written = copy(source, tmp_path / f"out{random.choice(['.mp4', '.mov', '.mkv'])}", effect)
    before, after = seen(source), seen(written)
    assert len(before) == len(after) == 30
    middles = np.s_[8:24:8, size[0] // 8 :: size[0] // 4]
    for (time, luma, rgb, tags), (new_time, new_luma, new_rgb, new_tags) in zip(
        before, after, strict=True
    ):
        assert new_time - after[0][0] == pytest.approx(time - before[0][0], abs=0.002)
        assert abs((new_luma - luma)[:, 32:].mean()) < 0.3
        assert np.abs(new_rgb - rgb)[middles].max() < 4
        assert new_tags == tags
        assert new_rgb[56, 8, 0] > 190 > 80 > new_rgb[56, 8, 1]
    assert length_of(written) == pytest.approx(durations.sum(), abs=0.04)
    (beeps, end), (new_beeps, new_end) = heard(source), heard(written)
    origin = 0 if suffix == ".avi" else before[0][0]  # PyAV's times for H.264 in AVI are a guess
    assert new_beeps - after[0][0] == pytest.approx(beeps - origin, abs=0.01)
    assert new_end - after[0][0] == pytest.approx(end - origin, abs=0.04)


def grainy(path):
    random = np.random.default_rng(0)
    return write_planes(path, [encode_yuv(image, 1) for image in scene(random, (128, 64), 5)])


def test_a_crop_is_not_darkened(tmp_path):
    source = grainy(tmp_path / "in.mp4")
    with (
        open_source(source) as opened,
        VideoWriter(tmp_path / "out.mp4", (96, 32), 25, audio_from=source) as writer,
    ):
        for frame in opened.frames():
            writer.write(frame.image[32:, 32:], frame.time)
    before, after = seen(source)[0][1], seen(tmp_path / "out.mp4")[0][1]
    assert abs((after - before[32:, 32:]).mean()) < 0.3


def test_images_are_written_at_their_own_brightness(tmp_path):
    [rgb] = scene(np.random.default_rng(0), (128, 64), 1)
    with VideoWriter(tmp_path / "a.mp4", (128, 64), 25) as writer:
        writer.write(rgb[..., ::-1].round().astype(np.uint8), 0)
    assert abs((seen(tmp_path / "a.mp4")[0][1] - encode_yuv(rgb, 1, True)[0])[32:].mean()) < 0.2


def test_nothing_of_the_source_shows_through_an_effect(tmp_path):
    def cover(image):
        image[15:50, 31:101] = 90
        return image

    written = copy(grainy(tmp_path / "in.mp4"), tmp_path / "out.mp4", cover, quality="best")
    for _, luma, rgb, _ in seen(written):
        assert np.abs(luma[15:50, 31:101] - 90).max() < 8
        assert np.abs(rgb[16:50, 32:100] - 90).max() < 12


def test_frames_that_were_read_earlier_keep_their_colours(tmp_path):
    source = write_planes(tmp_path / "in.mp4", [flat_planes((0, 255, 0), (1280, 16), 1)] * 20)
    with open_source(source) as opened:
        frames = list(opened.frames())
    with VideoWriter(tmp_path / "out.mp4", (1280, 16), 25, audio_from=source) as writer:
        for frame in frames:
            writer.write(frame.image, frame.time)
    assert np.abs(seen(tmp_path / "out.mp4")[-1][2] - (0, 255, 0)).max() < 4


def test_a_copy_decodes_each_picture_once(tmp_path, monkeypatch):
    decoded, picture = [], VideoFile.picture
    monkeypatch.setattr(VideoFile, "picture", lambda *a: decoded.append(a[1]) or picture(*a))
    copy(write_clip(tmp_path / "in.mp4", 40), tmp_path / "out.mp4")
    assert decoded == [0]


def test_a_turned_picture_with_wide_pixels_is_written_upright(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(90)

    source = write_clip(tmp_path / "in.mp4", [numbered(5)[:, :50]] * 2, prepare=prepare)
    with open_source(source) as before, open_source(copy(source, tmp_path / "out.mp4")) as after:
        assert after.size == (64, 68)
        assert cv2.absdiff(after.frame(1).image[:67], before.frame(1).image).mean() < 1.5


def test_a_higher_quality_is_closer_and_larger(tmp_path):
    source = grainy(tmp_path / "in.mp4")
    paths = [copy(source, tmp_path / f"{q}.mp4", quality=q) for q in ("low", "high", "best")]
    errors = [np.abs(seen(path)[-1][1] - seen(source)[-1][1]).mean() for path in paths]
    sizes = [path.stat().st_size for path in paths]
    assert errors[0] > errors[1] > errors[2] and sizes[0] < sizes[1] < sizes[2]
    with pytest.raises(InputError, match="low, medium, high, best"):
        VideoWriter(tmp_path / "a.mp4", (64, 64), 25, quality="great")


def still(path, seconds=2, **options):
    return write_planes(path, [flat_planes((90, 90, 90))] * round(25 * seconds), **options)


@pytest.mark.parametrize("restart", [0, 500])
@pytest.mark.parametrize(
    "sounds", [("aac", "mono", "mono"), ("ac3", "stereo", "5.1"), ("ac3", "5.1", "mono")]
)
def test_joined_recordings_keep_all_their_sound_in_step(tmp_path, sounds, restart):
    codec, *layouts = sounds
    parts = [
        still(tmp_path / f"{n}.ts", sound=codec, layout=layout, start=n * restart)
        for n, layout in enumerate(layouts)
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    beeps, end = heard(copy(tmp_path / "joined.ts", tmp_path / "out.mp4"))
    assert beeps == pytest.approx([0.5, 2.5], abs=0.02)
    assert end == pytest.approx(4, abs=0.04)
    late = copy(tmp_path / "joined.ts", tmp_path / "late.mp4", start=55)
    assert heard(late)[0] == pytest.approx([0.3], abs=0.02)


def with_tone(path, level, codec, video="libx264"):
    """1.2 s of a steady tone, all stored after the pictures if the container lets it."""
    tone = level * np.sin(2 * np.pi * 1000 * np.arange(round(1.2 * RATE)) / RATE)
    with av.open(path, "w") as output:
        stream = output.add_stream(video, 25, width=96, height=64)
        track = output.add_stream(codec, RATE, layout="mono")
        for number in range(30):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(number), "bgr24")))
        samples = av.AudioFrame.from_ndarray(tone[None].astype("f4"), "flt", "mono")
        samples.sample_rate, samples.pts = RATE, 0
        output.mux(stream.encode(None) + track.encode(samples) + track.encode(None))
    return path


def tone_levels(path):
    with av.open(path) as container:
        samples = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    return samples[: len(samples) // 960 * 960].reshape(-1, 960).std(1)[3:-3] * 2**0.5


def test_sound_stored_after_a_recordings_last_picture_stays_with_it(tmp_path):
    part = with_tone(tmp_path / "a.mpg", 0.2, "mp2", "mpeg2video").read_bytes()
    (tmp_path / "joined.mpg").write_bytes(part * 2)
    levels = tone_levels(copy(tmp_path / "joined.mpg", tmp_path / "out.mp4"))
    assert len(levels) > 110 and (levels < 0.15).sum() <= 3


def test_loud_sound_is_not_distorted(tmp_path):
    levels = tone_levels(copy(with_tone(tmp_path / "a.mkv", 0.95, "flac"), tmp_path / "out.mp4"))
    assert np.abs(levels - 0.95).max() < 0.05


@pytest.mark.parametrize("codec", ["aac", "flac"])
def test_sound_before_and_after_the_pictures_is_kept(tmp_path, codec):
    source = still(tmp_path / "in.mkv", 1, sound=codec, start=1, sound_span=(0, 3))
    written = copy(source, tmp_path / "out.mp4")
    beeps, end = heard(written)
    assert seen(written)[0][0] - beeps == pytest.approx([0.5], abs=0.01)
    assert end == pytest.approx(3, abs=0.04)


def test_a_part_of_a_clip_ends_when_its_last_frame_does(tmp_path):
    source = still(tmp_path / "in.mp4", 0.2, durations=[0.1, 0.1, 1, 0.1, 0.1], sound="aac")
    assert length_of(copy(source, tmp_path / "out.mp4", stop=3)) == pytest.approx(1.2, abs=0.03)


def test_the_default_sound_track_is_the_one_kept(tmp_path):
    def add_silent_track(output):
        track = output.add_stream("aac", RATE, layout="stereo")
        track.disposition = 0
        samples = av.AudioFrame.from_ndarray(np.zeros((2, RATE), "f4"), "fltp", "stereo")
        samples.sample_rate, samples.pts = RATE, 0
        return lambda: output.mux(track.encode(samples) + track.encode(None))

    source = still(tmp_path / "in.mkv", 1, sound="aac", extra=add_silent_track)
    assert heard(copy(source, tmp_path / "out.mp4"))[0] == pytest.approx([0.5], abs=0.03)
