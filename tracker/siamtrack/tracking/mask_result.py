"""A result whose mask costs nothing until it is read."""

from typing import Self

import numpy as np

from siamtrack.geometry import Box, rotated_box
from siamtrack.heads.segments import Segment
from siamtrack.tracking.result import Result

_LAZY = "mask", "rotated_box"


class MaskResult(Result):
    __slots__ = ("_source",)
    _source: tuple[Segment, int, int]

    @classmethod
    def of(
        cls, box: Box, score: float, refound: bool, segment: Segment, shape: tuple[int, ...]
    ) -> Self:
        """With the segment as its mask, in a frame of this shape."""
        lazy = cls(box, score, False, refound)
        object.__setattr__(lazy, "_source", (segment._replace(memory=()), *shape[:2]))
        for name in _LAZY:
            object.__delattr__(lazy, name)
        return lazy

    def __getattr__(self, name: str) -> np.ndarray:
        """Python asks here only for what is not set."""
        if name not in _LAZY:
            raise AttributeError(f"a result has no {name!r}")
        (segment, height, width), (x, y, w, h) = self._source, self.box
        left, top, pixels = segment.pixels(height, width)
        mask = np.zeros((height, width), bool)
        mask[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
        corners = rotated_box(pixels, Box(x - left, y - top, w, h))
        object.__setattr__(self, "mask", mask)
        object.__setattr__(self, "rotated_box", np.add(corners, (left, top)))
        return getattr(self, name)
