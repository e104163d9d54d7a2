"""How the whole scene shifts from frame to frame, by correlating small grey pictures."""

from functools import cached_property

import cv2
import numpy as np

from siamtrack.heads.peaks import summit_offset

WIDTH = 128  # pixels of a thumbnail
HEIGHT = 64  # pixels
SOFT_CONTRAST = 4.0  # grey levels; stronger detail counts little more than this
LEAST_PEAK = 9.0  # deviations of the correlation, for a shift to be believed
_TAPER = np.sqrt(cv2.createHanningWindow((WIDTH, HEIGHT), cv2.CV_32F))


class Thumbnail:
    """As much of one frame as camera motion needs. Targets in the same frame share it."""

    def __init__(self, frame: np.ndarray) -> None:
        self.grey = cv2.cvtColor(cv2.resize(frame, (WIDTH, HEIGHT)), cv2.COLOR_BGR2GRAY)
        self.scale = frame.shape[1] / WIDTH, frame.shape[0] / HEIGHT
        self._known: tuple[np.ndarray, complex | None] | None = None

    @cached_property
    def spectrum(self) -> np.ndarray:
        """Of the local contrast alone, so that no bright object outweighs the background."""
        grey = self.grey.astype(np.float32)
        detail = cv2.subtract(grey, cv2.blur(grey, (5, 5)))
        return cv2.dft(detail / (np.abs(detail) + SOFT_CONTRAST) * _TAPER)

    def shift_from(self, before: Thumbnail) -> complex | None:
        """x + iy in frame pixels, or None if the two pictures do not line up."""
        known = self._known
        if known is None or known[0] is not before.grey:
            known = self._known = before.grey, self._correlate(before)
        return known[1]

    def _correlate(self, before: Thumbnail) -> complex | None:
        surface = cv2.idft(cv2.mulSpectrums(self.spectrum, before.spectrum, 0, conjB=True))
        _, peak, _, (x, y) = cv2.minMaxLoc(surface)
        if peak <= LEAST_PEAK * cv2.norm(surface) / surface.size**0.5:
            return None
        at = surface.item
        dx = summit_offset(at(y, x - 1), peak, at(y, (x + 1) % WIDTH))
        dy = summit_offset(at(y - 1, x), peak, at((y + 1) % HEIGHT, x))
        x, y = (x + WIDTH // 2) % WIDTH - WIDTH // 2, (y + HEIGHT // 2) % HEIGHT - HEIGHT // 2
        return complex((x + dx) * self.scale[0], (y + dy) * self.scale[1])


class CameraMotion:
    def __init__(self) -> None:
        self.thumbnail: Thumbnail | None = None
        self.shift: complex | None = None  # of the scene since the last frame; None if unknown
        self.jolt = 0j  # the change in that shift; 0 if either is unknown

    def advance(self, thumbnail: Thumbnail | None) -> None:
        """None skips a frame, at no cost."""
        before, last = self.shift, self.thumbnail
        self.shift = thumbnail.shift_from(last) if thumbnail and last else None
        self.thumbnail = thumbnail
        self.jolt = 0j if before is None or self.shift is None else self.shift - before
