"""What tracking one frame gives."""

from dataclasses import dataclass

import numpy as np

from tracker.geometry import Box


@dataclass(frozen=True, slots=True)
class Result:
    box: Box  # while lost, the best guess
    score: float
    lost: bool
    refound: bool = False  # the first tracked frame after a lost stretch
    mask: np.ndarray | None = None  # frame-sized, bool
    rotated_box: np.ndarray | None = None  # four corners, [4, 2]


@dataclass(frozen=True, slots=True)
class HeatMap:
    """Scores from 0 to 1 that, stretched over `region` of the frame, show where the target may be."""

    scores: np.ndarray
    region: Box
