"""Opening video with FFmpeg, for files and streams alike."""

import os
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from siamtrack.errors import InputError

MOST_DECODER_THREADS = 4  # each holds frames of its own
TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would film the text


def open_file(path: Path) -> InputContainer:
    """The prefix keeps a name with a colon from being read as a protocol."""
    try:
        return av.open(f"file:{path.absolute()}", metadata_errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except av.FFmpegError:
        raise InputError(f"{path} is not a video, or is too damaged to open") from None


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The first moving picture, as opposed to cover art, set to decode on several threads."""
    if container.format.name in TEXT_FORMATS:
        raise InputError(f"{name} is not a video")
    for stream in container.streams.video:
        if stream.codec_context and not stream.disposition & Disposition.attached_pic:
            stream.thread_type = "AUTO"
            stream.thread_count = min((os.cpu_count() or 1) + 1, MOST_DECODER_THREADS)
            return stream
    raise InputError(f"{name} holds no video that can be decoded")
