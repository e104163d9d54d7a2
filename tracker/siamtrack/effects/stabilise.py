"""A view that is locked on to a target, which so stands still."""

import cv2
import numpy as np

from siamtrack.effects.motion import shown_places
from siamtrack.effects.reframing import Reframing, bridged, even, fitted, roomy_view

SLACK = 0.15  # of the box: how far its centre may stray from the point that is held
TIGHTEST = 0.75  # of the largest view; even a large target gives up this much to avoid borders


class Stabilise(Reframing):
    """The target's pixels give the quick part of its motion, and its boxes keep that from drifting.

    The view is the largest that never leaves the picture. If that is too tight for the target, it
    is wider, and black where it does.
    """

    border = cv2.BORDER_CONSTANT

    def prepare(self) -> None:
        boxes = self._of_clip(self.clip.tracks[shown_places(self.clip)[0]].boxes)
        centres, sizes = boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]
        shake, self._turns = self._shake(bridged(centres))
        steps = self._of_clip(self.motion.target)
        unseen = np.diff(shake, axis=0, prepend=shake[:1])
        for guess in np.diff(centres, axis=0, prepend=np.nan), unseen:
            steps = np.where(np.isnan(steps), guess, steps)
        quick = steps.cumsum(0)
        self._place(quick + self._steadied(bridged(centres - quick), SLACK * bridged(sizes)), sizes)

    def _place(self, held: np.ndarray, sizes: np.ndarray) -> None:
        crop, whole = self.options.crop, np.array(self.clip.size)
        shape = np.array(crop if isinstance(crop, tuple) else (crop, 1) if crop else whole)
        largest = fitted(shape, whole)
        # The part of the picture that every frame has, from the held point and with turns undone.
        margin = np.abs(self._turns - 1)[:, None] * np.maximum(held, whole - held).max(1)[:, None]
        low, high = (margin - held).max(0), (whole - margin - held).min(0)
        least = np.minimum(roomy_view(sizes, largest), TIGHTEST * largest)
        extent = np.maximum(fitted(shape, high - low), least)
        self.size = crop if isinstance(crop, tuple) else even(extent - 0.75)
        self._extent = fitted(np.array(self.size), np.minimum(self.size, extent))
        # As near the middle as that part allows, but never with the target cut off.
        half = self._extent / 2
        first, last = np.sort([low + half, high - half], 0)
        free = np.maximum(half - np.nanpercentile(sizes, 90, 0) / 2, 0)
        offset = np.zeros(2).clip(first, last).clip(-free, free)
        turned = self._turns * complex(*offset)
        self._centres = held + np.column_stack([turned.real, turned.imag])
