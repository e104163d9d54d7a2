"""The accuracy benchmark's measures, and their standard errors."""

import numpy as np
from runs import Run

from siamtrack.evaluation.metrics import success_curve
from siamtrack.geometry import overlap

WRONG, RIGHT = 0.1, 0.5  # overlaps
MEASURES = {
    "AUC": "{:{}.3f}",
    "Sure and wrong": "{:{}.2%}",
    "Right but lost": "{:{}.2%}",
    "Wrong and not flagged": "{:{}.2%}",
    "Right but flagged": "{:{}.2%}",
}


def tally(run: Run, rows: np.ndarray) -> np.ndarray:
    """Each measure's numerator and denominator for one run. In the AUC, runs weigh the same."""
    known = np.isfinite(run.truth[1:, 0])
    overlaps, lost = overlap(rows[known, :4], run.truth[1:][known]), rows[known, 5] > 0
    right, flagged = overlaps > RIGHT, rows[known, 5:].any(1)  # lost or doubtful
    # A sparse track's boxes stand for the frames between them too.
    frames = len(rows)
    return np.array(
        [
            (success_curve(overlaps).mean(), 1),
            (((overlaps < WRONG) & ~lost).mean() * frames, frames),
            ((right & lost).mean() * frames, right.mean() * frames),
            (((overlaps < WRONG) & ~flagged).mean() * frames, frames),
            ((right & flagged).mean() * frames, right.mean() * frames),
        ]
    )


def estimate(tallies: np.ndarray, videos: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The measures of [runs, measures, 2] tallies, and each video's first-order part in them."""
    numerators, denominators = np.moveaxis(tallies, 2, 0)
    total = np.maximum(denominators.sum(0), 1e-9)
    values = numerators.sum(0) / total
    members = np.unique(videos)[:, None] == np.array(videos)
    return values, members @ (numerators - values * denominators) / total


def standard_error(parts: np.ndarray) -> np.ndarray:
    """Clustered by video, as runs on one video succeed and fail together."""
    if len(parts) < 2:
        return np.full(parts.shape[1], np.nan)
    return np.sqrt(len(parts)) * parts.std(0, ddof=1)


def cells(values: np.ndarray, parts: np.ndarray, sign: str = "") -> list[str]:
    return [
        f"{form.format(value, sign)} ± {form.format(error, '')}"
        for form, value, error in zip(MEASURES.values(), values, standard_error(parts), strict=True)
    ]
