"""Running a tracker over a sequence, and what it reports."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

import numpy as np

from siamtrack.errors import InputError
from siamtrack.evaluation.footage import indices
from siamtrack.evaluation.pixels import pixel_overlap
from siamtrack.evaluation.sequence import Sequence, rows_of
from siamtrack.formats.vot import INITIALISED, UNKNOWN, Mask, Polygon, Region
from siamtrack.geometry import Box
from siamtrack.tracking.result import Result

LEAST_TRACKED = 0.5  # confidences from here up are tracked frames, and those below are lost


class Trackable(Protocol):
    def init(self, frame: np.ndarray, box: Box) -> Any: ...

    def update(self, frame: np.ndarray) -> Result: ...


MakeTracker = Callable[[], Trackable]
Answer = Callable[[Result], Region]


@dataclass
class Run:
    """A region or a code for each frame, in the order tracked. Unknown numbers are NaN."""

    start: int = 0
    step: int = 1
    regions: list[Region] = field(default_factory=list)
    confidence: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def add(self, region: Region, confidence: float = np.nan, seconds: float = np.nan) -> None:
        self.regions.append(region)
        self.confidence.append(confidence)
        self.seconds.append(seconds)

    @property
    def frames(self) -> range:
        return range(self.start, self.start + self.step * len(self.regions), self.step)

    @property
    def lost(self) -> np.ndarray:
        return np.array(self.confidence) < LEAST_TRACKED

    def boxes(self, sequence: Sequence) -> np.ndarray:
        """[n, 4]: the truth where the tracker was initialised, and NaN for the other codes."""
        return rows_of(
            sequence.box(frame) if region == INITIALISED else region
            for frame, region in zip(self.frames, self.regions, strict=True)
        )

    def overlaps(self, sequence: Sequence, ignoring: bool = True) -> np.ndarray:
        """With the truth, in VOT's whole pixels, leaving out those that the dataset ignores."""
        size, ignored = sequence.footage.size, sequence.ignored if ignoring else None
        return np.array(
            [
                pixel_overlap(
                    region, sequence.region(at), size, ignored[at] if ignored else UNKNOWN
                )
                for at, region in zip(self.frames, self.regions, strict=True)
            ]
        )


def confidence_of(result: Result) -> float:
    """The score, arranged so that every lost frame ranks below every tracked one."""
    score = min(max(float(result.score), 0.0), 1.0)
    return 0.49 * score if result.lost else LEAST_TRACKED + score * (1 - LEAST_TRACKED)


def as_box(result: Result) -> Region:
    return Box(*map(float, result.box))


def as_polygon(result: Result) -> Region:
    corners = result.rotated_box
    return as_box(result) if corners is None else Polygon(np.array(corners, float))


def as_mask(result: Result) -> Region:
    return as_box(result) if result.mask is None or not result.mask.any() else Mask.of(result.mask)


def answer_like(truth: Region) -> Answer:
    """Masks are compared with masks and polygons with polygons, where the tracker gives them."""
    if isinstance(truth, Mask):
        return as_mask
    return as_polygon if isinstance(truth, Polygon) else as_box


def start_tracker(
    make_tracker: MakeTracker, sequence: Sequence, frame: int, image: np.ndarray, run: Run
) -> Trackable:
    tracker, began = make_tracker(), time.perf_counter()
    try:
        tracker.init(image, sequence.box(frame))
    except InputError as error:
        raise InputError(f"{sequence.name}, frame {frame}: {error}") from error
    run.add(INITIALISED, seconds=time.perf_counter() - began)
    return tracker


def advance(tracker: Trackable, image: np.ndarray, answer: Answer, run: Run) -> None:
    began = time.perf_counter()
    result = tracker.update(image)
    seconds = time.perf_counter() - began
    run.add(answer(result), confidence_of(result), seconds)


def finished(run: Run, sequence: Sequence) -> Run:
    expected = len(indices(len(sequence), run.start, run.step))
    if len(run.regions) != expected:
        raise InputError(f"{sequence.name} gave {len(run.regions)} frames, and not {expected}")
    return run


def run_from(
    make_tracker: MakeTracker, sequence: Sequence, answer: Answer, start: int, step: int
) -> Run:
    """From the truth at `start` to one end of the sequence."""
    return _follow(make_tracker, sequence, answer, start, Run(start, step))


def run_once(make_tracker: MakeTracker, sequence: Sequence, answer: Answer) -> Run:
    """Over the whole sequence, from the target's first appearance."""
    run = Run()
    for _ in range(sequence.first):
        run.add(UNKNOWN)
    return _follow(make_tracker, sequence, answer, sequence.first, run)


def _follow(
    make_tracker: MakeTracker, sequence: Sequence, answer: Answer, start: int, run: Run
) -> Run:
    images = sequence.frames(start, run.step)
    for image in islice(images, 1):
        tracker = start_tracker(make_tracker, sequence, start, image, run)
    for image in images:
        advance(tracker, image, answer, run)
    return finished(run, sequence)
