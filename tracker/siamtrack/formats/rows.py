"""What every export is given: a description of the clip, then its frames in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from siamtrack.geometry import Box
from siamtrack.tracking.result import Result

ABSENT = Result(Box(0, 0, 0, 0), 0.0, lost=True)  # the user says so; compare with `is`


class Subject(NamedTuple):
    id: int  # from 1
    name: str
    label: str


@dataclass(frozen=True)
class Clip:
    name: str  # safe in a file name
    size: tuple[int, int]
    fps: float
    length: int | None
    subjects: Sequence[Subject]

    @property
    def labels(self) -> list[str]:
        """In order of first use."""
        return list(dict.fromkeys(subject.label for subject in self.subjects))


@dataclass(frozen=True)
class Row:
    index: int
    time: float
    results: dict[Subject, Result]  # without the subjects not tracked on this frame
    image: np.ndarray | None = None

    def visible(self, clip: Clip) -> Iterator[tuple[Subject, Result, Box]]:
        """The subjects in view, each with the part of its box that lies inside the frame."""
        for subject, result in self.results.items():
            inside = result.box.clipped(*clip.size)
            if not result.lost and inside.w > 0 and inside.h > 0:
                yield subject, result, inside

    def complete(self, clip: Clip) -> bool:
        """Whether every subject is either in view or known not to be."""
        known = [result is ABSENT or not result.lost for result in self.results.values()]
        return sum(known) == len(clip.subjects)


class Writer:
    def write(self, row: Row) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Called once, after the last row."""

    def notes(self) -> list[str]:
        """What the user should know about the finished export."""
        return []
