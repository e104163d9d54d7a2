"""Frames for playing and stepping, with the latest few kept at hand."""

from collections import OrderedDict

from siamtrack.media.frames import Frame, Frames, Source
from siamtrack.projects.target import BACKWARD, FORWARD

CACHE_BYTES = 96 << 20


class FrameStore:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._most = max(3, CACHE_BYTES // (3 * source.size[0] * source.size[1]))
        self._cache: OrderedDict[int, Frame] = OrderedDict()
        self._reader: Frames | None = None
        self._next_read = (0, 0)  # frame and direction

    def keep(self, frame: Frame) -> Frame:
        self._cache[frame.index] = frame
        self._cache.move_to_end(frame.index)
        if len(self._cache) > self._most:
            self._cache.popitem(last=False)
        return frame

    def get(self, index: int, direction: int | None = None) -> Frame:
        """With a `direction`, the frames that follow are read ahead."""
        if index in self._cache:
            return self.keep(self._cache[index])
        if direction is None:
            self._stop_reading()
            return self.keep(self.source.frame(index))
        if self._reader is None or self._next_read != (index, direction):
            self._stop_reading()
            read = {FORWARD: self.source.frames, BACKWARD: self.source.frames_backward}[direction]
            self._reader = read(index)
        self._next_read = (0, 0)  # a reader that fails is not used again
        frame = next(self._reader)
        self._next_read = index + direction, direction
        return self.keep(frame)

    def close(self) -> None:
        self._stop_reading()
        self.source.close()

    def _stop_reading(self) -> None:
        if self._reader:
            self._reader.close()
        self._reader = None
