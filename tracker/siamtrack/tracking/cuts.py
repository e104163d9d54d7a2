"""Notice scene cuts, from a few hundred pixels of each frame."""

import cv2
import numpy as np

THUMBNAIL = (24, 16)
LEAST_CHANGE = 22.0  # mean absolute difference, in grey levels
SURPRISE = 2.5  # times the change that is usual in this shot
MOST_LIKENESS = 0.35  # a change of exposure leaves the correlation above this


class CutDetector:
    def __init__(self, frame: np.ndarray) -> None:
        self.thumbnail, self.usual = self._shrink(frame), LEAST_CHANGE

    @staticmethod
    def _shrink(frame: np.ndarray) -> np.ndarray:
        return cv2.resize(frame, THUMBNAIL, interpolation=cv2.INTER_NEAREST)

    def is_cut(self, frame: np.ndarray) -> bool:
        before, self.thumbnail = self.thumbnail, self._shrink(frame)
        change, usual = cv2.norm(before, self.thumbnail, cv2.NORM_L1) / before.size, self.usual
        self.usual += 0.5 * (change - usual)
        if change < max(LEAST_CHANGE, SURPRISE * usual):
            return False
        return bool(
            cv2.matchTemplate(before, self.thumbnail, cv2.TM_CCOEFF_NORMED)[0, 0] < MOST_LIKENESS
        )
