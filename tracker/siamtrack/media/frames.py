"""What every source of frames offers."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from siamtrack.errors import InputError

DEFAULT_FPS = 30.0
TIME_TOLERANCE = 5e-4  # a time printed to the millisecond still names its frame

log = logging.getLogger(__name__)


class Frame(NamedTuple):
    index: int  # type: ignore[assignment]  # shadows tuple.index
    time: float  # seconds since the first frame
    image: np.ndarray  # upright BGR uint8 with square pixels


Frames = Generator[Frame]


class Source(ABC):
    """Numbered frames of one size. Use it in a `with` block."""

    name: str  # safe to print
    path: Path | None = None
    size: tuple[int, int]
    fps: float
    live = False  # can be read only once, and only forward
    _warned_of_size = False

    @property
    @abstractmethod
    def length(self) -> int | None:
        """The number of frames, or None if live."""

    @abstractmethod
    def frame(self, index: int) -> Frame:
        """The frame that reading in order gives at `index`."""

    @abstractmethod
    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        """Frames `start` to `stop - 1`, read ahead. Damage raises after the good frames."""

    @abstractmethod
    def frames_backward(self, start: int, stop: int = -1) -> Frames:
        """Frames `start`, `start - 1` ... `stop + 1`, in bounded memory."""

    @abstractmethod
    def close(self) -> None: ...

    def time_of(self, index: int) -> float:
        return index / self.fps

    def index_at(self, seconds: float) -> int:
        """The frame on screen at this time; past the end, `length` or more."""
        return math.floor((checked_time(seconds) + TIME_TOLERANCE) * self.fps)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _no_such_frame(self, index: int) -> InputError:
        if index < 0:
            return InputError(f"there is no frame {index}: frames count from 0")
        last = (self.length or 0) - 1
        return InputError(f"frame {index} is past the end of {self.name}, whose last is {last}")

    def _warn_of_size(self, what: str, size: tuple[int, int]) -> None:
        if not self._warned_of_size:
            self._warned_of_size = True
            message = "%s is %dx%d: frames of another size than the first are rescaled to %dx%d"
            log.warning(message, what, *size, *self.size)


def checked_time(seconds: float) -> float:
    if not 0 <= seconds < math.inf:
        raise InputError(f"a time must be zero or more seconds, not {seconds:g}")
    return seconds
