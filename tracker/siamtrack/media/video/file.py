"""A video file as a source of frames."""

import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import av

from siamtrack.errors import InputError
from siamtrack.media.ahead import read_ahead
from siamtrack.media.containers import check_memory, open_file, video_stream
from siamtrack.media.frames import TIME_TOLERANCE, Frame, Frames, Source, checked_time
from siamtrack.media.pictures import Converter
from siamtrack.media.video.damage import Losses
from siamtrack.media.video.decoder import Decoder, Pictures, first_picture
from siamtrack.media.video.index import FrameIndex
from siamtrack.media.video.recent import RecentPictures
from siamtrack.tracking.frames import sample_indices

BACKWARD_BYTES = 72 << 20  # decoded pictures held while reading backward
NEAR = 12  # frames that are quicker to decode than to seek past


class VideoFile(Source):
    path: Path

    def __init__(self, path: Path, quiet: bool = False) -> None:
        """`quiet` suits a second reader of a file, whose first reports the damage."""
        self.path, self.name = path, str(path)
        with open_file(path) as container:
            stream = video_stream(container, self.name)
            first = first_picture(container, stream, self.name)
            self.converter = Converter(stream, first)
        self.size = self.converter.size
        self._first = first
        self._held = max(2, BACKWARD_BYTES // sum(plane.buffer_size for plane in first.planes))
        self.frame_index = FrameIndex(path, first.pts or 0)
        self.fps = self.frame_index.fps
        self.origin = self.frame_index.origin
        # `frame` keeps its place, so that stepping forward does not seek.
        self._lock = threading.Lock()
        self._decoder: Decoder | None = None
        self._cursor: Pictures | None = None
        self._current = 0, first
        self._losses = Losses(self.name)
        self._quiet = quiet
        if self.converter.levelled:
            self.converter.fix_levels(self._samples())

    @property
    def length(self) -> int:
        return self.frame_index.length

    def time_of(self, index: int) -> float:
        return self.frame_index.time_of(max(index, 0))

    def index_at(self, seconds: float) -> int:
        return self.frame_index.frame_at(checked_time(seconds) + TIME_TOLERANCE)

    def frame(self, index: int) -> Frame:
        self._check(index)
        with self._lock:
            return self._frame(index, self._move_to(index), self.converter)

    def picture(self, index: int) -> av.VideoFrame:
        """As decoded, before any conversion."""
        self._check(index)
        with self._lock:
            return self._move_to(index)

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        self._check(start)
        return self._sharing(start, stop)

    def frames_backward(self, start: int, stop: int = -1) -> Frames:
        if start > stop:
            self._check(start)
        return self._read(self._backward(start, max(stop, -1)))

    def release_decoder(self) -> None:
        """An idle one holds many pictures. The next `frame` opens another."""
        with self._lock:
            self._release_cursor()

    def close(self) -> None:
        self.release_decoder()
        self.frame_index.close()
        if not self._quiet:
            self._losses.report()

    def _samples(self) -> Iterator[av.VideoFrame]:
        for index in sample_indices(self.frame_index.readable):
            with suppress(InputError):  # it is reported when reading gets there
                yield self.picture(index)

    def _open_decoder(self) -> Decoder:
        return Decoder(self.path, self.frame_index, self._losses)

    def _read(self, frames: Frames) -> Frames:
        self.release_decoder()
        return read_ahead(self._reporting(frames))

    def _reporting(self, frames: Frames) -> Frames:
        try:
            yield from frames
        finally:
            self._losses.report()

    def _check(self, index: int) -> None:
        if not self.frame_index.has(index):
            if 0 <= index < self.length:
                raise self._damaged(self.frame_index.readable)
            raise self._no_such_frame(index)

    def _damaged(self, index: int) -> InputError:
        check_memory()
        message = f"{self.name} is damaged or cut short at frame {index}"
        if not self.frame_index.states_length:
            return InputError(message)
        return InputError(f"{message}: {index} of {self.length} frames could be decoded")

    def _pictures(self, decoder: Decoder, start: int) -> Pictures:
        reached = start
        for index, picture in decoder.pictures(start):
            yield index, picture
            reached = index + 1
        if reached < self.length or (self.frame_index.seeks_bytes and decoder.progress.ended_badly):
            raise self._damaged(reached)
        if self.frame_index.skipped:
            self._losses.skipped(self.frame_index.skipped)

    def _frame(self, index: int, picture: av.VideoFrame, convert: Converter) -> Frame:
        if (picture.width, picture.height) != convert.stored_size:
            self._warn_of_size(f"frame {index} of {self.name}", (picture.width, picture.height))
        return Frame(index, self.time_of(index), convert(picture))

    def _sharing(self, start: int, stop: int | None) -> Frames:
        with closing(RecentPictures(self.path)) as recent:
            yield from self._read(self._forward(start, stop, recent))

    def _forward(self, start: int, stop: int | None, recent: RecentPictures) -> Frames:
        convert = self.converter.for_another_thread()
        with closing(self._open_decoder()) as decoder:
            count = None if stop is None else max(0, stop - start)
            for index, picture in islice(self._pictures(decoder, start), count):
                frame = self._frame(index, picture, convert)
                recent.add(index, picture)
                yield frame

    def _backward(self, start: int, stop: int) -> Frames:
        convert = self.converter.for_another_thread()
        with closing(self._open_decoder()) as decoder:
            while start > stop:
                begin = max(stop + 1, start + 1 - self._held, self._key_frame(start))
                held = list(islice(self._pictures(decoder, begin), start + 1 - begin))
                while held:
                    yield self._frame(*held.pop(), convert)
                start = begin - 1

    def _key_frame(self, index: int) -> int:
        return self.frame_index.frame_of(self.frame_index.key_before(index))

    def _move_to(self, index: int) -> av.VideoFrame:
        if index == 0:
            return self._first
        at = self._current[0]
        if at != index:
            pictures: Iterator[tuple[int, av.VideoFrame]] | None = self._cursor
            if pictures is None or index < at or self._key_frame(index) > at + NEAR:
                self._decoder = self._decoder or self._open_decoder()
                pictures = self._cursor = self._pictures(self._decoder, index)
            try:
                self._current = next(item for item in pictures if item[0] == index)
            except InputError:
                self._release_cursor()
                raise
        return self._current[1]

    def _release_cursor(self) -> None:
        if self._decoder:
            self._decoder.close()
        self._decoder = self._cursor = None
