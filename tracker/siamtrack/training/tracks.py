"""Training scenes from boxed video: benchmark layouts and the user's own projects."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice

import cv2
import numpy as np

from siamtrack.crops import step_for
from siamtrack.evaluation.footage import Footage, Images
from siamtrack.geometry import Box
from siamtrack.training.bank import Item, Scene, SceneFrames

FRAMES = 6  # of one scene
SPAN = 72  # frames of video that a scene is drawn from
PATCH = 288  # pixels kept around the target, at the scale of a crop


def track_scenes(
    source: str, name: str, label: str, footage: Footage, boxes: np.ndarray
) -> list[Scene]:
    """`boxes` has a row a frame, NaN where the target is absent."""
    corner, size = boxes[:, :2], boxes[:, 2:]
    centre = corner + size / 2
    usable = np.flatnonzero(((size >= 2) & (centre > 0) & (centre < footage.size)).all(1))
    stretches = np.split(usable, np.flatnonzero(np.diff(usable // SPAN)) + 1)
    read = partial(_read, footage, boxes, Item(label, (), identity=f"{source}/{name}"))
    return [
        Scene(source, min(FRAMES, len(frames)) * PATCH**2, partial(read, frames))
        for frames in stretches
        if len(frames)
    ]


def _read(
    footage: Footage, boxes: np.ndarray, item: Item, frames: np.ndarray, random: np.random.Generator
) -> SceneFrames:
    chosen = sorted(random.choice(frames, min(FRAMES, len(frames)), replace=False).tolist())
    pairs = zip(_pictures(footage, chosen), chosen, strict=True)
    patches, moved = zip(*(_patch(picture, Box(*boxes[at])) for picture, at in pairs), strict=True)
    return SceneFrames(patches, [item._replace(boxes=moved)])


def _pictures(footage: Footage, chosen: list[int]) -> Iterator[np.ndarray]:
    if isinstance(footage, Images):
        yield from (next(footage.read(at, 1)) for at in chosen)
        return
    with closing(footage.read(chosen[0], 1)) as pictures:  # type: ignore[type-var]
        ahead = enumerate(islice(pictures, chosen[-1] - chosen[0] + 1), chosen[0])
        yield from (picture for at, picture in ahead if at in chosen)


def _patch(picture: np.ndarray, box: Box) -> tuple[np.ndarray, Box]:
    """The target's surroundings, shrunk to a crop's scale if they are larger."""
    side = PATCH * max(1.0, step_for(box.w, box.h))
    kept = Box.around(*box.centre, side, side).clipped(picture.shape[1], picture.shape[0])
    left, top, right, bottom = (round(edge) for edge in kept.corners)
    old = np.array([right - left, bottom - top])
    new = np.clip((old * PATCH / side).round().astype(int), 1, PATCH)
    pixels = cv2.resize(picture[top:bottom, left:right], new.tolist(), interpolation=cv2.INTER_AREA)
    moved = (np.array(box) - (left, top, 0, 0)) * np.tile(new / old, 2)
    return with_empty_bits(pixels), Box(*moved.tolist())


def with_empty_bits(bgr: np.ndarray) -> np.ndarray:
    return np.dstack([bgr[..., ::-1], np.zeros(bgr.shape[:2], np.uint8)])
