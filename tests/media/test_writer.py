import subprocess
import sys
from contextlib import suppress

import av
import numpy as np
import pytest

from siamtrack.errors import OutputError
from siamtrack.media.images import write_image
from siamtrack.media.sources import open_source
from siamtrack.media.writer import VideoWriter
from tests.media.clips import SIZE, assert_looks_like, number_of, numbered, quadrants, write_clip

ENDLESS_WRITING = """
import os, resource, signal, sys
from tests.media.clips import SIZE, numbered
from siamtrack.errors import OutputError
from siamtrack.media.writer import VideoWriter
if sys.argv[2] == "full":
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))
try:
    with VideoWriter(sys.argv[1], SIZE, 25) as writer:
        for index in range(4000):
            writer.write(numbered(index), index / 25)
            if sys.argv[2] == "killed" and index == 100:
                os._exit(0)
except OutputError as error:
    print(error)
"""


def played(path):
    """The numbers that a player shows before it meets the end or damage."""
    numbers = []
    with av.open(path) as container, suppress(av.InvalidDataError):
        for frame in container.decode(video=0):
            numbers.append(number_of(frame.to_ndarray(format="bgr24")))
    return numbers


@pytest.mark.parametrize("suffix", [".mp4", ".MOV", ".mkv"])
def test_it_writes_what_browsers_play_with_the_sources_timing(tmp_path, suffix):
    times = (7 + np.cumsum(np.repeat([0, 0.05, 0.1, 0.02], [1, 9, 10, 10]))).tolist()
    path = tmp_path / f"é:人{suffix}"
    with VideoWriter(path, (65, 49), 25) as writer:
        for time in times:
            writer.write(quadrants(65, 49), time)
    with av.open(path) as container:
        stream = container.streams.video[0]
        assert (stream.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
        assert [f.time + 7 for f in container.decode(stream)] == pytest.approx(times, abs=1e-3)
    with open_source(path) as source:
        assert source.length == 30
        assert_looks_like(source.frame(29).image, quadrants(66, 50))


def test_a_frame_of_the_wrong_size_is_an_error_not_a_gap(tmp_path):
    with (
        VideoWriter(tmp_path / "a.mp4", (96, 96), 25) as writer,
        pytest.raises(OutputError, match="128x72"),
    ):
        writer.write(quadrants(128, 72), 0)


def test_frames_with_one_time_are_all_kept(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", SIZE, 25) as writer:
        for number in range(3):
            writer.write(numbered(number), 1.0)
    assert played(tmp_path / "a.mp4") == [0, 1, 2]


@pytest.mark.parametrize("start", [0, 13])
@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "aac"), ("a.ts", "aac"), ("a.mov", "pcm_s16le"), ("a.mkv", "libopus")],
)
def test_sound_stays_in_step_and_is_cut_to_match(tmp_path, name, codec, start):
    path = write_clip(tmp_path / name, 75, sound=codec)
    with (
        open_source(path) as source,
        VideoWriter(tmp_path / "out.mp4", SIZE, 25, audio_from=path) as writer,
    ):
        for frame in source.frames(start, 50):
            writer.write(frame.image, frame.time)
    with av.open(tmp_path / "out.mp4") as container:
        assert container.streams.audio[0].name == "aac"
        assert container.streams.video[0].start_time == 0
        assert container.duration / 1e6 == pytest.approx((50 - start) / 25, abs=0.05)
        loud = next(f for f in container.decode(audio=0) if f.to_ndarray().max() > 0.2)
    beep = loud.time + (loud.to_ndarray()[0] > 0.2).argmax() / loud.sample_rate
    assert beep == pytest.approx(1 - start / 25, abs=0.01)


def test_an_interruption_keeps_every_frame(tmp_path):
    with pytest.raises(KeyboardInterrupt), VideoWriter(tmp_path / "a.mp4", SIZE, 25) as writer:
        for number in range(20):
            writer.write(numbered(number), number / 25)
        raise KeyboardInterrupt
    assert played(tmp_path / "a.mp4") == list(range(20))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("ending", ["full", "killed"])
def test_a_full_disk_or_a_kill_leaves_a_playable_video(tmp_path, pytestconfig, ending):
    command = [sys.executable, "-c", ENDLESS_WRITING, tmp_path / "a.mp4", ending]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert (done.returncode, done.stderr) == (0, "")
    assert ("cannot write" in done.stdout) == (ending == "full")
    numbers = played(tmp_path / "a.mp4")
    assert len(numbers) > 50
    assert numbers == list(range(len(numbers)))


@pytest.mark.parametrize("name", ["a.gif", "missing/a.mp4", "in.mp4"])
def test_a_bad_place_is_refused_at_once(tmp_path, name):
    original = write_clip(tmp_path / "in.mp4", 3).read_bytes()
    with pytest.raises(OutputError, match="cannot write"):
        VideoWriter(tmp_path / name, SIZE, 25, audio_from=tmp_path / "in.mp4")
    assert (tmp_path / "in.mp4").read_bytes() == original


def test_images_have_no_sound_to_keep(tmp_path):
    write_image(tmp_path / "a.png", numbered(0))
    with VideoWriter(tmp_path / "a.mp4", SIZE, 25, audio_from=tmp_path / "a.png") as writer:
        writer.write(numbered(0), 0)
    assert played(tmp_path / "a.mp4") == [0]
