"""Camera motion from one frame to the next, at a tenth of `exact`'s cost. Its error builds up, so
it suits what lasts a second or two, such as a trail.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

WORKING_PIXELS = 320 * 180
GRID = np.stack(np.meshgrid(np.linspace(0.06, 0.94, 8), np.linspace(0.1, 0.9, 6)), -1)
WINDOW = 16  # working pixels a side, around each of those points
LEAST_CORNER = 1e-3  # the smaller eigenvalue of a window that has detail enough to follow
TOLERANCE = 0.7  # working pixels, for a point to agree with a motion
LEAST_POINTS = 8  # that agree


class QuickMotion:
    """Give it a video's frames in order."""

    def __init__(self) -> None:
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # the picture, and points on it

    def advance(self, frame: np.ndarray, boxes: ArrayLike = ()) -> np.ndarray:
        """The 3x3 map from the last frame to this one, or NaN if unknown. What moves by itself goes
        in `boxes`, as rows of x, y, w, h.
        """
        whole = np.array(frame.shape[1::-1])
        size = np.ceil(whole * min((WORKING_PIXELS / whole.prod()) ** 0.5, 1)).astype(int)
        # Sampling first and averaging after is far quicker than averaging every pixel.
        grey = cv2.cvtColor(cv2.resize(frame, (2 * size).tolist()), cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(grey, size.tolist(), interpolation=cv2.INTER_AREA)
        scale, points = size / whole, GRID.reshape(-1, 2) * size
        for x, y, w, h in np.reshape(boxes, (-1, 4)):
            outside = (
                np.abs(points - scale * (x + w / 2, y + h / 2)) > (scale * (w, h) + WINDOW) / 2
            )
            points = points[outside.any(1)]
        last, self._last = self._last, (grey, points.astype(np.float32))
        if last is None or (step := _similarity(*last, grey)) is None:
            return np.full((3, 3), np.nan)
        from_frame = np.array([[scale[0], 0, -0.5], [0, scale[1], -0.5], [0, 0, 1]])
        return np.linalg.solve(from_frame, np.vstack([step, (0, 0, 1)]) @ from_frame)


def _similarity(before: np.ndarray, starts: np.ndarray, after: np.ndarray) -> np.ndarray | None:
    if len(starts) < LEAST_POINTS:
        return None
    ends, status, _ = cv2.calcOpticalFlowPyrLK(
        before, after, starts, starts.copy(), winSize=(WINDOW, WINDOW), minEigThreshold=LEAST_CORNER
    )
    found = status.ravel() > 0
    if found.sum() < LEAST_POINTS:
        return None
    step, agree = cv2.estimateAffinePartial2D(
        starts[found], ends[found], ransacReprojThreshold=TOLERANCE, maxIters=100
    )
    return step if agree.sum() >= LEAST_POINTS else None
