"""A soft mask at the network's resolution, and its place in the frame."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from siamtrack.geometry import Box

OUTSIDE = -9.0  # a logit


class Segment(NamedTuple):
    logits: np.ndarray
    region: Box  # the part of the frame that they cover
    tracked: Box  # the target's box at the time
    whole: bool  # the user boxed a whole object, and not a part such as a face
    cells: Box | None  # the mask's box within `logits`, or None if it is empty
    memory: tuple[Any, ...] = ()  # the head's own record of this mask and earlier ones
    memory_age: int = 0  # frames since that was added to

    @classmethod
    def of(cls, logits: np.ndarray, region: Box, tracked: Box, whole: bool) -> "Segment":
        return cls(logits, region, tracked, whole, Box.of_mask(logits > 0))

    @property
    def box(self) -> Box | None:
        """The mask's own, in the frame."""
        if self.cells is None:
            return None
        x, y, w, h = (value * self.region.w / self.logits.shape[1] for value in self.cells)
        return Box(self.region.x + x, self.region.y + y, w, h)

    def resampled(self, onto: Box, width: int, height: int) -> np.ndarray:
        scale = self.logits.shape[1] / self.region.w
        step = scale * onto.w / width
        x, y = (scale * (onto[axis] - self.region[axis]) + step / 2 - 0.5 for axis in (0, 1))
        return cv2.warpAffine(
            self.logits,
            np.array(((step, 0, x), (0, step, y))),
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=(OUTSIDE,),
        )

    def covers(self, places: np.ndarray) -> np.ndarray:
        """A byte for each of a grid of frame pixels, set inside the mask."""
        cells = (places + 0.5 - self.region[:2]) * (len(self.logits) / self.region.w) - 0.5
        logits = cv2.remap(self.logits, cells.astype(np.float32), None, cv2.INTER_LINEAR)
        return (logits > 0).astype(np.uint8)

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
        return self._replace(region=region, tracked=tracked)

    def emptied(self) -> "Segment":
        return self._replace(logits=np.full_like(self.logits, OUTSIDE), cells=None)

    def confined(self, margin: float) -> "Segment":
        """To the tracked box, with this share of its size around it."""
        scale = len(self.logits) / self.region.w
        (x, y), (_, _, w, h) = self.tracked.centre, self.tracked
        centre = scale * (x - self.region.x), scale * (y - self.region.y)
        kept = Box.around(*centre, scale * w * (1 + 2 * margin), scale * h * (1 + 2 * margin))
        left, top, right, bottom = map(round, kept.clipped(*self.logits.shape).corners)
        inside = self.emptied().logits
        inside[top:bottom, left:right] = self.logits[top:bottom, left:right]
        return Segment.of(inside, self.region, self.tracked, self.whole)
