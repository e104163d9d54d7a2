"""From a map of scored boxes to the few distinct objects in it."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from siamtrack.crops import Window
from siamtrack.heads.base import Peak

FAINTEST = 0.2  # of the best score
MOST_CELLS = 48  # decoded from one map
SMALLEST = 4.0  # crop pixels
AGREEMENT = 0.2  # of a box's size


def strongest(scores: np.ndarray) -> np.ndarray:
    """Indices of the flat scores worth decoding, best first. None if any is NaN."""
    (chosen,) = (scores >= FAINTEST * scores[scores.argmax()]).nonzero()
    return chosen[scores[chosen].argsort()[: -MOST_CELLS - 1 : -1]]


def local_maxima(scores: np.ndarray, most: int) -> list[tuple[int, int]]:
    """Rows and columns of the highest local maxima."""
    rows, columns = np.nonzero(scores >= cv2.dilate(scores, np.ones((3, 3), np.uint8)))
    best = (-scores[rows, columns]).argsort(kind="stable")[:most]
    return list(zip(rows[best].tolist(), columns[best].tolist(), strict=True))


def merge(cells: Iterable[Sequence[float]], window: Window) -> list[Peak]:
    """Cells (score, cx, cy, w, h in crop pixels, best first) that agree vote on one box."""
    groups: list[tuple[float, float, float, float, float, list[float]]] = []
    for score, x, y, w, h in cells:
        if not math.isfinite(x + y + w + h):
            continue
        w, h, vote = max(w, SMALLEST), max(h, SMALLEST), score * score + 1e-20
        for _, best_x, best_y, reach_x, reach_y, sums in groups:
            if abs(x - best_x) < reach_x and abs(y - best_y) < reach_y:
                total, sum_x, sum_y, sum_w, sum_h = sums
                sums[:] = (
                    total + vote,
                    sum_x + vote * x,
                    sum_y + vote * y,
                    sum_w + vote * w,
                    sum_h + vote * h,
                )
                break
        else:
            sums = [vote, vote * x, vote * y, vote * w, vote * h]
            groups.append((score, x, y, AGREEMENT * w, AGREEMENT * h, sums))
    cx, cy, step, width, height = window
    left, top = cx - step * width / 2, cy - step * height / 2
    peaks = []
    for score, *_, (total, x, y, w, h) in groups:
        scale = step / total
        peaks.append(Peak(score, left + x * scale, top + y * scale, w * scale, h * scale))
    return peaks


def summit_offset(before: float, peak: float, after: float) -> float:
    """Where two lines of opposite slope through three samples meet, from -0.5 to 0.5."""
    return (after - before) / (2 * (peak - min(before, after)) + 1e-9)
