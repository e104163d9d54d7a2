"""Regions as sets of pixels: VOT's overlap, and DAVIS's boundary measure."""

import math

import cv2
import numpy as np

from siamtrack.formats.vot import UNKNOWN, Mask, Polygon, Region
from siamtrack.geometry import Box

Window = tuple[int, int, int, int]  # left, top, right, bottom; the last two are exclusive
BOUNDARY_TOLERANCE = 0.008  # of the picture's diagonal


def pixel_overlap(
    first: Region, second: Region, size: tuple[int, int], ignored: Region = UNKNOWN
) -> float:
    """Intersection over union of whole pixels inside the picture; 1 if both regions are empty."""
    a, b = _extent(first), _extent(second)
    if a is None or b is None:
        return float(a is b)
    picture = (0, 0, *size)
    a, b = _common(a, picture), _common(b, picture)
    shared = _area(_common(a, b))
    if not shared:
        return 0.0
    if isinstance(first, Box) and isinstance(second, Box) and _extent(ignored) is None:
        return shared / (_area(a) + _area(b) - shared)
    window = min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
    counted = ~rasterise(ignored, window)
    one, other = rasterise(first, window) & counted, rasterise(second, window) & counted
    return int(np.count_nonzero(one & other)) / max(int(np.count_nonzero(one | other)), 1)


def rasterise(region: Region, window: Window) -> np.ndarray:
    """Which pixels of the window the region covers."""
    left, top, right, bottom = window
    pixels = np.zeros((bottom - top, right - left), bool)
    if (extent := _extent(region)) is None or not _area(part := _common(extent, window)):
        return pixels
    x1, y1, x2, y2 = part
    inside = pixels[y1 - top : y2 - top, x1 - left : x2 - left]
    if isinstance(region, Mask):
        inside[:] = region.window()[y1 - region.y : y2 - region.y, x1 - region.x : x2 - region.x]
    elif isinstance(region, Polygon):
        corners = _whole(region.points) - (left, top)
        inside[:] = _fill(corners, np.arange(y1, y2) - top, np.arange(x1, x2) - left)
    else:
        inside[:] = True
    return pixels


def boundary_f(first: np.ndarray, second: np.ndarray) -> float:
    """How well two masks' outlines agree: the harmonic mean of precision and recall."""
    one, other = _outline(first), _outline(second)
    if not (one.any() and other.any()):
        return float(one.any() == other.any())
    radius = math.ceil(BOUNDARY_TOLERANCE * math.hypot(*first.shape))
    steps = np.arange(-radius, radius + 1)
    disc = (steps**2 + steps[:, None] ** 2 <= radius**2).astype(np.uint8)
    x, y, w, h = cv2.boundingRect((one | other).view(np.uint8))
    one, other = one[y : y + h, x : x + w], other[y : y + h, x : x + w]
    precision = cv2.dilate(other.astype(np.uint8), disc)[one].mean()
    recall = cv2.dilate(one.astype(np.uint8), disc)[other].mean()
    return float(harmonic_mean(precision, recall))


def harmonic_mean(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)


def _outline(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, ((0, 1), (0, 1)), mode="edge")
    return (mask != padded[:-1, 1:]) | (mask != padded[1:, :-1]) | (mask != padded[1:, 1:])


def _fill(corners: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Even-odd filling that includes the outline, with crossings cut down to whole pixels."""
    (x1, y1), (x2, y2) = corners.T, np.roll(corners, 1, axis=0).T
    y, level = rows[:, None], y1 == y2
    crossings = np.trunc(x1 + (y - y1) / np.where(level, 1, y2 - y1) * (x2 - x1))
    ordered = np.sort(np.where((y1 <= y) != (y2 <= y), crossings, np.inf), axis=1)
    pixels = np.zeros((len(rows), len(columns)), bool)
    for entry in range(0, np.isfinite(ordered).sum(1).max(), 2):
        pixels |= (ordered[:, [entry]] <= columns) & (columns <= ordered[:, [entry + 1]])
    # The rule above misses the corners and level edges along the polygon's underside.
    for x, row, end in zip(x1, y1, np.where(level, x2, x1), strict=True):
        if rows[0] <= row <= rows[-1]:
            pixels[int(row - rows[0])] |= (min(x, end) <= columns) & (columns <= max(x, end))
    return pixels


def _whole(values: np.ndarray | Box) -> np.ndarray:
    """Rounded as the toolkit rounds: from single precision, halves to even."""
    return np.asarray(values, np.float32).round().astype(float)


def _extent(region: Region) -> Window | None:
    if isinstance(region, int):
        return None
    if isinstance(region, Polygon):
        corners = _whole(region.points)
        x, y, w, h = map(int, (*corners.min(0), *(np.ptp(corners, axis=0) + 1)))
    elif isinstance(region, Mask):
        x, y, w, h = region.x, region.y, region.w, region.h
    else:
        x, y, w, h = map(int, _whole(region))
    return (x, y, x + w, y + h) if w > 0 and h > 0 else None


def _common(a: Window, b: Window) -> Window:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def _area(window: Window) -> int:
    return max(window[2] - window[0], 0) * max(window[3] - window[1], 0)
