"""A soft mask at the network's resolution, and its place in the frame."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from siamtrack.geometry import Box

OUTSIDE = -9.0  # a logit
MOST_CELLS = 128  # across a mask that the user gives


class Segment(NamedTuple):
    logits: np.ndarray
    region: Box  # the part of the frame that they cover
    tracked: Box  # the target's box at the time
    whole: bool  # the user boxed a whole object, and not a part such as a face
    cells: Box | None  # the mask's box within `logits`, or None if it is empty
    memory: tuple[Any, ...] = ()  # the head's own record of this mask and earlier ones
    memory_age: int = 0  # looks since that was added to

    @classmethod
    def of(cls, logits: np.ndarray, region: Box, tracked: Box, whole: bool) -> Segment:
        return cls(logits, region, tracked, whole, Box.of_mask(logits > 0))

    @classmethod
    def given(cls, mask: np.ndarray, tracked: Box) -> Segment:
        """Of a frame-sized mask that is not empty."""
        x, y, w, h = map(int, Box.of_mask(mask) or tracked)
        cell = math.ceil(max(w, h) / MOST_CELLS)
        columns, rows = math.ceil(w / cell), math.ceil(h / cell)
        pixels = np.zeros((rows * cell, columns * cell), np.float32)
        pixels[:h, :w] = mask[y : y + h, x : x + w]
        shares = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)
        region = Box(x, y, columns * cell, rows * cell)
        return cls.of(OUTSIDE * (1 - 2 * shares), region, tracked, True)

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
        cells = (places + 0.5 - self.region[:2]) * (self.logits.shape[1] / self.region.w) - 0.5
        logits = cv2.remap(self.logits, cells.astype(np.float32), None, cv2.INTER_LINEAR)
        return (logits > 0).astype(np.uint8)

    def pixels(self, height: int, width: int) -> tuple[int, int, np.ndarray]:
        """The left and top of the part of a frame that holds the mask, and the mask there."""
        if (box := self.box) is None:
            return 0, 0, np.zeros((0, 0), bool)
        margin = 2 + self.region.w / self.logits.shape[1]
        part = Box.around(*box.centre, box.w + margin, box.h + margin).clipped(width, height)
        left, top, right, bottom = map(round, part.corners)
        if right == left or bottom == top:
            return 0, 0, np.zeros((0, 0), bool)
        part = Box.between(left, top, right, bottom)
        return left, top, self.resampled(part, right - left, bottom - top) > 0

    def overlap(self, other: Segment) -> float:
        """Intersection over union, within this one's region."""
        own = self.logits > 0
        theirs = other.resampled(self.region, *own.shape[::-1]) > 0
        return float(np.count_nonzero(own & theirs) / (np.count_nonzero(own | theirs) or 1))

    def moved_to(self, tracked: Box) -> Segment:
        (x, y), (old_x, old_y) = tracked.centre, self.tracked.centre
        region = self.region._replace(x=self.region.x + x - old_x, y=self.region.y + y - old_y)
        return self._replace(region=region, tracked=tracked)

    def emptied(self) -> Segment:
        return self._replace(logits=np.full_like(self.logits, OUTSIDE), cells=None)

    def confined(self, margin: float) -> Segment:
        """To the tracked box, with this share of its size around it."""
        scale = self.logits.shape[1] / self.region.w
        (x, y), (_, _, w, h) = self.tracked.centre, self.tracked
        centre = scale * (x - self.region.x), scale * (y - self.region.y)
        kept = Box.around(*centre, scale * w * (1 + 2 * margin), scale * h * (1 + 2 * margin))
        left, top, right, bottom = map(round, kept.clipped(*self.logits.shape[::-1]).corners)
        inside = self.emptied().logits
        inside[top:bottom, left:right] = self.logits[top:bottom, left:right]
        return Segment.of(inside, self.region, self.tracked, self.whole)
