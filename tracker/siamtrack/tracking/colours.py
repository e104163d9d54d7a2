"""The target's colours, which tell it from lookalikes and occluders that the network lets pass."""

import math
from copy import copy
from typing import NamedTuple

import cv2
import numpy as np

from siamtrack.heads.base import Peak
from siamtrack.heads.segments import Segment
from siamtrack.tracking.cuts import CutDetector

SIDE, LEVELS = 24, 8
FAST_RATE, SLOW_RATE, USUAL_RATE = 0.5, 0.05, 0.1
LIGHT_CHANGE = 0.1  # in logs
BLOB_CELLS, MOST_CELLS = 5, 100_000  # across a target, and in the whole frame
TOLERANCE, STRICTNESS = 0.05, 6.0  # of a likeness below the usual one
# Samples crowd towards the middle of the box, where there is least background.
_LINE = np.arcsin(np.linspace(-0.95, 0.95, SIDE)) / np.pi
_PLACES = np.stack(np.meshgrid(_LINE, _LINE), 2).astype(np.float32)
# Dithering softens the bins' edges, so a small change of light makes a small difference.
_DITHER = np.random.default_rng(0).integers(-12, 13, (SIDE, SIDE, 3), np.int16)
_BINS = [LEVELS] * 3, [0, 256] * 3


def palette(
    frame: np.ndarray, peak: Peak, gains: np.ndarray | None = None, within: Segment | None = None
) -> np.ndarray:
    """The square root of the box's colour histogram, so that a dot product is a likeness to 1."""
    _, cx, cy, w, h = peak
    places = cv2.transform(_PLACES, np.array(((w, 0, cx - 0.5), (0, h, cy - 0.5))))
    samples = cv2.remap(frame, places, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    if gains is not None:
        samples = cv2.transform(samples, np.diag(gains))
    mask = within.covers(places) if within else None
    counts = cv2.calcHist([cv2.add(samples, _DITHER, dtype=cv2.CV_8U)], [0, 1, 2], mask, *_BINS)
    return np.sqrt(
        counts.ravel() * (1 / (SIDE**2 if mask is None else max(1, cv2.countNonZero(mask))))
    )


class Comparison(NamedTuple):
    palette: np.ndarray
    likeness: float
    trust: float  # 1 for colours as like the target's as they usually are, falling towards 0
    relit: bool  # the likeness allows for a change in the scene's light


class Colours:
    """Three palettes of one target: the first, a slow average and a fast one."""

    def __init__(self, first: np.ndarray, scene: CutDetector) -> None:
        self.palettes, self.usual = np.stack([first, first, first]), 0.95
        self.scene, self.last_seen_in = scene, scene.thumbnail

    def copy(self) -> "Colours":
        twin = copy(self)
        twin.palettes = self.palettes.copy()
        return twin

    def compare(self, frame: np.ndarray, peak: Peak) -> Comparison:
        seen = palette(frame, peak)
        likeness, expected, relit = self._likeness(seen), self.usual - TOLERANCE, False
        if likeness < expected:
            gains = np.add(cv2.mean(self.last_seen_in), 1) / np.add(
                cv2.mean(self.scene.thumbnail), 1
            )
            if np.abs(np.log(gains)).max() > LIGHT_CHANGE:
                corrected = self._likeness(palette(frame, peak, gains[:3]))
                likeness, relit = max(likeness, corrected), corrected > likeness
        return Comparison(seen, likeness, math.exp(STRICTNESS * min(0, likeness - expected)), relit)

    def _likeness(self, seen: np.ndarray) -> float:
        return float(max(self.palettes.dot(seen).tolist()))

    def learn(self, seen: Comparison, weight: float) -> None:
        self.usual += USUAL_RATE * (seen.likeness - self.usual)
        self.last_seen_in = self.scene.thumbnail
        fast = 1.0 if seen.relit else FAST_RATE * weight
        for known, rate in ((self.palettes[1], SLOW_RATE * weight), (self.palettes[2], fast)):
            cv2.accumulateWeighted(seen.palette, known, rate)
            known /= math.sqrt(known.dot(known))

    def likely_places(self, frame: np.ndarray, w: float, h: float, count: int) -> list[Peak]:
        """Blobs of this size whose colours are common in the target and rare in the frame."""
        height, width, _ = frame.shape
        step = max(1.0, min(w, h) / BLOB_CELLS, math.sqrt(width * height / MOST_CELLS))
        size = max(1, round(width / step)), max(1, round(height / step))
        levels = cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST) // (256 // LEVELS)
        bins = cv2.transform(levels.astype(np.uint16), np.array([[LEVELS**2, LEVELS, 1]]))
        own = np.square(self.palettes[1:]).mean(0)
        common = np.bincount(bins.ravel(), minlength=len(own)) / bins.size
        evidence = (own / (own + 4 * common + 1e-3)).astype(np.float32)[bins]
        across, down = (1 + 2 * int(side / step / 2.5) for side in (w, h))
        blobs = cv2.blur(evidence, (across, down)) - cv2.blur(evidence, (3 * across, 3 * down)) / 2
        places = []
        for _ in range(count):
            _, best, _, (x, y) = cv2.minMaxLoc(blobs)
            places.append(
                Peak(best, (x + 0.5) * width / size[0], (y + 0.5) * height / size[1], w, h)
            )
            blobs[max(0, y - down) : y + down + 1, max(0, x - across) : x + across + 1] = -1
        return places
