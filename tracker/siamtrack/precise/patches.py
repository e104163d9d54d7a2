"""A soft mask over one window of a frame."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

from siamtrack.geometry import Box

SURE = 10.0  # the logit of a pixel that is known to be inside
SPECK = 0.08  # of the largest part's area; smaller parts do not widen a mask's box
BINS = 5  # of a colour histogram, for each channel
LEAST_SIDE = 48  # frame pixels of a window
MOST_STRETCH = 1.8  # a window's long side over its short one


def mean_side(box: Box) -> float:
    return math.sqrt(box.w * box.h)


def carried_along(box: Box, old: Box, new: Box) -> Box:
    """The box that lies on `new` as `box` lies on `old`."""
    wider, taller = new.w / old.w, new.h / old.h
    x, y = new.x + (box.x - old.x) * wider, new.y + (box.y - old.y) * taller
    return Box(x, y, box.w * wider, box.h * taller)


class Window(NamedTuple):
    """Whole pixels of a frame. It may reach past the frame's edges."""

    x: int
    y: int
    w: int
    h: int

    @classmethod
    def around(cls, box: Box, context: float, shape: tuple[int, ...]) -> Self:
        """Inside the frame, and wider than the box by `context` times its mean side."""
        limit = np.array(shape[1::-1])
        size = np.maximum(np.add(box[2:], context * mean_side(box)), LEAST_SIDE)
        size = np.minimum(np.maximum(size, size[::-1] / MOST_STRETCH), limit).round()
        corner = (box.centre - size / 2).round().clip(0, limit - size)
        return cls(*map(int, (*corner, *size)))

    @classmethod
    def nearest(cls, box: Box) -> Self:
        left, top, right, bottom = map(round, box.corners)
        return cls(left, top, max(right - left, 1), max(bottom - top, 1))

    def cut(self, picture: np.ndarray, side: int) -> np.ndarray:
        """Stretched to a square. Past its edges, the picture's border repeats."""
        x, y, w, h = self
        height, width = picture.shape[:2]
        x, y = min(max(x, 1 - w), width - 1), min(max(y, 1 - h), height - 1)
        part = picture[max(y, 0) : y + h, max(x, 0) : x + w]
        if part.shape[:2] != (h, w):
            top, bottom, left, right = (max(n, 0) for n in (-y, y + h - height, -x, x + w - width))
            part = cv2.copyMakeBorder(part, top, bottom, left, right, cv2.BORDER_REPLICATE)
        sampling = cv2.INTER_AREA if min(w, h) > side else cv2.INTER_CUBIC
        return cv2.resize(part, (side, side), interpolation=sampling)

    def holds(self, x: float, y: float) -> bool:
        return self.x <= x <= self.x + self.w and self.y <= y <= self.y + self.h

    def shifted(self, x: float, y: float) -> Self:
        return self._replace(x=self.x + round(x), y=self.y + round(y))


@dataclass(frozen=True, eq=False)
class Patch:
    window: Window
    logits: np.ndarray  # square, stretched over the window, and positive inside the object

    @classmethod
    def of(cls, mask: np.ndarray, window: Window, side: int) -> Self:
        shares = window.cut(mask.view(np.uint8) * np.uint8(255), side).astype(np.float32) / 255
        return cls(window, (2 * shares - 1) * SURE)

    @classmethod
    def filling(cls, box: Box) -> Self:
        return cls(Window.nearest(box), np.full((32, 32), SURE, np.float32))

    @cached_property
    def box(self) -> Box | None:
        """Around the mask without its specks, or None if it is empty."""
        inside = (self.logits > 0).view(np.uint8)
        parts = cv2.connectedComponentsWithStats(inside)[2][1:]
        if not len(parts):
            return None
        parts = parts[parts[:, 4] > SPECK * parts[:, 4].max()]
        corners = np.array([parts[:, :2].min(0), (parts[:, :2] + parts[:, 2:4]).max(0)])
        return Box.between(
            *(corners / len(inside) * self.window[2:] + self.window[:2]).ravel().tolist()
        )

    def covers(self, x: float, y: float) -> bool:
        """Whether a point of the window is in the mask."""
        side = len(self.logits)
        place = np.subtract((x, y), self.window[:2]) / self.window[2:] * side
        column, row = place.astype(int).clip(0, side - 1)
        return bool(self.logits[row, column] > 0)

    def is_cut_off(self, shape: tuple[int, ...]) -> bool:
        """Whether the mask reaches an edge of the window, beyond which the frame goes on."""
        (x, y, w, h), inside = self.window, self.logits > 0
        edges = inside[:, 0], inside[0], inside[:, -1], inside[-1]
        beyond = x > 0, y > 0, x + w < shape[1], y + h < shape[0]
        return any(more and edge.any() for edge, more in zip(edges, beyond, strict=True))

    def moved(self, old: Box, new: Box) -> Patch:
        """Shifted and stretched as the one box is to become the other."""
        tight = Window.nearest(self.box or old)  # stretched, wide margins could dwarf the frame
        window = Window.nearest(carried_along(Box(*tight), old, new))
        return Patch(window, self.seen_in(tight, len(self.logits)))

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """Frame-sized."""
        mask, (x, y, w, h) = np.zeros(shape[:2], bool), self.window
        part = mask[max(y, 0) : max(y + h, 0), max(x, 0) : max(x + w, 0)]
        if part.size:
            logits = cv2.resize(self.logits, (w, h))[max(-y, 0) :, max(-x, 0) :]
            np.greater(logits[: part.shape[0], : part.shape[1]], 0, out=part)
        return mask

    def seen_in(self, window: Window, side: int) -> np.ndarray:
        """The logits over another window."""
        own = np.divide(self.window[2:], len(self.logits))  # frame pixels to a sample
        step = np.divide(window[2:], side)
        shift = (np.subtract(window[:2], self.window[:2]) + step / 2) / own - 0.5
        matrix = np.column_stack([np.diag(step / own), shift])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.logits, matrix, (side, side), flags=flags, borderValue=-SURE)

    def colours(self, frame: np.ndarray) -> np.ndarray:
        """The root of the masked pixels' histogram: a dot product of two is their likeness."""
        picture, inside = self.window.cut(frame, len(self.logits)), self.logits > 0
        counts = cv2.calcHist([picture], [0, 1, 2], inside.view(np.uint8), [BINS] * 3, [0, 256] * 3)
        return np.sqrt(counts.ravel() / max(counts.sum(), 1))

    def overlap(self, other: Patch) -> float:
        """Intersection over union, within this window."""
        own, theirs = self.logits > 0, other.seen_in(self.window, len(self.logits)) > 0
        return np.count_nonzero(own & theirs) / max(1, int(np.count_nonzero(own | theirs)))
