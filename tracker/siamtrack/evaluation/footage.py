"""Where a sequence's pictures come from. Nothing is held open, so footage can go to a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from siamtrack.media.images import list_images, read_image
from siamtrack.media.sources import open_source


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
class Video:
    path: Path
    size: tuple[int, int]
    length: int

    @classmethod
    def at(cls, path: Path) -> "Video":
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
    def at(cls, folder: Path) -> "Images":
        return cls(folder, tuple(path.name for path in list_images(folder)))

    def cut(self, start: int, length: int) -> "Images":
        return Images(self.folder, self.names[start : start + length])

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def size(self) -> tuple[int, int]:
        return _size(next(self.read(0, 1)))

    @property
    def files(self) -> list[Path]:
        return [self.folder / name for name in self.names]

    def read(self, start: int, step: int) -> Iterator[np.ndarray]:
        return (read_image(self.folder / self.names[i]) for i in indices(len(self), start, step))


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


def _size(image: np.ndarray) -> tuple[int, int]:
    return image.shape[1], image.shape[0]
