import gc
import threading
from fractions import Fraction

import av
import numpy as np
import pytest

from siamtrack.errors import InputError
from siamtrack.media.sources import open_source
from siamtrack.media.video import file as video_file
from tests.media.clips import assert_looks_like, number_of, numbered, quadrants, write_clip

OPEN_GOP = {"options": {"x264-params": "open-gop=1:b-adapt=0:scenecut=0"}}
KINDS = {
    "plain.mp4": {},
    "open.mp4": OPEN_GOP,
    "fragments.mp4": {"muxing": {"movflags": "frag_keyframe"}},
    "refresh.mp4": {"options": {"x264-params": "intra-refresh=1"}},
    "hevc.mov": {"codec": "libx265", "options": {"x265-params": "log-level=none"}},
    "sound.mkv": {"sound": "aac"},
    "open.ts": OPEN_GOP,
    "open.avi": OPEN_GOP,
    "open.h264": OPEN_GOP,
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"cpu-used": "8"}},
}


def assert_seeks_exactly(source, numbers):
    frames = list(source.frames())
    assert [number_of(frame.image) for frame in frames] == numbers
    assert [frame.index for frame in frames] == list(range(source.length))
    for index in np.random.default_rng(0).permutation(len(frames)).tolist():
        found = source.frame(index)
        assert np.array_equal(found.image, frames[index].image), index
        assert found.time == frames[index].time == source.time_of(index)
        assert source.index_at(round(found.time, 3)) == index
    assert [number_of(frame.image) for frame in source.frames(25, 29)] == numbers[25:29]
    backward = source.frames_backward(len(frames) - 1)
    assert [number_of(frame.image) for frame in backward] == numbers[::-1]


@pytest.mark.parametrize("name", KINDS)
def test_seeking_gives_the_frame_that_reading_gives(tmp_path, name):
    with open_source(write_clip(tmp_path / name, 70, **KINDS[name])) as source:
        assert_seeks_exactly(source, list(range(70)))
        assert source.fps == pytest.approx(25)
        assert source.time_of(50) == pytest.approx(2)


def test_a_variable_rate_keeps_each_frames_own_time(tmp_path):
    times = np.cumsum(np.repeat([0, 1 / 20, 1 / 10, 1 / 30, 1 / 20], [1, 20, 10, 30, 19])).tolist()
    with open_source(write_clip(tmp_path / "phone.mp4", 80, times=times)) as source:
        assert_seeks_exactly(source, list(range(80)))
        assert [frame.time for frame in source.frames()] == pytest.approx(times)
        assert source.index_at(1.59) == 25
        assert source.index_at(60) >= source.length


def test_frames_trimmed_by_an_edit_are_not_counted(tmp_path):
    times = [(index - 17) / 25 for index in range(70)]
    with open_source(write_clip(tmp_path / "trimmed.mp4", 70, times=times)) as source:
        assert_seeks_exactly(source, list(range(17, 70)))
        assert source.time_of(0) == 0


def test_recordings_joined_end_to_end_keep_their_order(tmp_path):
    parts = [range(40), range(40, 80)]
    clips = [write_clip(tmp_path / f"{p[0]}.ts", list(map(numbered, p))) for p in parts]
    (tmp_path / "joined.ts").write_bytes(b"".join(clip.read_bytes() for clip in clips))
    with open_source(tmp_path / "joined.ts") as source:
        assert_seeks_exactly(source, list(range(80)))
        assert source.time_of(50) == pytest.approx(2)


