"""Starting boxes from a picture of the objects: a label image, or one painted with soft edges."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from siamtrack.errors import InputError
from siamtrack.formats.vot import Mask
from siamtrack.media.images import FORMATS, read_image, read_mask

VOID = 255  # DAVIS draws it around objects, which count from 1
FAINT = 24  # levels; darker pixels of a soft mask are background, or compression noise
SAME_COLOUR = 56  # levels between two blobs of one object
OFF_HUE = 0.3  # how far from a colour, for its brightness, a faded pixel of it may lie


def read_objects(path: Path, size: tuple[int, int]) -> list[Mask]:
    """Each object in a mask of this size."""
    if not (objects := numbered_objects(path, read_labels(path, size))):
        raise InputError(f"the mask {path} is empty")
    return list(objects.values())


def read_labels(path: Path, size: tuple[int, int]) -> np.ndarray:
    if (stated := _stated_size(path)) and sorted(stated) != sorted(size):  # a tag may turn it
        raise _wrong_size(path, stated, size)
    labels = read_mask(path)
    if labels.shape[::-1] != size:
        raise _wrong_size(path, labels.shape[::-1], size)
    return labels


def numbered_objects(path: Path, labels: np.ndarray) -> dict[int, Mask]:
    """The objects in a picture that may be painted, given its `read_labels`."""
    values = set(np.unique(labels[labels > 0]).tolist())
    solid, touching = _solid_and_touching(labels)
    # A value found only in thin lines, against other values, is a step of a soft edge.
    edges = (values - solid) & touching
    if len(edges) > max(len(solid), 2):
        labels = _soft_objects(read_image(path) * (labels > 0)[..., None])
        objects = set(range(1, labels.max() + 1))
    else:
        objects = values - edges or values
        if 1 in objects and VOID - 1 not in objects:
            objects.discard(VOID)
    corners = set(labels[[0, 0, -1, -1], [0, -1, 0, -1]].tolist())
    if len(corners) == 1 and corners <= objects:
        raise InputError(f"the mask {path} fills its corners: make the background black")
    return masks_of(labels, sorted(objects))


def _stated_size(path: Path) -> tuple[int, int] | None:
    """From the header, so that a huge picture is never decoded."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            return image.size
    except OSError, SyntaxError, ValueError, Image.DecompressionBombError:
        return None  # reading it reports that


def _wrong_size(path: Path, found: tuple[int, ...], size: tuple[int, int]) -> InputError:
    return InputError("the mask {} is {}x{}, but the frames are {}x{}".format(path, *found, *size))


def _solid_and_touching(labels: np.ndarray) -> tuple[set[int], set[int]]:
    """The values that surround one of their own pixels, and those that touch another value."""
    padded = np.pad(labels, 1)
    sides = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
    solid = np.all([side == labels for side in sides], 0)
    touching = np.any([(side != labels) & (side > 0) for side in sides], 0)
    first, second = (
        set(np.unique(labels[flags & (labels > 0)]).tolist()) for flags in (solid, touching)
    )
    return first, second


def _soft_objects(image: np.ndarray) -> np.ndarray:
    """Labels from 1, in order of place. An object is one colour, out to half of its strength."""
    count, blobs, stats, _ = cv2.connectedComponentsWithStats((image.max(2) > FAINT).view(np.uint8))
    labels = np.zeros(image.shape[:2], np.int32)
    colours: list[np.ndarray] = []
    for blob in np.flatnonzero(stats[1:count, cv2.CC_STAT_AREA] >= 9) + 1:
        x, y, w, h = stats[blob, :4]
        window = slice(y, y + h), slice(x, x + w)
        for colour, pixels in _colours_in(image[window].astype(np.float32), blobs[window] == blob):
            alike = [np.linalg.norm(colour - other) < SAME_COLOUR for other in colours]
            colours += [] if any(alike) else [colour]
            labels[window][pixels] = [*alike, True].index(True) + 1
    return labels


def _colours_in(image: np.ndarray, left: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each colour in one blob, brightest first, with its pixels."""
    strength = np.linalg.norm(image, axis=2)
    found: list[tuple[np.ndarray, np.ndarray]] = []
    while (inner := cv2.erode(left.view(np.uint8), None, borderValue=0).view(bool)).any():  # type: ignore[call-overload]
        colour = image.reshape(-1, 3)[np.argmax(strength * inner)]
        share = image @ colour / (colour @ colour)
        faded = np.linalg.norm(image - share[..., None] * colour, axis=2) <= OFF_HUE * strength
        # Where two objects meet, their colours mix.
        mixed = False
        if found[1:]:
            known = np.array([other for other, _ in found]).T
            parts = np.linalg.lstsq(known, colour, rcond=None)[0]
            mixed = parts.min() > -0.1 and parts.sum() < 1.2
            mixed &= np.linalg.norm(known @ parts - colour) < FAINT
        if not mixed and (not found or np.linalg.norm(colour) > strength.max() / 4):
            found.append((colour, left & faded & (share > 0.5)))
        left = left & ~faded
    return found


def masks_of(labels: np.ndarray, objects: list[int]) -> dict[int, Mask]:
    """Finds all their windows in one pass, as there may be thousands."""
    pixels = np.flatnonzero(labels != 0)
    pixels = pixels[np.isin(labels.ravel()[pixels], objects)]
    numbers = np.searchsorted(objects, labels.ravel()[pixels])
    low, high = np.full((2, len(objects)), max(labels.shape)), np.zeros((2, len(objects)), int)
    for axis, places in enumerate(np.divmod(pixels, labels.shape[1])[::-1]):
        np.minimum.at(low[axis], numbers, places)
        np.maximum.at(high[axis], numbers, places + 1)
    windows = zip(objects, np.vstack([low, high]).T.tolist(), strict=True)
    return {n: Mask.of(labels[y:end, x:right] == n, x, y) for n, (x, y, right, end) in windows}
