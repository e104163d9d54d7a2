"""Sources that cannot wait or go back: the newest frame replaces one that was not taken."""

import threading
from collections.abc import Generator
from contextlib import closing
from time import monotonic

import numpy as np

from siamtrack.errors import InputError
from siamtrack.media.frames import Frame, Frames, Source

Feed = Generator[tuple[float, np.ndarray]]  # seconds on any clock, and the image


class LiveSource(Source):
    """Frames are numbered as they are handed over, so dropping shows only in their times."""

    live = True

    def __init__(
        self, name: str, feed: Feed, fps: float, timeout: float, *, drops: bool = True
    ) -> None:
        """`feed` raises InputError when it fails. Without `drops`, it is made to wait instead."""
        self.name, self.fps, self.waits = name, fps, not drops
        self._feed, self._timeout = feed, timeout
        # Half a frame's patience lets a quick reader have all of a burst, and still catches up.
        self._patience = 0.5 / fps if drops else None
        first = next(feed, None)
        if first is None:
            raise InputError(f"{name} sent no frames")
        self._origin, image = first
        self.size = image.shape[1], image.shape[0]
        self._current = Frame(0, 0.0, image)
        self._newest: tuple[float, np.ndarray] | None = None
        self._taken_at = monotonic()
        self._ended = self._closed = False
        self._error: Exception | None = None
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._receive, name="live-source", daemon=True)
        self._thread.start()

    @property
    def length(self) -> None:
        return None

    def frame(self, index: int) -> Frame:
        if index < self._current.index:
            raise InputError(f"{self.name} is live, so it cannot go back to frame {index}")
        if not self._advance_to(index):
            last = self._current.index
            raise InputError(f"frame {index} is past the end of {self.name}, whose last is {last}")
        return self._current

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        """Continues from the present frame if `start` has passed."""
        index = max(start, self._current.index)
        if start > self._current.index + 1:
            self.frame(start)
        while (stop is None or index < stop) and self._advance_to(index):
            yield self._current
            index += 1

    def frames_backward(self, start: int, stop: int = -1) -> Frames:
        raise InputError(f"{self.name} is live, so it cannot be read backward")

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join(1.0)  # a stalled read ends by its own time-out

    def ready(self, seconds: float) -> bool:
        """Waits this long at most. True if reading the next frame would not wait."""
        with self._changed:
            return self._changed.wait_for(self._has_update, seconds) or self._time_left() <= 0

    def _has_update(self) -> bool:
        return self._newest is not None or self._ended or self._closed

    def _time_left(self) -> float:
        return self._taken_at + self._timeout - monotonic()

    def _advance_to(self, index: int) -> bool:
        while self._current.index < index:
            with self._changed:
                arrived = self._changed.wait_for(self._has_update, self._time_left())
                newest, self._newest, self._taken_at = self._newest, None, monotonic()
                self._changed.notify_all()
            if not arrived:
                raise InputError(f"{self.name} sent no frame for {self._timeout:g} s")
            if newest is None:
                if self._error and not self._closed:
                    raise self._error
                return False
            time = max(newest[0] - self._origin, self._current.time)
            self._current = Frame(self._current.index + 1, time, newest[1])
        return True

    def _receive(self) -> None:
        try:
            with closing(self._feed):
                for item in self._feed:
                    with self._changed:
                        self._changed.wait_for(
                            lambda: self._newest is None or self._closed, self._patience
                        )
                        if self._closed:
                            break
                        self._newest = item
                        self._changed.notify_all()
        except Exception as error:
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()
