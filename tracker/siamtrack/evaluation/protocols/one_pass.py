"""One pass from the first frame: OTB's and LaSOT's curves, and GOT-10k's AO and SR."""

from collections.abc import Iterable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from siamtrack.evaluation import metrics
from siamtrack.evaluation.protocols.base import Failure, Protocol, Scores, first_failure, mean
from siamtrack.evaluation.runs import MakeTracker, Run, as_box, run_once
from siamtrack.evaluation.sequence import Sequence
from siamtrack.geometry import overlap


class Tally(NamedTuple):
    success: np.ndarray
    precision: np.ndarray
    normalised: np.ndarray
    overlaps: np.ndarray  # by GOT-10k's rule


class OnePass(Protocol[Tally]):
    name, title = "one-pass", "One pass"
    explanation = (
        "One run from the first frame. Precision is at 20 px, normalised precision at 0.2; "
        "AO and SR pool the frames of all sequences."
    )
    headings: ClassVar = {
        "success_auc": "Success AUC",
        "precision": "Precision",
        "normalised_precision": "Norm. precision",
        "ao": "AO",
        "sr50": "SR 0.5",
        "sr75": "SR 0.75",
    }

    def run(self, make_tracker: MakeTracker, sequence: Sequence) -> Iterator[Run]:
        yield run_once(make_tracker, sequence, as_box)

    def measure(self, sequence: Sequence, runs: Iterable[Run]) -> tuple[Tally, Failure | None]:
        errors, clipped, failure = [], [], None
        tracked = ~sequence.absent & (np.arange(len(sequence)) > sequence.first)
        for run in runs:
            boxes, truth = run.boxes(sequence), sequence.rows
            failure = failure or first_failure(sequence, run, overlap(boxes, truth))
            errors.append(_errors(sequence, boxes))
            clipped.append(metrics.clipped_overlaps(boxes, truth, sequence.footage.size)[tracked])
        overlaps, pixels, normalised = np.hstack(errors)
        return Tally(
            metrics.success_curve(overlaps),
            metrics.precision_curve(pixels, metrics.PIXEL_THRESHOLDS),
            metrics.precision_curve(normalised, metrics.NORMALISED_THRESHOLDS),
            np.concatenate(clipped),
        ), failure

    def combine(self, tallies: list[Tally]) -> Scores:
        *curves, overlaps = zip(*tallies, strict=True)
        success, precision, normalised = (np.mean(curve, axis=0) for curve in curves)
        pooled = np.concatenate(overlaps)
        return Scores(
            {
                "success_auc": mean(success),
                "precision": float(precision[metrics.REPORTED]),
                "normalised_precision": float(normalised[metrics.REPORTED]),
                "ao": mean(pooled),
                "sr50": mean(pooled > 0.5),
                "sr75": mean(pooled > 0.75),
            },
            {
                "success_auc": (metrics.OVERLAP_THRESHOLDS, success),
                "precision": (metrics.PIXEL_THRESHOLDS, precision),
                "normalised_precision": (metrics.NORMALISED_THRESHOLDS, normalised),
            },
        )


def _errors(sequence: Sequence, boxes: np.ndarray) -> np.ndarray:
    """Rows of overlaps, pixel errors and normalised errors, over the frames that count."""
    truth, lasot = sequence.rows, sequence.layout == "lasot"
    if lasot:  # a row without a box takes the one before
        valid = (boxes[:, 2:] > 0).all(1)
        boxes = boxes[np.maximum.accumulate(np.where(valid, np.arange(len(boxes)), 0))]
    errors = np.array(
        [
            overlap(boxes, truth),
            metrics.centre_errors(boxes, truth),
            metrics.centre_errors(boxes, truth, normalised=True),
        ]
    )
    if not lasot:
        return errors[:, ~sequence.absent]
    # A 1-based truth with a value of 0 or less fails success yet passes precision.
    errors[:, ~(truth > (-1, -1, 0, 0)).all(1)] = 0
    errors[:, sequence.absent] = np.nan  # and an absent frame fails both
    return errors
