"""VOT's multi-start protocol, used from 2020 to 2022: a run from each anchor, with no resets."""

from collections.abc import Iterable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from siamtrack.evaluation.protocols.base import (
    Failure,
    Protocol,
    Scores,
    first_failure,
    frames_before_failure,
    mean,
)
from siamtrack.evaluation.runs import MakeTracker, Run, answer_like, run_from
from siamtrack.evaluation.sequence import Sequence

SPACING = 50
LOW, HIGH = 115, 755  # the toolkit's curve stops just short of HIGH


class Tally(NamedTuple):
    length: int
    overlap: float  # summed over the frames kept
    kept: int  # frames before the failures
    frames: int
    sums: np.ndarray  # for each length up to HIGH, the runs' mean overlaps so far
    counts: np.ndarray


def anchors_of(sequence: Sequence) -> list[tuple[int, int]]:
    """Each run's first frame and step: the dataset's own, or else placed as VOT places them.

    That is every 50 frames and on the last, moved to the nearest frame that shows the target,
    and running towards the farther end.
    """
    if sequence.anchors is not None and sequence.anchors.any():
        given = np.flatnonzero(sequence.anchors)
        return [(int(frame), 1 if sequence.anchors[frame] > 0 else -1) for frame in given]
    shown, last = np.flatnonzero(sequence.in_view), len(sequence) - 1
    wanted = (*range(0, last, SPACING), last)
    frames = sorted({int(shown[np.abs(shown - frame).argmin()]) for frame in wanted})
    return [(frame, 1 if 2 * frame <= last else -1) for frame in frames]


class Anchor(Protocol[Tally]):
    name, title = "vot-anchor", "VOT from anchors"
    explanation = (
        "A run from each anchor, which fails after ten frames with an overlap of 0.1 or less. "
        "Robustness is the share of frames before the failure."
    )
    headings: ClassVar = {
        "anchor_accuracy": "Accuracy",
        "anchor_robustness": "Robustness",
        "anchor_eao": "EAO",
    }
    pooled_only = ("anchor_eao",)
    restarts = True
    interval = LOW, HIGH

    def run(self, make_tracker: MakeTracker, sequence: Sequence) -> Iterator[Run]:
        answer = answer_like(sequence.region(sequence.first))
        for start, step in anchors_of(sequence):
            yield run_from(make_tracker, sequence, answer, start, step)

    def measure(self, sequence: Sequence, runs: Iterable[Run]) -> tuple[Tally, Failure | None]:
        overlap, kept, frames, failure = 0.0, 0, 0, None
        sums, counts, lengths = np.zeros(HIGH), np.zeros(HIGH), np.arange(HIGH)
        for run in runs:
            overlaps = run.overlaps(sequence)
            good = frames_before_failure(overlaps, sequence.visible[run.frames])
            failure = failure or first_failure(sequence, run, overlaps)
            overlaps[good:] = 0
            overlap, kept, frames = overlap + overlaps.sum(), kept + good, frames + len(overlaps)
            running = (np.cumsum(overlaps) - overlaps[0])[lengths.clip(max=len(overlaps) - 1)]
            beyond = lengths >= len(overlaps)
            active = ~beyond | (good < len(overlaps))
            # Beyond a failed run's end, the toolkit divides by one frame fewer.
            sums += active * running / np.maximum(lengths - beyond, 1)
            counts += active
        return Tally(len(sequence), float(overlap), kept, frames, sums, counts), failure

    def combine(self, tallies: list[Tally]) -> Scores:
        counts = np.sum([tally.counts for tally in tallies], axis=0)
        curve = np.sum([tally.sums for tally in tallies], axis=0) / np.maximum(counts, 1)
        shares = [tally.kept / tally.frames for tally in tallies]
        kept = sum(tally.kept for tally in tallies)
        return Scores(
            {
                "anchor_accuracy": sum(tally.overlap for tally in tallies) / max(kept, 1),
                "anchor_robustness": float(np.average(shares, weights=[t.length for t in tallies])),
                "anchor_eao": mean(curve[LOW:]),
            },
            {"anchor_eao": (np.arange(1, HIGH), curve[1:])},
        )
