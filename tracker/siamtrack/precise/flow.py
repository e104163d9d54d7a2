"""Carries a mask from frame to frame by dense optical flow on a small crop."""

import cv2
import numpy as np

from siamtrack.geometry import Box
from siamtrack.precise.patches import SURE, Patch, Window

SIDE = 224  # pixels of the crop
CONTEXT = 0.8  # its margins together, in mean sides of the mask
_GRID = np.dstack(np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2))


class CarriedMask:
    def __init__(self, frame: np.ndarray, patch: Patch, box: Box) -> None:
        window = Window.around(box, CONTEXT, frame.shape)
        self.patch, self.grey = Patch(window, patch.seen_in(window, SIDE)), _grey(frame, window)

    def advance(self, frame: np.ndarray, shift: tuple[float, float]) -> None:
        """`shift` is about how far the object has moved. The flow finds the rest."""
        window = self.patch.window.shifted(*shift)
        grey = _grey(frame, window)
        flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(
            grey, self.grey, None
        )
        logits = cv2.remap(
            self.patch.logits, _GRID + flow, None, cv2.INTER_LINEAR, borderValue=-SURE
        )
        self.patch, self.grey = Patch(window, logits), grey


def _grey(frame: np.ndarray, window: Window) -> np.ndarray:
    return cv2.cvtColor(window.cut(frame, SIDE), cv2.COLOR_BGR2GRAY)
