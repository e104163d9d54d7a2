"""Discarding the detail in parts of a picture."""

from collections.abc import Iterable

import cv2
import numpy as np

from siamtrack.effects.base import pixels_under
from siamtrack.effects.style import PLAIN, Style
from siamtrack.geometry import Box

CELLS = 5  # across a region: too few to recognise a face or read a plate
LEAST_CELL = 4  # pixels
Region = Box | np.ndarray  # or a frame-sized mask


def blur_regions(
    image: np.ndarray, regions: Iterable[Region], style: Style = PLAIN, coarsest: float = np.inf
) -> np.ndarray:
    """A copy with these regions hidden. No cell need be wider than `coarsest` pixels."""
    result = image.copy()
    for region in regions:
        box = region if isinstance(region, Box) else Box.of_mask(region)
        if box is not None and (core := result[pixels_under(box, image)]).size:
            side = max(min(max(box.w, box.h) / CELLS, coarsest), LEAST_CELL)
            size = np.array(core.shape[1::-1])
            # A style widens the window, and keeps the cells at least as large as without it.
            _hide(result, region, box, size / np.maximum(size // side, 1), side, style)
    return result


def _hide(
    image: np.ndarray, region: Region, box: Box, cell: np.ndarray, fade: float, style: Style
) -> None:
    boxed = isinstance(region, Box)
    scale = np.sqrt(2) if style.ellipse and boxed else 1  # the ellipse through the box's corners
    width, height = box.w * scale, box.h * scale
    margin = 2 * fade if style.feather else 0
    outer = Box.around(*box.centre, width + margin, height + margin) if margin or scale > 1 else box
    rows, columns = window = pixels_under(outer, image)
    part = image[window]
    hidden = _without_detail(part, cell, style.mosaic)
    if isinstance(region, Box):
        if outer is box:
            part[:] = hidden
            return
        shape = np.zeros(image.shape[:2], bool)
        shape[pixels_under(box, image)] = True
        shape = shape[window]
        if style.ellipse:
            y, x = np.ogrid[rows, columns]
            across, down = (x + 0.5 - box.centre[0]) / width, (y + 0.5 - box.centre[1]) / height
            shape |= across**2 + down**2 <= 0.25
    else:
        shape = region[window]
    if style.feather:
        distance = cv2.distanceTransform((~shape).view(np.uint8), cv2.DIST_L2, 5)
        kept = np.minimum(distance / np.float32(fade), 1)
        part[:] = cv2.blendLinear(part, hidden, kept, 1 - kept)
    np.copyto(part, hidden, where=shape[..., None])


def _without_detail(image: np.ndarray, cell: np.ndarray, mosaic: bool) -> np.ndarray:
    """Averaging over cells discards the detail, where a plain blur would only weaken it."""
    size = image.shape[1::-1]
    cells = np.maximum(size / cell + 1e-6, 1).astype(int).tolist()
    coarse = cv2.GaussianBlur(cv2.resize(image, cells, interpolation=cv2.INTER_AREA), (3, 3), 0)
    spread = cv2.INTER_NEAREST_EXACT if mosaic else cv2.INTER_CUBIC
    return cv2.resize(coarse, size, interpolation=spread)
