"""Where a sequence's pictures come from. Nothing is held open, so footage can go to a worker."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from siamtrack.media.images import Channels, clip_levels, list_images, read_channels, to_bgr
from siamtrack.media.sources import open_source
from siamtrack.tracking.frames import Levels

log = logging.getLogger(__name__)


class Footage(Protocol):
    def __len__(self) -> int: ...

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    @property
    def files(self) -> list[Path]: ...

    def read(self, start: int, step: int) -> Iterator[np.ndarray]:
        """BGR images from `start` to the end (`step` 1) or back to the beginning (-1)."""


def indices(length: int, start: int, step: int) -> range:
    return range(start, length if step > 0 else -1, step)


@dataclass(frozen=True)
class VideoFootage:
    path: Path
    size: tuple[int, int]
    length: int

    @classmethod
    def at(cls, path: Path) -> VideoFootage:
        with open_source(path) as source:
            return cls(path, source.size, source.length or sum(1 for _ in source.frames()))

    def __len__(self) -> int:
        return self.length

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def read(self, start: int, step: int) -> Iterator[np.ndarray]:
        with open_source(self.path) as source:
            for frame in source.frames(start) if step > 0 else source.frames_backward(start):
                yield frame.image


@dataclass(frozen=True)
class Images:
    folder: Path
    names: tuple[str, ...]  # not paths: LaSOT has millions

    @classmethod
    def at(cls, folder: Path) -> Images:
        return cls(folder, tuple(path.name for path in list_images(folder)))

    def cut(self, start: int, length: int) -> Images:
        return Images(self.folder, self.names[start : start + length])

    def __len__(self) -> int:
        return len(self.names)

    @property
    def size(self) -> tuple[int, int]:
        return self._form[0]

    @property
    def files(self) -> list[Path]:
        return [self.folder / name for name in self.names]

    def read(self, start: int, step: int) -> Iterator[np.ndarray]:
        size, levels = self._form
        for index in indices(len(self), start, step):
            image = to_bgr(self._channels(index), levels)
            if _size(image) != size:
                _warn_of_size(self.folder, _size(image), size)
                image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            yield image

    @cached_property
    def _form(self) -> tuple[tuple[int, int], list[Levels]]:
        first = self._channels(0)
        return _size(first[0]), clip_levels(first, len(self), self._channels)

    def _channels(self, index: int) -> Channels:
        return read_channels(self.folder / self.names[index])


@dataclass(frozen=True)
class InMemory:
    images: Sequence[np.ndarray]

    def __len__(self) -> int:
        return len(self.images)

    @cached_property
    def size(self) -> tuple[int, int]:
        return _size(self.images[0])

    @property
    def files(self) -> list[Path]:
        return []

    def read(self, start: int, step: int) -> Iterator[np.ndarray]:
        return (self.images[i] for i in indices(len(self), start, step))


@cache  # once, however many runs read the folder
def _warn_of_size(folder: Path, size: tuple[int, int], first: tuple[int, int]) -> None:
    log.warning("%s has images of %dx%d: they are rescaled to %dx%d", folder, *size, *first)


def _size(image: np.ndarray) -> tuple[int, int]:
    return image.shape[1], image.shape[0]
