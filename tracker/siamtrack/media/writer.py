"""Writing H.264 video that browsers play."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from siamtrack.errors import OutputError, SiamtrackError
from siamtrack.media.quality import DEFAULT_QUALITY, rate_factor
from siamtrack.media.sound import Sound

# Written as short fragments, each playable as soon as it is on disk, then indexed on closing.
MP4_OPTIONS = {
    "movflags": "hybrid_fragmented+delay_moov+default_base_moof",
    "frag_duration": "500000",
    "flush_packets": "1",
}
CONTAINERS = {
    ".mp4": ("mp4", MP4_OPTIONS),
    ".m4v": ("mp4", MP4_OPTIONS),
    ".mov": ("mov", MP4_OPTIONS),
    ".mkv": ("matroska", {"cluster_time_limit": "500", "flush_packets": "1"}),
}
# No frame is held back for B-frames or look-ahead, which saves memory.
ENCODER_OPTIONS = {"preset": "superfast", "tune": "zerolatency", "g": "60"}
TICKS = 120_000  # a second; whole ticks for 24, 25, 30 and 60 fps and for their NTSC forms
BT709 = 1


class VideoWriter:
    """Whatever stops the writing, the frames already on disk stay playable."""

    def __init__(
        self,
        path: Path | str,
        size: tuple[int, int],
        fps: float,
        audio_from: Path | None = None,
        quality: str = DEFAULT_QUALITY,
    ) -> None:
        """An odd width or height grows by one repeated pixel, which H.264 in browsers needs."""
        self.path, self.size, self.count = Path(path), (size[0], size[1]), 0
        self.stored_size = size[0] + size[0] % 2, size[1] + size[1] % 2
        self._options = {**ENCODER_OPTIONS, "crf": str(rate_factor(quality))}
        check_video_name(self.path)
        if audio_from and self.path.exists() and self.path.samefile(audio_from):
            raise OutputError(f"cannot write {path}: it is the input")
        self._start: float | None = None
        self._last_pts = -1
        self._duration = max(1, round(TICKS / fps))
        self._reformatter = VideoReformatter()
        self._closed = False
        with self._reporting():
            name, options = CONTAINERS[self.path.suffix.lower()]
            self._output = av.open(
                f"file:{self.path.absolute()}", "w", format=name, container_options=options
            )
            self._stream = self._add_video(fps)
            self._sound = Sound.of(Path(audio_from), self._output) if audio_from else None
            self._output.start_encoding()

    def write(self, image: np.ndarray, time: float) -> None:
        """Adds a BGR image at the source's `time`; the first one written is at 0."""
        (width, height), stream = self.size, self._stream
        if image.shape != (height, width, 3):
            found = "x".join(map(str, image.shape[1::-1] + image.shape[2:]))
            raise OutputError(
                f"cannot write {self.path}: a frame is {found}, not {width}x{height}x3"
            )
        if width % 2 or height % 2:
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        picture = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), "bgr24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        with self._reporting():
            if self._start is None:
                self._start = time
                if self._sound:
                    self._sound.start_at(time)
            self._last_pts = max(round((time - self._start) * TICKS), self._last_pts + 1)
            picture.pts, picture.time_base = self._last_pts, Fraction(1, TICKS)
            self._mux(stream.encode(picture))
        self.count += 1

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with self._reporting(), ExitStack() as stack:
            stack.callback(self._output.close)
            if self._sound:
                stack.callback(self._sound.close)
            self._mux(self._stream.encode(None))
            if self._sound:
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
            "libx264",
            Fraction(fps).limit_denominator(1001),
            self._options,
            time_base=Fraction(1, TICKS),
            width=self.stored_size[0],
            height=self.stored_size[1],
        )
        assert isinstance(stream, av.VideoStream)
        stream.colorspace = stream.color_primaries = stream.color_trc = BT709
        stream.color_range = ColorRange.MPEG
        stream.thread_type = "SLICE"  # frame threads would each hold frames of their own
        return stream

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._duration
            end = ((packet.pts or 0) + self._duration) / TICKS
            self._output.mux(packet)
            if self._sound:
                self._sound.write_until(end)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            raise OutputError(f"cannot write {self.path}: {error.strerror}") from None


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in CONTAINERS:
        raise OutputError(
            f"cannot write {path}: a video's name must end in {', '.join(CONTAINERS)}"
        )
