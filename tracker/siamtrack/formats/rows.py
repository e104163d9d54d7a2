"""What every format and effect is given: a description of the clip, then its frames in order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from siamtrack.geometry import Box
from siamtrack.media.sources import Source
from siamtrack.tracking.result import Result

ABSENT = Result(Box(0, 0, 0, 0), 0.0, lost=True)  # the user says so; compare with `is`


class Subject(NamedTuple):
    id: int  # from 1
    name: str
    label: str
    hidden: bool = False
    keyframes: frozenset[int] = frozenset()


class Trajectory(NamedTuple):
    """One subject over the whole video, a row a frame."""

    boxes: np.ndarray  # [n, 4], NaN where it has none
    smoothed: np.ndarray  # the same, with any smoothing that the user chose
    sure: np.ndarray  # its box can be trusted
    reach: np.ndarray  # [n, 4], the corners of where else it might be; NaN where sure or absent


@dataclass(frozen=True)
class Clip:
    source: Source
    size: tuple[int, int]  # of the picture that the rows' boxes and masks are on
    frames: range  # no row lies outside it; it has a step if only every Nth frame is written
    subjects: Sequence[Subject]
    tracks: Sequence[Trajectory] = ()  # one a subject, for a kind that needs the whole track
    validation: float | None = None  # the share of a dataset to hold out, if the user chose one

    @cached_property
    def name(self) -> str:
        """Safe in a file name."""
        return safe_name(self.source.path.stem if self.source.path else "") or "frame"

    @cached_property
    def labels(self) -> list[str]:
        """In order of first use."""
        return list(dict.fromkeys(subject.label for subject in self.subjects))

    def length(self, stop: int) -> int:
        """The video's frames; of a live source, those before `stop`."""
        return max(self.source.length or 0, stop)


@dataclass(frozen=True)
class Row:
    index: int
    time: float
    results: dict[Subject, Result]  # without the subjects not tracked on this frame
    image: np.ndarray | None = None

    def of(self, subjects: Sequence[Subject]) -> Row:
        """With only these subjects' results."""
        return replace(self, results={s: self.results[s] for s in subjects if s in self.results})

    def visible(self, clip: Clip) -> Iterator[tuple[Subject, Result, Box]]:
        """The subjects in view, each with the part of its box that lies inside the frame."""
        width, height = clip.size
        for subject, result in self.results.items():
            x, y, w, h = inside = result.box
            if not (x >= 0 and y >= 0 and x + w <= width and y + h <= height):
                inside = inside.clipped(width, height)
            if not result.lost and inside.w > 0 and inside.h > 0:
                yield subject, result, inside

    def complete(self, clip: Clip) -> bool:
        """Whether every subject is either in view beyond doubt or known not to be."""
        known = [r is ABSENT or not (r.lost or r.doubtful) for r in self.results.values()]
        return sum(known) == len(clip.subjects)


def safe_name(text: str) -> str:
    """For use in a file's name."""
    return re.sub(r"[^\w.-]+", "_", text)[:80].lstrip(".")


class Writer:
    """Its constructor refuses what it cannot write, and is tried before any tracking."""

    def write(self, row: Row) -> None:
        raise NotImplementedError

    def finish(self, stop: int) -> None:
        """Writes what comes last, for the frames before `stop`.

        If the disk is too full for that, it is called again with fewer frames.
        """

    def notes(self) -> list[str]:
        """What the user should know about the finished export."""
        return []
