"""Opening video with FFmpeg, for files and streams alike."""

import mmap
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from siamtrack.errors import InputError

MOST_DECODER_THREADS = 4  # each holds frames of its own
SPARE_BYTES = 128 << 20  # more than FFmpeg asks for at once, for an 8K picture
TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would film the text

# Which options apply depends on the protocol and format that an address turns out to have.
warnings.filterwarnings("ignore", category=av.UnusedOptionWarning, module=r"siamtrack\.")


def check_memory() -> None:
    """To be called before a failure is put down to the file.

    FFmpeg's error does not tell: a decoder short of memory may report invalid data or conceal part
    of a picture, and a damaged header may ask for an absurd amount.
    """
    try:
        mmap.mmap(-1, SPARE_BYTES, access=mmap.ACCESS_COPY).close()
    except OSError:
        raise MemoryError("too little memory is left for the video") from None


@contextmanager
def passing_damage() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError:
        check_memory()


def open_file(path: Path) -> InputContainer:
    """The prefix keeps a name with a colon from being read as a protocol."""
    try:
        return av.open(f"file:{path.absolute()}", "r")
    except OSError as error:
        check_memory()
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except av.FFmpegError:
        check_memory()
        raise InputError(f"{path} is not a video, or is too damaged to open") from None


def demux(container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """All streams' packets, if none is named."""
    with suppress(IndexError):  # PyAV, at the end of a file in which a stream began part-way
        yield from container.demux(*streams)


def usable_video_streams(container: InputContainer) -> list[av.VideoStream]:
    streams = container.streams.video
    return [s for s in streams if s.codec_context and not s.disposition & Disposition.attached_pic]


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The one that FFmpeg's player shows, but never cover art, set to decode on several threads."""
    if container.format.name in TEXT_FORMATS:
        raise InputError(f"{name} is not a video")
    streams = container.streams.video
    if "mif1" in container.metadata.get("compatible_brands", "") and any(
        stream.disposition & Disposition.dependent for stream in streams
    ):
        raise InputError(f"{name} is a HEIC photo in tiles: convert it to JPEG or PNG first")
    if not (usable := usable_video_streams(container)):
        check_memory()
        raise InputError(f"{name} holds no video that can be decoded")
    best = container.streams.best("video")
    stream = next((stream for stream in usable if stream is best), usable[0])
    stream.codec_context.thread_type = "AUTO"
    stream.codec_context.thread_count = min((os.process_cpu_count() or 1) + 1, MOST_DECODER_THREADS)
    return stream


def sound_stream(container: InputContainer, video: av.VideoStream) -> av.AudioStream | None:
    """The one that FFmpeg's player plays beside this video."""
    usable = [stream for stream in container.streams.audio if stream.codec_context]
    best = container.streams.best("audio", video)
    return next((stream for stream in usable if stream is best), usable[0] if usable else None)
