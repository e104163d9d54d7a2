"""A result's mask and rotated box, small enough to keep for every frame."""

import zlib
from typing import NamedTuple

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import Box
from siamtrack.tracking.result import Result

DAMAGED = "a mask in the project is damaged: track it afresh with --retrack"


class PackedMask(NamedTuple):
    window: tuple[int, ...]  # x, y, w, h of the set pixels, then the frame's width and height
    bits: bytes  # the window's pixels, row by row, eight to a byte, deflated
    corners: tuple[float, ...]  # the rotated box, or nothing

    @classmethod
    def of(cls, result: Result) -> "PackedMask | None":
        if result.mask is None or result.lost:
            return None
        x, y, w, h = map(int, Box.of_mask(result.mask) or (0, 0, 0, 0))
        bits = zlib.compress(np.packbits(result.mask[y : y + h, x : x + w]).tobytes())
        corners = () if result.rotated_box is None else result.rotated_box.ravel().tolist()
        window = (x, y, w, h, *result.mask.shape[::-1])
        return cls(window, bits, tuple(round(value, 3) for value in corners))

    def pixels(self) -> np.ndarray:
        """The window's pixels."""
        w, h = self.window[2:4]
        try:
            packed = zlib.decompressobj().decompress(self.bits, w * h // 8 + 1)
        except zlib.error:
            raise InputError(DAMAGED) from None
        return np.unpackbits(np.frombuffer(packed, np.uint8), count=w * h).reshape(h, w).view(bool)

    def mask(self) -> np.ndarray:
        x, y, w, h, width, height = self.window
        mask = np.zeros((height, width), bool)
        mask[y : y + h, x : x + w] = self.pixels()
        return mask

    def rotated_box(self) -> np.ndarray | None:
        return np.reshape(self.corners, (4, 2)) if self.corners else None
