"""A small picture of a failure: the truth in a solid line, the tracker's region in a dashed one."""

import math
from itertools import islice

import cv2
import numpy as np

from siamtrack.evaluation.protocols.base import Failure
from siamtrack.evaluation.sequence import Sequence
from siamtrack.formats.vot import bounding_box
from siamtrack.geometry import Box

WIDTH, HEIGHT = 320, 200
TRUTH, TRACKER, SHADOW = (90, 230, 60), (200, 70, 255), (20, 20, 20)
DASH = 7


def thumbnail(sequence: Sequence, failure: Failure) -> bytes:
    """A JPEG of the part of the frame around both boxes."""
    [image] = islice(sequence.frames(failure.frame), 1)
    truth, found = bounding_box(sequence.region(failure.frame)), bounding_box(failure.region)
    view = _view([box for box in (truth, found) if box], *sequence.footage.size)
    scale = min(WIDTH / view.w, HEIGHT / view.h)
    left, top, right, bottom = map(round, view.corners)
    size = max(round(view.w * scale), 1), max(round(view.h * scale), 1)
    smoothing = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    picture = cv2.resize(image[top:bottom, left:right], size, interpolation=smoothing)
    for box, colour in (truth, TRUTH), (found, TRACKER):
        if box:
            corners = (np.reshape(box.corners, (2, 2)) - (left, top)) * scale
            _outline(picture, corners.clip(1, np.subtract(size, 2)), colour, colour == TRACKER)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _view(boxes: list[Box], width: int, height: int) -> Box:
    if not boxes:
        return Box(0, 0, width, height)
    corners = np.reshape([box.clipped(width, height).corners for box in boxes], (-1, 2))
    both = Box.between(*corners.min(0), *corners.max(0))
    scale = max(1.6 * both.w / WIDTH, 1.6 * both.h / HEIGHT, 0.5)
    view = Box.around(*both.centre, min(scale * WIDTH, width), min(scale * HEIGHT, height))
    x, y = np.clip(view[:2], 0, (width - view.w, height - view.h))
    return Box(x, y, view.w, view.h)


def _outline(picture: np.ndarray, corners: np.ndarray, colour: tuple, dashed: bool) -> None:
    (x1, y1), (x2, y2) = corners
    around = np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])
    strokes: list[np.ndarray] = []
    for start, end in zip(around, np.roll(around, 1, axis=0), strict=True):
        pieces = int(math.dist(start, end) / DASH) | 1 if dashed else 1
        strokes += list(
            np.linspace(start, end, pieces + 1).round().astype(np.int32).reshape(-1, 2, 2)
        )
    for paint, thickness in (SHADOW, 3), (colour, 2):
        cv2.polylines(picture, strokes, False, paint, thickness, cv2.LINE_AA)
