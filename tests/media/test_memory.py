"""A lack of memory is not called damage."""

import subprocess
import sys
from itertools import chain

import numpy as np
import pytest

from siamtrack.media.sources import open_source
from siamtrack.media.video.file import VideoFile
from siamtrack.media.writer import VideoWriter
from tests.media.clips import write_clip

CAPPED = """
import os, resource, sys
from pathlib import Path
import siamtrack.media.video.file
from siamtrack.media.sources import open_source
from siamtrack.media.writer import VideoWriter

for spare in (0, 1, 2, 4, 8, 12, 16, 24, 32, 48):
    if not os.fork():
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20),) * 2)
        try:
            with VideoWriter("out.mp4", (1280, 720), 25, audio_from=Path("a.mp4")) as writer:
                with open_source("a.mp4") as source:
                    for frame in source.frames():
                        writer.write(frame.image, frame.time)
        except BaseException as error:
            print(type(error).__name__, error, flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_a_good_video_is_not_blamed_under_a_memory_cap(tmp_path):
    write_clip(tmp_path / "a.mp4", [np.zeros((720, 1280, 3), np.uint8)] * 3, sound="aac")
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    said = done.stdout + done.stderr
    assert "MemoryError" in said
    assert not any(blame in said for blame in ("damaged", "InputError", "OutputError")), said


def test_writing_decodes_no_frame_again_even_if_reading_began_first(tmp_path, monkeypatch):
    """A second decoder costs 40 MB at 1080p."""
    write_clip(tmp_path / "a.mp4", [np.full((48, 64, 3), 9 * n, np.uint8) for n in range(20)])
    opened, open_decoder = [], VideoFile._open_decoder
    monkeypatch.setattr(VideoFile, "_open_decoder", lambda f: opened.append(f) or open_decoder(f))
    with open_source(tmp_path / "a.mp4") as source:
        frames = source.frames()
        first = next(frames)
        with VideoWriter(tmp_path / "b.mp4", source.size, 25, source.path) as writer:
            for frame in chain([first], frames):
                writer.write(frame.image, frame.time)
    assert opened == [source]
