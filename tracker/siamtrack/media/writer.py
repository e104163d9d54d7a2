"""Writing a video file, with the timing, colours and sound of its source."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np

from siamtrack.errors import InputError, OutputError, SiamtrackError
from siamtrack.media.containers import check_memory
from siamtrack.media.encodings import CONTAINERS, encoding_of
from siamtrack.media.frames import TIME_TOLERANCE
from siamtrack.media.images import IMAGE_SUFFIXES
from siamtrack.media.quality import DEFAULT_QUALITY
from siamtrack.media.sound import Sound
from siamtrack.media.video.file import VideoFile
from siamtrack.media.video.recent import recent_picture
from siamtrack.media.yuv import YuvConverter

TICKS = 120_000  # a second; whole ticks for 24, 25, 30 and 60 fps and for their NTSC forms
MOST_THREADS = 4  # each has buffers of its own


class VideoWriter:
    """Whatever stops the writing, the frames already on disk stay playable."""

    def __init__(
        self,
        path: Path | str,
        size: tuple[int, int],
        fps: float,
        audio_from: Path | None = None,
        quality: str = DEFAULT_QUALITY,
        alpha: bool = False,
    ) -> None:
        """`audio_from` is the file that the frames come from: its sound, colours and timing stay.

        An odd width or height grows by one repeated pixel, which H.264 in browsers needs.
        With `alpha`, frames are BGRA, and a .mov is ProRes 4444.
        """
        self.path, self.size, self.count = Path(path), (size[0], size[1]), 0
        self.stored_size = size[0] + size[0] % 2, size[1] + size[1] % 2
        self._encoding = encoding = encoding_of(self.path, quality, alpha)
        self._channels = 4 if alpha else 3
        if audio_from and self.path.exists() and self.path.samefile(audio_from):
            raise OutputError(f"cannot write {path}: it is the input")
        self._start: float | None = None
        self._last_pts = -1
        self._fps = fps
        self._index: int | None = None  # the last frame's, in the source
        self._held: av.Packet | None = None  # its duration is known when the next one comes
        self._closed = False
        self._source: VideoFile | None = None
        self._sound: Sound | None = None
        self._yuv = YuvConverter(encoding.layout)
        with self._reporting(), ExitStack() as stack:
            if audio_from and _is_video(origin := Path(audio_from)):
                self._source = source = stack.enter_context(VideoFile(origin, quiet=True))
                self._yuv = YuvConverter(encoding.layout, source.converter, source.picture(0))
            name, options = CONTAINERS[self.path.suffix.lower()]
            self._output = stack.enter_context(
                av.open(f"file:{self.path.absolute()}", "w", format=name, container_options=options)
            )
            self._stream = self._add_video(fps)
            if self._source and (sound := Sound.of(self._source, self._output, encoding.sound)):
                self._sound = stack.enter_context(closing(sound))
            self._output.start_encoding()
            self._stack = stack.pop_all()

    def write(self, image: np.ndarray, time: float, original: np.ndarray | None = None) -> None:
        """Adds an image at the source's `time`. The frame as read, `original`, saves some work."""
        width, height = self.size
        if image.shape != (height, width, self._channels):
            found = "x".join(map(str, image.shape[1::-1] + image.shape[2:]))
            wanted = f"{width}x{height}x{self._channels}"
            raise OutputError(f"cannot write {self.path}: a frame is {found}, not {wanted}")
        if image.dtype != np.uint8:
            raise OutputError(f"cannot write {self.path}: a frame holds {image.dtype}, not uint8")
        self._index = self._index_at(time)
        decoded = self._decoded() if self._yuv.wants_picture(image) else None
        picture = self._yuv(image, decoded, original)
        with self._reporting():
            if self._start is None:
                self._start = time - (self._sound.lead if self._sound and self._index == 0 else 0)
                if self._sound:
                    self._sound.start_at(self._start)
            self._last_pts = max(round((time - self._start) * TICKS), self._last_pts + 1)
            picture.pts, picture.time_base = self._last_pts, Fraction(1, TICKS)
            self._mux(self._stream.encode(picture))
        self.count += 1

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with self._reporting(), self._stack:
            self._mux(self._stream.encode(None))
            seconds, last = 1 / self._fps, False
            if self._source and self._index is not None:
                seconds = self._source.frame_index.duration_of(self._index)
                last = not self._source.frame_index.has(self._index + 1)
            self._release(self._last_pts + max(1, round(seconds * TICKS)))
            if self._sound:
                if last:  # the sound may outlast the pictures
                    self._sound.write_until(math.inf)
                self._sound.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            with suppress(SiamtrackError):  # the first failure is the one to report
                self.close()

    def _add_video(self, fps: float) -> av.VideoStream:
        stream = self._output.add_stream(
            self._encoding.codec,
            Fraction(fps).limit_denominator(1001),
            self._encoding.options,
            pix_fmt=self._encoding.layout,
            time_base=Fraction(1, TICKS),
            width=self.stored_size[0],
            height=self.stored_size[1],
        )
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.colorspace, context.color_primaries, context.color_trc, context.color_range = (
            self._yuv.tags
        )
        context.thread_type = "SLICE"  # frame threads would each hold frames of their own
        context.thread_count = min(os.process_cpu_count() or 1, MOST_THREADS)
        return stream

    def _index_at(self, time: float) -> int | None:
        """The source's frame that starts at this time, if there is one."""
        if self._source is None or not 0 <= time < math.inf:
            return None
        index = self._source.index_at(time)
        starts = abs(self._source.time_of(index) - time) <= TIME_TOLERANCE
        return index if starts and self._source.frame_index.has(index) else None

    def _decoded(self) -> av.VideoFrame | None:
        if self._source and self._index is not None:
            if picture := recent_picture(self._source.path, self._index):
                self._source.release_decoder()
                return picture
            with suppress(InputError):
                return self._source.picture(self._index)
        return None

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            self._release(packet.pts or 0)
            self._held = packet

    def _release(self, end: int) -> None:
        """Writes the held packet, shown until the tick `end`, and the sound up to there."""
        if packet := self._held:
            self._held, packet.duration = None, end - (packet.pts or 0)
            self._output.mux(packet)
            if self._sound:
                self._sound.write_until(end / TICKS)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            if not isinstance(error, OSError):  # x264 gives no cause
                check_memory()
            raise OutputError(f"cannot write {self.path}: {error.strerror}") from None


def _is_video(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() not in IMAGE_SUFFIXES
