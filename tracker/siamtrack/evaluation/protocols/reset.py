"""VOT's supervised protocol, used through 2019: a failed tracker starts again from the truth."""

import math
from collections.abc import Iterable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from siamtrack.errors import InputError
from siamtrack.evaluation.pixels import pixel_overlap
from siamtrack.evaluation.protocols.base import Failure, Protocol, Scores, mean
from siamtrack.evaluation.runs import (
    MakeTracker,
    Run,
    advance,
    answer_like,
    finished,
    start_tracker,
)
from siamtrack.evaluation.sequence import Sequence
from siamtrack.formats.vot import FAILED, INITIALISED, UNKNOWN

RESTART_AFTER, BURN_IN, SENSITIVITY = 5, 10, 30
INTERVALS = {
    2015: (108, 371),
    2016: (108, 371),
    2017: (100, 356),
    2018: (100, 356),
    2019: (46, 291),
}
USUAL_YEAR = 2018


class Fragment(NamedTuple):
    overlaps: np.ndarray  # from an initialisation to just before the failure, or to the end
    failed: bool


class Tally(NamedTuple):
    length: int
    accuracy: float
    failures: float
    fragments: list[Fragment]


class Reset(Protocol[Tally]):
    name, title = "vot-reset", "VOT with resets"
    explanation = (
        "When the overlap falls to zero, the tracker starts again five frames later. "
        "Robustness is the chance of lasting 30 frames."
    )
    headings: ClassVar = {
        "reset_accuracy": "Accuracy",
        "reset_robustness": "Robustness",
        "reset_failures": "Failures",
        "reset_eao": "EAO",
    }
    pooled_only = ("reset_eao",)
    restarts = True
    interval: tuple[int, int]

    def __init__(self, year: int = USUAL_YEAR) -> None:
        if year not in INTERVALS:
            raise InputError(f"vot-reset has the EAO intervals of 2015 to 2019, not of {year}")
        self.interval = INTERVALS[year]

    def run(self, make_tracker: MakeTracker, sequence: Sequence) -> Iterator[Run]:
        run, tracker, restart = Run(), None, 0
        answer, size = answer_like(sequence.region(sequence.first)), sequence.footage.size
        for frame, image in zip(range(len(sequence)), sequence.frames(), strict=False):
            if tracker is None:
                if frame >= restart and sequence.in_view[frame]:
                    tracker = start_tracker(make_tracker, sequence, frame, image, run)
                else:
                    run.add(UNKNOWN)
                continue
            advance(tracker, image, answer, run)
            missed = not pixel_overlap(run.regions[-1], sequence.region(frame), size)
            if missed and sequence.in_view[frame]:
                run.regions[-1], tracker, restart = FAILED, None, frame + RESTART_AFTER
        yield finished(run, sequence)

    def measure(self, sequence: Sequence, runs: Iterable[Run]) -> tuple[Tally, Failure | None]:
        accuracies, failures, fragments, failure = [], [], [], None
        for run in runs:
            overlaps = run.overlaps(sequence, ignoring=False)
            # The toolkit applies ignore masks to accuracy, and not to EAO.
            accuracy = run.overlaps(sequence) if sequence.ignored else overlaps
            counted = np.array([not isinstance(region, int) for region in run.regions])
            start = None
            for frame, region in enumerate(run.regions):
                if region == INITIALISED:
                    start = frame
                    counted[frame : frame + BURN_IN] = False
                elif region == FAILED and start is not None:
                    fragments.append(Fragment(overlaps[start:frame], True))
                    failure, start = failure or Failure(frame, run.regions[frame - 1]), None
            if start is not None:
                fragments.append(Fragment(overlaps[start:], False))
            accuracies.append(mean(accuracy[counted]) if counted.any() else 0.0)
            failures.append(run.regions.count(FAILED))
        return Tally(len(sequence), mean(accuracies), mean(failures), fragments), failure

    def combine(self, tallies: list[Tally]) -> Scores:
        lengths = [tally.length for tally in tallies]
        accuracy = float(np.average([tally.accuracy for tally in tallies], weights=lengths))
        failures = float(np.average([tally.failures for tally in tallies], weights=lengths))
        curve = _expected_overlaps([part for tally in tallies for part in tally.fragments])
        low, high = self.interval
        return Scores(
            {
                "reset_accuracy": accuracy,
                "reset_robustness": math.exp(-SENSITIVITY * failures / mean(lengths)),
                "reset_failures": failures,
                "reset_eao": mean(curve[low : high + 1]),
            },
            {"reset_eao": (np.arange(1, len(curve)), curve[1:])},
        )


def _expected_overlaps(fragments: list[Fragment]) -> np.ndarray:
    """For each length, the mean overlap so far. A failed fragment goes on with zeros."""
    longest = max((len(fragment.overlaps) for fragment in fragments), default=0)
    sums, counts = np.zeros(longest), np.zeros(longest)
    for overlaps, failed in fragments:
        running = np.cumsum(overlaps) - overlaps[0]
        sums[: len(running)] += running
        sums[len(running) :] += running[-1] * failed
        counts[: longest if failed else len(running)] += 1
    return sums / counts / np.maximum(np.arange(longest), 1)
