"""A network stream as a live source. Its address may hold a password, so no message repeats it."""

import errno
import logging
import re
from pathlib import Path
from time import monotonic, perf_counter
from typing import cast

import av
from av.container import InputContainer

from siamtrack.errors import CertificateError, InputError
from siamtrack.media import playlist
from siamtrack.media.containers import check_memory, demux, video_stream
from siamtrack.media.frames import DEFAULT_FPS
from siamtrack.media.live import Feed, LiveSource
from siamtrack.media.pictures import Converter
from siamtrack.media.trust import Trust

NO_TIMESTAMPS = cast(int, av.format.Flags.no_timestamps.value)
OPTIONS = {
    "analyzeduration": "500000",  # microseconds; the default holds the first frame back for 5 s
    "rtsp_flags": "prefer_tcp",
}

log = logging.getLogger(__name__)


def safe_name(address: str) -> str:
    """Only the scheme and host: cameras also take passwords and keys in the path and query."""
    scheme, rest = re.split(r":/+|^(?![\w+.-]+:/)", address, maxsplit=1)
    login, _, place = rest.rpartition("@")
    host = re.match(r"(\[[\w:.]+\]|[\w.-]+)(:\d+(?=/|\?|$))?", place)
    if not host or "?" in login or "=" in login:  # the "@" may be inside a query's password
        return f"{scheme}://..."
    return f"{scheme}://{host[0]}" if scheme else host[0]


def open_stream(
    address: str, name: str, timeout: float, certificate: str | Path | None = None
) -> LiveSource:
    av.logging.set_level(None)  # FFmpeg's log lines quote the address
    trust, began = Trust(certificate, timeout), monotonic()
    options = OPTIONS | trust.options(address)
    fetcher = playlist.Fetcher(trust, options, timeout)
    try:
        container = _connect(address, options, fetcher, timeout)
    except av.FFmpegError as error:
        cause, place = fetcher.failure or (error, address)
        objection = cause.errno == errno.EIO and trust.objection(place)
        failure = objection or _reason(cause, began, timeout)
    else:
        stream = video_stream(container, name)
        fps = float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)
        # A file on a server has an end and can wait, so none of its frames is dropped.
        listed = container.format.name in ("hls", "dash")  # their size is the playlist's
        endless = not container.duration and (listed or not container.size)
        feed = _feed(container, stream, name, fps, timeout, endless, fetcher)
        return LiveSource(name, feed, fps, timeout, drops=endless)
    # Raised out here so that FFmpeg's error, which holds the address, is not attached to it.
    raise (CertificateError if objection else InputError)(f"cannot open {name}: {failure}")


def _connect(
    address: str, options: dict[str, str], fetcher: playlist.Fetcher, timeout: float
) -> InputContainer:
    if not playlist.ADDRESS.match(address):
        container = av.open(address, "r", container_options=options, timeout=timeout)
        if container.format.name != "hls":
            return container
        container.close()
    options = options | playlist.OPTIONS
    return av.open(
        address, "r", format="hls", container_options=options, timeout=timeout, io_open=fetcher
    )


def _feed(
    container: InputContainer,
    stream: av.VideoStream,
    name: str,
    fps: float,
    timeout: float,
    endless: bool,
    fetcher: playlist.Fetcher,
) -> Feed:
    if endless:
        stream.codec_context.thread_type = "SLICE"  # frame threads hold pictures back
    # FFmpeg makes up 25 fps for a stream without timestamps, such as a camera's Motion JPEG.
    clockless = endless and NO_TIMESTAMPS & container.format.flags
    convert, count, failure, began = None, 0, None, monotonic()
    packets = bad = 0
    with container:
        try:
            for packet in demux(container, stream):
                packets += packet.size > 0
                try:
                    pictures = packet.decode()
                except av.InvalidDataError:  # it heals at the next keyframe
                    check_memory()
                    bad += 1
                    continue
                for picture in pictures:
                    convert = convert or Converter(stream, picture)
                    stamp = count / fps if picture.time is None else picture.time
                    yield perf_counter() if clockless else stamp, convert(picture)
                    count += 1
                    began = monotonic()
        except av.FFmpegError as error:
            failure = _reason(error, began, timeout)
        if not failure and not endless and fetcher.failure:
            failure = f"a part could not be fetched: {fetcher.failure[0].strerror}"
        if not failure and not endless and packets < 0.98 * stream.frames - 1:
            failure = f"it should hold {stream.frames}"
    if failure:
        raise InputError(f"{name} stopped after {count} frames: {failure}")
    if bad and not endless:
        log.warning("%s is damaged: %d of its frames could not be decoded", name, bad)
    if endless and count:
        log.warning("%s ended after %d frames", name, count)


def _reason(error: av.FFmpegError, began: float, timeout: float) -> str:
    # A time-out interrupts a read, but the demuxer may give its last frames before it says so.
    if isinstance(error, av.ExitError) or monotonic() - began >= timeout:
        return f"timed out after {timeout:g} s"
    return error.strerror or "unknown error"
