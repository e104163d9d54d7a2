"""Notice scene cuts, from a few hundred pixels of each frame."""

import cv2
import numpy as np

THUMBNAIL = (24, 16)  # pixels
LEAST_CHANGE = 22.0  # mean absolute difference, in grey levels
LEAST_RATIO = 2.5  # times the change that is usual in this shot
USUAL_RATE = 0.5  # a frame's share of the usual change
MOST_LIKENESS = 0.35  # a correlation; a change of exposure stays above it


class CutDetector:
    def __init__(self, frame: np.ndarray) -> None:
        self.thumbnail, self.usual = self._shrink(frame), LEAST_CHANGE

    @staticmethod
    def _shrink(frame: np.ndarray) -> np.ndarray:
        return cv2.resize(frame, THUMBNAIL, interpolation=cv2.INTER_NEAREST)

    def is_cut(self, frame: np.ndarray) -> bool:
        before, self.thumbnail = self.thumbnail, self._shrink(frame)
        change, usual = cv2.norm(before, self.thumbnail, cv2.NORM_L1) / before.size, self.usual
        self.usual += USUAL_RATE * (change - usual)
        if change < max(LEAST_CHANGE, LEAST_RATIO * usual):
            return False
        return bool(
            cv2.matchTemplate(before, self.thumbnail, cv2.TM_CCOEFF_NORMED)[0, 0] < MOST_LIKENESS
        )
