"""One-pass measures of boxes against the truth: [n, 4] arrays of x, y, w, h."""

import numpy as np
from numpy.typing import ArrayLike

from siamtrack.geometry import overlap

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
PIXEL_THRESHOLDS = np.arange(51.0)
NORMALISED_THRESHOLDS = PIXEL_THRESHOLDS / 100
REPORTED = 20  # the index of 20 px, and of 0.2


def success_auc(boxes: ArrayLike, truth: ArrayLike) -> float:
    """OTB's area under the success curve, over the frames whose truth has a size."""
    truth = np.asarray(truth, float)
    visible = (truth[:, 2:] > 0).all(1)
    return float(success_curve(overlap(np.asarray(boxes)[visible], truth[visible])).mean())


def success_curve(overlaps: np.ndarray) -> np.ndarray:
    """The share of overlaps strictly above each threshold. NaN is a miss."""
    return (overlaps[:, None] > OVERLAP_THRESHOLDS).mean(0)


def precision_curve(errors: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The share of errors within each threshold. NaN is a miss."""
    return (errors[:, None] <= thresholds).mean(0)


def centre_errors(boxes: np.ndarray, truth: np.ndarray, normalised: bool = False) -> np.ndarray:
    """Distances in pixels or, if `normalised`, in widths and heights of the truth."""
    found, true = (rows[:, :2] + (rows[:, 2:] - 1) / 2 for rows in (boxes, truth))
    unit = truth[:, 2:] if normalised else 1.0
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.linalg.norm(found / unit - true / unit, axis=1)


def clipped_overlaps(boxes: np.ndarray, truth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """GOT-10k's overlap. It clips the corner and then the size, which shifts a box inwards."""

    def clipped(rows: np.ndarray) -> np.ndarray:
        corner = rows[:, :2].clip(0, size)
        return np.c_[corner, rows[:, 2:].clip(0, size - corner)]

    return np.nan_to_num(overlap(clipped(boxes), clipped(truth)))
