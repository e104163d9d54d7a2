"""The target's colours, which tell it from lookalikes and occluders that the network lets pass."""

import math

import cv2
import numpy as np

from tracker.heads.base import Peak

SIDE, LEVELS = 24, 8
FAST_RATE, SLOW_RATE, USUAL_RATE = 0.5, 0.05, 0.1
BLOB_CELLS, MOST_CELLS = 5, 100_000  # across a target, and in the whole frame
TOLERANCE, STRICTNESS = 0.05, 8.0  # of a likeness below the usual one
# Samples crowd towards the middle of the box, where there is least background.
_LINE = np.arcsin(np.linspace(-0.95, 0.95, SIDE)) / np.pi
_PLACES = np.stack(np.meshgrid(_LINE, _LINE), 2).astype(np.float32)
# Dithering softens the bins' edges, so a small change of light makes a small difference.
_DITHER = np.random.default_rng(0).integers(-12, 13, (SIDE, SIDE, 3), np.int16)
_BINS = [0, 1, 2], None, [LEVELS] * 3, [0, 256] * 3


def palette(frame: np.ndarray, peak: Peak) -> np.ndarray:
    """The square root of the box's colour histogram, so that a dot product is a likeness to 1."""
    _, cx, cy, w, h = peak
    places = cv2.transform(_PLACES, np.array(((w, 0, cx - 0.5), (0, h, cy - 0.5))))
    samples = cv2.remap(frame, places, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    counts = cv2.calcHist([cv2.add(samples, _DITHER, dtype=cv2.CV_8U)], *_BINS)
    return np.sqrt(counts.ravel() * (1 / SIDE**2))


class Colours:
    """Three palettes of one target: the first, a slow average and a fast one."""

    def __init__(self, first: np.ndarray) -> None:
        self.palettes, self.usual = np.stack([first, first, first]), 0.95

    def likeness(self, seen: np.ndarray) -> float:
        return float(max(self.palettes.dot(seen).tolist()))

    def trust(self, likeness: float) -> float:
        """1 for colours as like the target's as they usually are, falling towards 0."""
        return math.exp(STRICTNESS * min(0.0, likeness - self.usual + TOLERANCE))

    def learn(self, seen: np.ndarray, likeness: float, weight: float) -> None:
        self.usual += USUAL_RATE * (likeness - self.usual)
        for known, rate in ((self.palettes[1], SLOW_RATE), (self.palettes[2], FAST_RATE)):
            cv2.accumulateWeighted(seen, known, rate * weight)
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