def test_a_recording_that_starts_between_keyframes_counts_from_its_first_picture(tmp_path):
    data = write_clip(tmp_path / "whole.ts", 70, **OPEN_GOP).read_bytes()
    (tmp_path / "late.ts").write_bytes(data[188 * 14 :])
    with open_source(tmp_path / "late.ts") as source:
        assert_seeks_exactly(source, list(range(12, 70)))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_rotation_tag_is_applied_once(tmp_path, degrees, mirrored):
    path = write_clip(
        tmp_path / "turned.mp4",
        [quadrants()] * 3,
        prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )
    upright = np.rot90(quadrants(), degrees // 90)
    upright = upright[:, ::-1] if mirrored else upright
    with open_source(path) as source:
        assert source.size == upright.shape[1::-1]
        for frame in (source.frame(0), source.frame(2), *source.frames()):
            assert_looks_like(frame.image, upright)


@pytest.mark.parametrize(
    "pixels", ["yuv420p", "yuv444p", "yuv420p10le", "yuv444p16le", "gbrp16le", "bgra", "yuva420p"]
)
def test_any_depth_and_an_odd_size_keep_their_colours(tmp_path, pixels):
    image = quadrants(65, 49)
    see_through = np.dstack([image, np.full(image.shape[:2], 40, np.uint8)])
    path = write_clip(tmp_path / "a.mkv", [see_through] * 2, codec="ffv1", pixels=pixels)
    with open_source(path) as source:
        assert_looks_like(source.frame(1).image, image)
        assert source.frame(1).image.flags.c_contiguous


@pytest.mark.parametrize("pixels", ["gray", "gray16le"])
def test_grey_video_has_three_equal_channels(tmp_path, pixels):
    grey = quadrants()[..., [1, 1, 1]].copy()
    with open_source(write_clip(tmp_path / "a.mkv", [grey], codec="ffv1", pixels=pixels)) as source:
        assert_looks_like(source.frame(0).image, grey)


@pytest.mark.parametrize("colour_range", [1, 2])
@pytest.mark.parametrize(("matrix", "tag"), [("ITU709", 1), ("ITU601", 6), ("BT2020", 9)])
def test_the_tagged_matrix_and_range_are_used(tmp_path, matrix, tag, colour_range):
    def prepare(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, colour_range

    convert = {"dst_colorspace": matrix, "dst_color_range": colour_range}
    path = write_clip(tmp_path / "a.mp4", [quadrants()], prepare=prepare, convert=convert)
    with open_source(path) as source:
        assert_looks_like(source.frame(0).image, quadrants())


def test_wide_pixels_become_square(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(90)

    with open_source(write_clip(tmp_path / "a.mp4", [quadrants()], prepare=prepare)) as source:
        assert_looks_like(source.frame(0).image, np.rot90(quadrants(96, 48)))


def test_a_change_of_size_is_rescaled_with_a_warning(tmp_path, caplog):
    sizes = [(96, 96), (128, 72), (96, 96)]
    clips = [write_clip(tmp_path / "part.ts", [quadrants(*s)] * 5).read_bytes() for s in sizes]
    (tmp_path / "mixed.ts").write_bytes(b"".join(clips))
    with open_source(tmp_path / "mixed.ts") as source:
        frames = list(source.frames())
    assert len(frames) == 15
    for frame in frames:
        assert_looks_like(frame.image, quadrants(96, 96))
    assert caplog.text.count("128x72") == 1


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
def test_a_file_cut_short_gives_its_good_frames_then_both_counts(tmp_path, name):
    muxing = {"movflags": "faststart"} if name.endswith("mp4") else None
    path = write_clip(tmp_path / name, 150, muxing=muxing)
    with av.open(path) as container:
        cut = [packet.pos + packet.size // 2 for packet in container.demux() if packet.size][100]
    path.write_bytes(path.read_bytes()[:cut])
    numbers = []
    with open_source(path) as source:
        with pytest.raises(InputError, match="cut short") as failure:
            numbers.extend(number_of(frame.image) for frame in source.frames())
        assert 80 < len(numbers) <= 100
        assert numbers == list(range(len(numbers)))
        assert f"{len(numbers)} of 150 frames" in str(failure.value)
        assert number_of(source.frame(80).image) == 80
        with pytest.raises(InputError, match="cut short"):
            source.frame(140)


@pytest.mark.parametrize("backward", [False, True])
def test_memory_does_not_grow_with_the_length(tmp_path, monkeypatch, backward):
    monkeypatch.setattr(video_file, "BACKWARD_BYTES", 100_000)
    path = write_clip(tmp_path / "a.mp4", 300, options={"g": "300", "preset": "ultrafast"})
    with open_source(path) as source:
        for frame in source.frames_backward(299) if backward else source.frames():
            assert number_of(frame.image) == frame.index
            if frame.index in (20, 280):
                held = [o for o in gc.get_objects() if type(o) is av.VideoFrame]
                assert len(held) < 40
                del held


def test_leaving_early_stops_the_reading_thread(tmp_path):
    before = set(threading.enumerate())
    with open_source(write_clip(tmp_path / "a.mp4")) as source:
        frames = source.frames()
        next(frames)
        assert set(threading.enumerate()) - before
        frames.close()
    assert not set(threading.enumerate()) - before


def test_drawing_on_a_frame_does_not_change_the_next_reading(tmp_path):
    path = write_clip(tmp_path / "a.avi", 3, codec="rawvideo", pixels="bgr24")
    with open_source(path) as source:
        source.frame(1).image[:] = 0
        assert np.array_equal(source.frame(1).image, numbered(1))


@pytest.mark.parametrize("name", ["é 人.mp4", "take:1.mp4", "100%d.mp4", "a:b@c.mp4"])
def test_any_file_name_opens(tmp_path, monkeypatch, name):
    write_clip(tmp_path / name, 3)
    monkeypatch.chdir(tmp_path)
    with open_source(name) as source:
        assert source.length == 3
