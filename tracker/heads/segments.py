"""A soft mask at the network's resolution, and its place in the frame."""

from typing import NamedTuple

import cv2
import numpy as np

from tracker.geometry import Box


class Segment(NamedTuple):
    logits: np.ndarray
    region: Box  # the part of the frame that they cover
    tracked: Box  # the target's box at the time

    def resampled(self, onto: Box, width: int, height: int) -> np.ndarray:
        scale = self.logits.shape[1] / self.region.w
        step = scale * onto.w / width
        x, y = (scale * (onto[axis] - self.region[axis]) + step / 2 - 0.5 for axis in (0, 1))
        return cv2.warpAffine(
            self.logits,
            np.array(((step, 0, x), (0, step, y))),
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=(-9,),
        )

    def mask(self, height: int, width: int) -> np.ndarray:
        mask = np.zeros((height, width), bool)
        left, top, right, bottom = map(round, self.region.clipped(width, height).corners)
        if right > left and bottom > top:
            part = Box.between(left, top, right, bottom)
            mask[top:bottom, left:right] = self.resampled(part, right - left, bottom - top) > 0
        return mask

    def moved_to(self, tracked: Box) -> "Segment":
        (x, y), (old_x, old_y) = tracked.centre, self.tracked.centre
        region = self.region._replace(x=self.region.x + x - old_x, y=self.region.y + y - old_y)
        return Segment(self.logits, region, tracked)
