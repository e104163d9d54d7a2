"""A stand-in for `cv2.Tracker`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from siamtrack.tracking.tracker import Tracker


class OpenCVTracker:
    """Takes `Tracker`'s arguments, and answers as OpenCV's trackers do."""

    def __init__(self, *args: Any, **options: Any) -> None:
        self._tracker, self._score = Tracker(*args, **options), 0.0

    def init(self, image: np.ndarray, box: Iterable[float]) -> None:
        self._score = self._tracker.init(image, box).score

    def update(self, image: np.ndarray) -> tuple[bool, tuple[int, ...]]:
        result = self._tracker.update(image)
        self._score = result.score
        return not result.lost, tuple(map(round, result.box))

    def getTrackingScore(self) -> float:
        return self._score
