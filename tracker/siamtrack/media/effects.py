"""Effects on one frame. Each gives a new image."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from siamtrack.geometry import Box

BLUR_CELLS = 5  # across a region: too few to recognise a face or read a plate
WHOLE_FRAME_CELLS = 12
CUTOUT_BACKGROUND = (0, 255, 0)  # a green screen, which any editor can key


def blur_regions(image: np.ndarray, regions: Iterable[Box | np.ndarray]) -> np.ndarray:
    """Hides what lies in these boxes or frame-sized masks."""
    result = image.copy()
    for region in regions:
        box = region if isinstance(region, Box) else Box.of_mask(region)
        if box is not None and (part := result[window := _window(box, image)]).size:
            hidden = _without_detail(part, max(box.w, box.h) / BLUR_CELLS)
            where = True if isinstance(region, Box) else region[window][..., None]
            np.copyto(part, hidden, where=where)
    return result


def blur_everything(image: np.ndarray, largest_target: float = 0) -> np.ndarray:
    """Hides a target up to `largest_target` pixels across, wherever it is."""
    cell = max(max(image.shape[:2]) / WHOLE_FRAME_CELLS, largest_target / BLUR_CELLS)
    return _without_detail(image, cell)


def grown(mask: np.ndarray, margin: float) -> np.ndarray:
    """The mask with `margin` more pixels all round."""
    result = np.zeros_like(mask)
    if (box := Box.of_mask(mask)) is not None:
        window = _window(Box.around(*box.centre, box.w + 2 * margin, box.h + 2 * margin), mask)
        distance = cv2.distanceTransform((~mask[window]).view(np.uint8), cv2.DIST_L2, 3)
        result[window] = distance <= margin
    return result


def cut_out(image: np.ndarray, regions: Iterable[Box | np.ndarray]) -> np.ndarray:
    """Keeps what lies in these boxes or frame-sized masks, on a green screen."""
    result = np.empty_like(image)
    cv2.rectangle(result, (0, 0), image.shape[1::-1], CUTOUT_BACKGROUND, cv2.FILLED)
    for region in regions:
        if isinstance(region, Box):
            window = _window(region, image)
            result[window] = image[window]
        else:
            cv2.copyTo(image, region.view(np.uint8), result)
    return result


def crop_view(image: np.ndarray, view: Box, size: tuple[int, int]) -> np.ndarray:
    """This part of the image at this size, placed to a fraction of a pixel so that pans glide."""
    sx, sy = view.w / size[0], view.h / size[1]
    matrix = np.array([[sx, 0, view.x + (sx - 1) / 2], [0, sy, view.y + (sy - 1) / 2]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _window(box: Box, image: np.ndarray) -> tuple[slice, slice]:
    """Every pixel that the box touches."""
    left, top, right, bottom = box.clipped(image.shape[1], image.shape[0]).corners
    return slice(math.floor(top), math.ceil(bottom)), slice(math.floor(left), math.ceil(right))


def _without_detail(image: np.ndarray, cell: float) -> np.ndarray:
    """Averaging over cells discards the detail, where a plain blur would only weaken it."""
    height, width = image.shape[:2]
    cells = (max(int(width / max(cell, 4)), 1), max(int(height / max(cell, 4)), 1))
    coarse = cv2.GaussianBlur(cv2.resize(image, cells, interpolation=cv2.INTER_AREA), (3, 3), 0)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
