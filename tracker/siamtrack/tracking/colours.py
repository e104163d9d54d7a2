"""The target's colours, which tell it from lookalikes and occluders that the network lets pass."""

import math
from copy import copy
from typing import NamedTuple

import cv2
import numpy as np

from siamtrack.heads.base import Peak
from siamtrack.heads.segments import Segment
from siamtrack.tracking.cuts import CutDetector

SIDE = 24  # samples across a box
LEVELS = 8  # bins a channel
FAST_RATE = 0.5  # a frame's share of the fast average, at a score of 1
SLOW_RATE = 0.05  # a frame's share of the slow average, at a score of 1
USUAL_RATE = 0.1  # a frame's share of the usual likeness
FIRST_USUAL = 0.95  # a likeness, taken as usual at the start
TOLERANCE = 0.05  # in likeness below the usual one, at full trust
STRICTNESS = 6.0  # the fall in log trust for each unit of likeness below that
LIGHT_CHANGE = 0.1  # the log of a gain in the scene's light that is allowed for
RARITY = 4  # times commoner in the target than in the frame, for a colour to count a half
# Samples crowd towards the middle of the box, where there is least background.
_LINE = np.arcsin(np.linspace(-0.95, 0.95, SIDE)) / np.pi
_PLACES = np.stack(np.meshgrid(_LINE, _LINE), 2).astype(np.float32)
# Dithering softens the bins' edges, so a small change of light makes a small difference.
_DITHER = np.random.default_rng(0).integers(-12, 13, (SIDE, SIDE, 3), np.int16)
_BINS = [LEVELS] * 3, [0, 256] * 3


def histogram(
    frame: np.ndarray, peak: Peak, gains: np.ndarray | None = None, within: Segment | None = None
) -> np.ndarray:
    """The square root of the box's colour histogram, so a dot product is a likeness."""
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
    histogram: np.ndarray
    likeness: float
    trust: float  # 1 for colours as like the target's as they usually are, falling towards 0
    relit: bool  # the likeness allows for a change in the scene's light


class Colours:
    """Three colour histograms of one target: the first, a slow average and a fast one."""

    def __init__(self, first: np.ndarray, scene: CutDetector) -> None:
        self.histograms, self.usual = np.stack([first, first, first]), FIRST_USUAL
        self.scene, self.last_seen_in = scene, scene.thumbnail

    def copy(self) -> Colours:
        twin = copy(self)
        twin.histograms = self.histograms.copy()
        return twin

    def compare(self, frame: np.ndarray, peak: Peak) -> Comparison:
        seen = histogram(frame, peak)
        likeness, expected, relit = self._likeness(seen), self.usual - TOLERANCE, False
        if likeness < expected:
            gains = np.add(cv2.mean(self.last_seen_in), 1) / np.add(
                cv2.mean(self.scene.thumbnail), 1
            )
            if np.abs(np.log(gains)).max() > LIGHT_CHANGE:
                corrected = self._likeness(histogram(frame, peak, gains[:3]))
                likeness, relit = max(likeness, corrected), corrected > likeness
        return Comparison(seen, likeness, math.exp(STRICTNESS * min(0, likeness - expected)), relit)

    def _likeness(self, seen: np.ndarray) -> float:
        return float(max(self.histograms.dot(seen).tolist()))

    def learn(self, seen: Comparison, weight: float) -> None:
        self.usual += USUAL_RATE * (seen.likeness - self.usual)
        self.last_seen_in = self.scene.thumbnail
        fast = 1.0 if seen.relit else FAST_RATE * weight
        for known, rate in ((self.histograms[1], SLOW_RATE * weight), (self.histograms[2], fast)):
            cv2.accumulateWeighted(seen.histogram, known, rate)
            known /= math.sqrt(known.dot(known))

    def evidence(self, picture: np.ndarray) -> np.ndarray:
        """For each pixel, 0 to 1: its colour is common in the target and rare in the picture."""
        levels = (picture // (256 // LEVELS)).astype(np.uint16)
        bins: np.ndarray = cv2.transform(levels, np.array([[LEVELS**2, LEVELS, 1]]))
        own = np.square(self.histograms[1:]).mean(0)
        common = np.bincount(bins.ravel(), minlength=len(own)) / bins.size
        return (own / (own + RARITY * common + 1e-3)).astype(np.float32).take(bins)
