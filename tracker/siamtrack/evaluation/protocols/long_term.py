"""VOT's long-term protocol: one pass, in which saying that the target is gone counts too."""

from collections.abc import Iterable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from siamtrack.evaluation.pixels import harmonic_mean
from siamtrack.evaluation.protocols.base import Failure, Protocol, Scores, first_failure
from siamtrack.evaluation.runs import MakeTracker, Run, answer_like, run_once
from siamtrack.evaluation.sequence import Sequence

RANKED_THRESHOLDS = 98


class Tally(NamedTuple):
    visible: int
    runs: list[tuple[np.ndarray, np.ndarray]]  # confidences and overlaps


class LongTerm(Protocol[Tally]):
    name, title = "long-term", "Long-term"
    explanation = (
        "One run, in which only confident frames count as reported. "
        "The scores are those at the best confidence threshold."
    )
    headings: ClassVar = {
        "long_term_f": "F-score",
        "long_term_precision": "Precision",
        "long_term_recall": "Recall",
    }

    def run(self, make_tracker: MakeTracker, sequence: Sequence) -> Iterator[Run]:
        yield run_once(make_tracker, sequence, answer_like(sequence.region(sequence.first)))

    def measure(self, sequence: Sequence, runs: Iterable[Run]) -> tuple[Tally, Failure | None]:
        measured, failure = [], None
        for run in runs:
            overlaps = run.overlaps(sequence)
            failure = failure or first_failure(sequence, run, overlaps)
            measured.append((np.nan_to_num(run.confidence), overlaps))
        visible = sum(not isinstance(sequence.region(f), int) for f in range(len(sequence)))
        return Tally(visible, measured), failure

    def combine(self, tallies: list[Tally]) -> Scores:
        thresholds = _thresholds(np.concatenate([c for tally in tallies for c, _ in tally.runs]))
        precision, recall = np.mean([_curves(tally, thresholds) for tally in tallies], axis=0)
        f = harmonic_mean(precision, recall)
        best = f.argmax()
        return Scores(
            {
                "long_term_f": float(f[best]),
                "long_term_precision": float(precision[best]),
                "long_term_recall": float(recall[best]),
            },
            {"long_term_f": (recall, precision)},
        )


def _thresholds(confidence: np.ndarray) -> np.ndarray:
    ranked = np.sort(confidence)[::-1]
    if len(ranked) > RANKED_THRESHOLDS:
        gap = len(ranked) // RANKED_THRESHOLDS
        ranked = ranked[np.linspace(gap, len(ranked) - gap, RANKED_THRESHOLDS).round().astype(int)]
    return np.r_[np.inf, ranked, -np.inf]


def _curves(tally: Tally, thresholds: np.ndarray) -> np.ndarray:
    """Precision and recall at each threshold, as a mean over the repetitions."""
    curves = []
    for confidence, overlaps in tally.runs:
        reported = confidence >= thresholds[:, None]
        total, count = reported @ overlaps, reported.sum(1)
        curves.append([np.where(count, total / np.maximum(count, 1), 1), total / tally.visible])
    return np.mean(curves, axis=0)
