"""COCO's two forms of a mask: runs and polygons."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from siamtrack.formats.vot import Mask
from siamtrack.geometry import Box


def encode_mask(mask: np.ndarray) -> dict[str, Any]:
    """COCO's RLE: runs down the columns, background first, in its string form."""
    height, width = mask.shape
    used = np.flatnonzero(mask.any(0))
    left, right = (used[0], used[-1] + 1) if len(used) else (0, 0)
    changes = np.flatnonzero(np.diff(mask[:, left:right].ravel("F"), prepend=False, append=False))
    changes += left * height
    runs = np.diff(changes[changes < mask.size], prepend=0, append=mask.size)
    runs[3:] -= runs[1:-2].copy()
    return {"size": [height, width], "counts": "".join(map(_characters, runs.tolist()))}


def _characters(value: int) -> str:
    """Five bits a character, lowest first; 32 says that more follow."""
    text = ""
    while not -16 <= value < 16:
        text += chr(48 + 32 + value % 32)
        value >>= 5
    return text + chr(48 + value % 32)


def decode_mask(encoded: dict[str, Any]) -> np.ndarray:
    """From RLE whose counts are a list or a string."""
    return decode_window(encoded).pixels(encoded["size"][::-1])


def decode_window(encoded: dict[str, Any]) -> Mask:
    """As `decode_mask`, in a time that follows the object's width and not the picture's."""
    (height, width), runs = encoded["size"], encoded["counts"]
    if isinstance(runs, str):
        text, runs, value, shift = runs, [], 0, 0
        for code in text.encode():
            value += (code - 48) % 32 << shift
            shift += 5
            if not (code - 48) & 32:
                value -= 1 << shift if (code - 48) & 16 else 0
                runs.append(value + (runs[-2] if len(runs) > 2 else 0))
                value = shift = 0
    if sum(runs) != height * width or min(runs) < 0:
        raise ValueError(f"a mask's runs do not fill its {width}x{height} pixels")
    runs = np.array(runs, int)
    left, runs[0] = divmod(runs[0], height)
    if len(runs) % 2:
        runs[-1] %= height
    columns = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(-1, height)
    return Mask.of(np.ascontiguousarray(columns.T), int(left))


def fill_polygons(polygons: Sequence[np.ndarray], size: tuple[int, int]) -> Mask:
    """The pixels of a picture whose centres lie in any of these, each [n, 2]."""
    points = np.concatenate(polygons)
    if not np.isfinite(points).all():
        raise ValueError("a polygon has a point that is not a finite number")
    (left, top), (right, bottom) = (
        np.ceil(corner - 0.5).clip(0, size).astype(int) for corner in (points.min(0), points.max(0))
    )
    pixels = np.zeros((bottom - top, right - left), bool)
    for polygon in polygons:
        x1, y1 = (polygon - (left + 0.5, top + 0.5)).T
        x2, y2 = np.roll(x1, 1), np.roll(y1, 1)
        low, high = np.ceil(np.sort([y1, y2], 0)).clip(0, len(pixels)).astype(int)
        edge = np.repeat(np.arange(len(low)), high - low)  # once for each row that it crosses
        rows = np.arange(len(edge)) - np.searchsorted(edge, edge) + low[edge]
        x = x1[edge] + (rows - y1[edge]) * (x2 - x1)[edge] / (y2 - y1)[edge]
        crossings = np.zeros((len(pixels), right - left + 1), np.uint8)
        np.add.at(crossings, (rows, np.ceil(x).clip(0, right - left).astype(int)), 1)
        pixels |= crossings.cumsum(1, np.uint8)[:, :-1] % 2 == 1
    return Mask.of(pixels, int(left), int(top))


def polygons_of(mask: np.ndarray) -> list[list[int]]:
    """Each part's outline along the pixels' edges, so that filling it gives the mask exactly.

    A polygon cannot have holes, so its outline visits each one along a cut of no width.
    """
    left, top, right, bottom = map(int, (Box.of_mask(mask) or Box(0, 0, 1, 1)).corners)
    # Contours join pixels' centres. At twice the size, each of those is next to one corner.
    doubled = mask[top:bottom, left:right].repeat(2, 0).repeat(2, 1).view(np.uint8)
    contours, tree = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(contour[:, 0] + 1) // 2 + (left, top) for contour in contours]
    rings = [ring[(ring != np.roll(ring, 1, 0)).any(1)] for ring in rings]
    parents = tree[0, :, 3].tolist() if rings else []
    outlines = {number: ring for number, ring in enumerate(rings) if parents[number] < 0}
    for hole, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            outline = outlines[parent]
            at = int(np.abs(outline - hole[0]).sum(1).argmin())
            outlines[parent] = np.concatenate([outline[: at + 1], hole, hole[:1], outline[at:]])
    return [outline.ravel().tolist() for outline in outlines.values()]


def box_polygon(box: Box) -> list[float]:
    left, top, right, bottom = (round(edge, 3) for edge in box.corners)
    return [left, top, right, top, right, bottom, left, bottom]
