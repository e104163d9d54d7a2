"""Carries a mask from frame to frame by dense optical flow on a small crop."""

from typing import NamedTuple

import cv2
import numpy as np

from siamtrack.geometry import Box
from siamtrack.precise.patches import SURE, Patch, Window, mean_side

SIDE = 160  # pixels of the crop
CONTEXT = 0.6  # its margins together, in mean sides of the mask
REACH = 0.2  # of the mask's mean side; the flow makes up for a shift that is wrong by less
FLAT = 4.0  # grey levels, added to the contrast so that noise does not count as change
_GRID = np.dstack(np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2))
_BAND = np.ones((4, 4), np.uint8)


class _Step(NamedTuple):
    patch: Patch
    grey: np.ndarray
    error: np.ndarray  # what the flow leaves unexplained, in grey levels


class CarriedMask:
    def __init__(self, frame: np.ndarray, patch: Patch, box: Box, velocity: complex = 0j) -> None:
        window = Window.around(box, CONTEXT, frame.shape)
        self.patch, self.grey = Patch(window, patch.seen_in(window, SIDE)), _grey(frame, window)
        self.velocity = velocity  # frame pixels

    def advance(self, frame: np.ndarray, shift: complex | None) -> float:
        """Gives the change: about the share of the mask that this frame may have made wrong.

        `shift` is another tracker's idea of how far the object has moved.
        """
        last = self.patch.box
        if last is None:
            return 1.0
        shifts = [self.velocity if shift is None else shift]
        if abs(shifts[0] - self.velocity) > REACH * mean_side(last):
            shifts.append(self.velocity)  # that tracker may have jumped to another object
        steps = [self._step(frame, each) for each in shifts]
        self.patch, self.grey, error = min(steps, key=_mean_error)
        if (box := self.patch.box) is None:
            return 1.0
        self.velocity = complex(*box.centre) - complex(*last.centre)
        inside = (self.patch.logits > 0).view(np.uint8)
        outline = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, _BAND) > 0
        if not outline.any():
            return 0.0
        contrast = self.grey[outline].std() + FLAT
        return float(error[outline].sum() / np.count_nonzero(inside) / contrast)

    def _step(self, frame: np.ndarray, shift: complex) -> _Step:
        window = self.patch.window.shifted(shift.real, shift.imag)
        grey = _grey(frame, window)
        flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        flow.setFinestScale(0)
        flow.setVariationalRefinementIterations(0)  # it smooths across the outline
        sources = _GRID + flow.calc(grey, self.grey, None)  # type: ignore[call-overload]
        logits = cv2.remap(self.patch.logits, sources, None, cv2.INTER_LINEAR, borderValue=-SURE)
        warped = cv2.remap(self.grey, sources, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return _Step(Patch(window, logits), grey, cv2.absdiff(warped, grey))


def _mean_error(step: _Step) -> float:
    errors = step.error[step.patch.logits > 0]
    return float(errors.mean()) if errors.size else np.inf


def _grey(frame: np.ndarray, window: Window) -> np.ndarray:
    return cv2.cvtColor(window.cut(frame, SIDE), cv2.COLOR_BGR2GRAY)
