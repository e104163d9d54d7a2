"""What every protocol provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from siamtrack.evaluation.runs import MakeTracker, Run
from siamtrack.evaluation.sequence import Sequence
from siamtrack.formats.vot import INITIALISED, Region

FAILING_OVERLAP, FAILING_FRAMES = 0.1, 10


class Failure(NamedTuple):
    frame: int
    region: Region  # where the tracker was


@dataclass
class Scores:
    values: dict[str, float]  # NaN where the data leaves one undefined
    curves: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    sequences: dict[str, dict[str, float]] = field(default_factory=dict)


class Protocol[Tally](ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    explanation: ClassVar[str]
    headings: ClassVar[dict[str, str]]  # for each value, the main one first
    pooled_only: ClassVar[tuple[str, ...]] = ()  # values that mean nothing for one sequence
    restarts: ClassVar[bool] = False  # and so needs the truth beyond the first frame
    interval: tuple[int, int] | None = None  # of EAO

    @abstractmethod
    def run(self, make_tracker: MakeTracker, sequence: Sequence) -> Iterator[Run]: ...

    @abstractmethod
    def measure(self, sequence: Sequence, runs: Iterable[Run]) -> tuple[Tally, Failure | None]:
        """What `combine` needs to know of one sequence, and the first failure on it."""

    @abstractmethod
    def combine(self, tallies: list[Tally]) -> Scores: ...


def frames_before_failure(overlaps: np.ndarray, visible: np.ndarray) -> int:
    """VOT's failure: the first of ten frames running that show the target and nearly miss it."""
    poor = ~(overlaps > FAILING_OVERLAP) & visible
    counts = np.convolve(poor, np.ones(FAILING_FRAMES, int))[FAILING_FRAMES - 1 :]
    failing = np.flatnonzero(counts == FAILING_FRAMES)
    return int(failing[0]) if len(failing) else len(overlaps)


def first_failure(sequence: Sequence, run: Run, overlaps: np.ndarray) -> Failure | None:
    started = np.array([region != INITIALISED for region in run.regions])
    kept = frames_before_failure(overlaps, sequence.visible[run.frames] & started)
    return Failure(run.frames[kept], run.regions[kept]) if kept < len(overlaps) else None


def mean(values: np.ndarray | list[float] | list[int]) -> float:
    return float(np.mean(values)) if len(values) else np.nan
