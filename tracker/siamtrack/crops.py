"""The geometry that every crop and network shares.

A target of size (w, h) has the context side sqrt((w + p)(h + p)), with p = (w + h) / 2. Each crop
is scaled so that this side is `EXEMPLAR` pixels. Cell i of a map with stride s is centred on crop
coordinate s * i + 0.5.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from siamtrack.geometry import Box

EXEMPLAR = 112  # crop pixels
TARGET = 56  # the side of a square target in any crop
PADDING = 115  # the grey beyond the frame, which the backbone normalises to zero
SPARSE_STEP = 3.5  # frame pixels a crop pixel; beyond it, blending neighbours adds little
MASK_SIDE = 192  # pixels across the enlarged crop that masks are made from
MASK_ZOOM = 1.6  # times the scale of other crops
ANCHOR_RATIOS = (1 / 3, 1 / 2, 1.0, 2.0, 3.0)


def step_for(w: float, h: float) -> float:
    """Frame pixels in one crop pixel, for a target of this size."""
    margin = (w + h) / 2
    return math.sqrt((w + margin) * (h + margin)) / EXEMPLAR


class Window(NamedTuple):
    """A part of a frame: its centre, its scale, and its size in crop pixels."""

    cx: float
    cy: float
    step: float
    width: int
    height: int

    @classmethod
    def on(cls, box: Box, side: int = EXEMPLAR) -> Window:
        return cls(box.x + box.w / 2, box.y + box.h / 2, step_for(box.w, box.h), side, side)

    @property
    def region(self) -> Box:
        return Box.around(self.cx, self.cy, self.width * self.step, self.height * self.step)

    def corners_of(self, box: Box) -> np.ndarray:
        """A frame box as [1, 4] crop coordinates: left, top, right, bottom."""
        x, y = self.region[:2]
        return ((np.array([box.corners]) - (x, y, x, y)) / self.step).astype(np.float32)

    def crop(self, frame: np.ndarray) -> np.ndarray:
        """Bytes [1, height, width, 4], at a cost that does not depend on the frame's size.

        They are BGR and one unused channel, as 8-bit convolutions are quickest on fours.
        """
        cx, cy, step, width, height = self
        left, top = cx - 0.5 + step * (0.5 - width / 2), cy - 0.5 + step * (0.5 - height / 2)
        x, y = max(0, int(left)), max(0, int(top))
        part = frame[
            y : max(0, int(top + step * height) + 2), x : max(0, int(left + step * width) + 2)
        ]
        if step < SPARSE_STEP and part.size:
            # Reading whole rows first is several times quicker than a warp's scattered reads.
            source, sampling = cv2.cvtColor(part, cv2.COLOR_BGR2BGRA), cv2.INTER_LINEAR
        else:
            source, sampling, x, y = frame, cv2.INTER_NEAREST, 0, 0
        pixels = cv2.warpAffine(
            source,
            np.array(((step, 0.0, left - x), (0.0, step, top - y))),
            (width, height),
            flags=sampling | cv2.WARP_INVERSE_MAP,
            borderValue=(PADDING,) * 4,
        )
        return (cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA) if source is frame else pixels)[None]
