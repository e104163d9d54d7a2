"""A mask and its rotated box, small enough to keep for every frame."""

import zlib
from typing import NamedTuple, Self

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import Box, rotated_box
from siamtrack.tracking.result import Result

DAMAGED = "a mask in the project is damaged: track it afresh with --retrack"


class PackedMask(NamedTuple):
    window: tuple[int, ...]  # x, y, w, h of the set pixels, then the frame's width and height
    bits: bytes  # the window's pixels, row by row, eight to a byte, deflated
    corners: tuple[float, ...]  # the rotated box, or nothing

    @classmethod
    def of(cls, result: Result) -> PackedMask | None:
        if result.mask is None or result.lost:
            return None
        x, y, w, h = map(int, Box.of_mask(result.mask) or (0, 0, 0, 0))
        window = (x, y, w, h, *result.mask.shape[::-1])
        return cls._of(result.mask[y : y + h, x : x + w], window, result.rotated_box)

    @classmethod
    def placed(cls, pixels: np.ndarray, corner: tuple[int, int], size: tuple[int, int]) -> Self:
        """A user's mask, whose pixels lie at this corner of a frame of this size."""
        if (box := Box.of_mask(pixels)) is None:
            raise InputError("the mask is empty")
        x, y, w, h = map(int, box)
        pixels = np.ascontiguousarray(pixels[y : y + h, x : x + w], bool)
        x, y = x + corner[0], y + corner[1]
        corners = np.add(rotated_box(pixels, Box(0, 0, w, h)), (x, y))
        return cls._of(pixels, (x, y, w, h, *size), corners)

    @classmethod
    def _of(cls, pixels: np.ndarray, window: tuple[int, ...], corners: np.ndarray | None) -> Self:
        numbers = () if corners is None else corners.ravel().tolist()
        bits = zlib.compress(np.packbits(pixels).tobytes())
        return cls(window, bits, tuple(round(value, 3) for value in numbers))

    @property
    def box(self) -> Box:
        return Box(*map(float, self.window[:4]))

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
