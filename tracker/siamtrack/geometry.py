"""Boxes and their overlaps. Pixels are unit squares and (0, 0) is the picture's top-left corner."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from siamtrack.errors import InputError


class Box(NamedTuple):
    """The top-left corner and the size, in pixels."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def around(cls, cx: float, cy: float, w: float, h: float) -> Box:
        return cls(cx - w / 2, cy - h / 2, w, h)

    @classmethod
    def between(cls, x1: float, y1: float, x2: float, y2: float) -> Box:
        """The box with these opposite corners, in either order."""
        return cls(min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1))

    @classmethod
    def of_mask(cls, mask: np.ndarray) -> Box | None:
        """The smallest box around the set pixels, or None if there are none."""
        box = cls(*map(float, cv2.boundingRect(np.asarray(mask, bool).view(np.uint8))))
        return box if box.w else None

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def corners(self) -> tuple[float, float, float, float]:
        """Left, top, right, bottom."""
        return self.x, self.y, self.x + self.w, self.y + self.h

    def towards(self, other: Box, share: float) -> Box:
        return Box(*(own + share * (new - own) for own, new in zip(self, other, strict=True)))

    def clipped(self, width: float, height: float) -> Box:
        """The part inside a picture of this size; it has no area if the box lies outside."""
        x1, y1, x2, y2 = self.corners
        return Box.between(
            min(max(x1, 0.0), width),
            min(max(y1, 0.0), height),
            min(max(x2, 0.0), width),
            min(max(y2, 0.0), height),
        )


def checked_box(values: Iterable[float], width: int, height: int, stored: bool = False) -> Box:
    """A user's box on a picture of this size. A negative size is a drag up or to the left.

    A `stored` box is known to be in pixels, however small its numbers.
    """
    try:
        x, y, w, h = map(float, values)
    except TypeError, ValueError:
        raise InputError(f"a box is four numbers (x, y, width, height), not {values!r}") from None
    name = f"the box {x:g},{y:g},{w:g},{h:g}"
    if not all(map(math.isfinite, (x, y, w, h))):
        raise InputError(f"{name} holds a value that is not a finite number")
    if w == 0 or h == 0:
        raise InputError(f"{name} has zero size")
    if not stored and max(map(abs, (x, y, w, h))) <= 1 < max(width, height):
        pixels = ",".join(f"{value:g}" for value in (x * width, y * height, w * width, h * height))
        raise InputError(
            f"{name} looks like fractions of the frame: boxes are in pixels, "
            f"and on this {width}x{height} frame that would be {pixels}"
        )
    box = Box(min(x, x + w), min(y, y + h), abs(w), abs(h))
    if min(box.clipped(width, height)[2:]) <= 0:
        raise InputError(f"{name} lies wholly outside the {width}x{height} frame")
    return box


def _areas(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of each box, and of their intersection."""
    a, b = np.asarray(first, float), np.asarray(second, float)

    def shared(axis: int) -> np.ndarray:  # one at a time, since NumPy is slow along a short axis
        high = np.minimum(a[..., axis] + a[..., axis + 2], b[..., axis] + b[..., axis + 2])
        return np.maximum(high - np.maximum(a[..., axis], b[..., axis]), 0)

    return a[..., 2] * a[..., 3], b[..., 2] * b[..., 3], shared(0) * shared(1)


def overlap(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Intersection over union of x, y, w, h along the last axis; 0 where both boxes are empty."""
    a, b, shared = _areas(first, second)
    return np.minimum(shared / np.maximum(a + b - shared, np.finfo(float).tiny), 1.0)


def nested(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Whether over half of the smaller box lies in the other, as a face does in its person."""
    a, b, shared = _areas(first, second)
    return shared > np.minimum(a, b) / 2


def rotated_box(mask: np.ndarray, box: Box) -> np.ndarray:
    """The four corners of the least rectangle around a mask, or `box`'s if the mask is empty."""
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return cv2.boxPoints((box.centre, box[2:], 0)).astype(float)
    # Specks would swing the rectangle about.
    largest = max(map(cv2.contourArea, outlines))
    points = np.concatenate([line for line in outlines if cv2.contourArea(line) >= 0.1 * largest])
    (x, y), (w, h), angle = cv2.minAreaRect(points)
    return cv2.boxPoints(((x + 0.5, y + 0.5), (w + 1, h + 1), angle)).astype(float)
