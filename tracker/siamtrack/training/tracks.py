"""Training scenes from video with boxes or masks: benchmark layouts and the user's own projects."""

from collections.abc import Callable, Iterator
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
MASK_DETAIL = 2  # times as many with masks, which are made from an enlarged crop
Masks = Callable[[int], np.ndarray]  # the frame-sized mask of a frame, by its number


def track_scenes(
    source: str,
    name: str,
    label: str,
    footage: Footage,
    boxes: np.ndarray,
    masks: Masks | None = None,
) -> list[Scene]:
    """`boxes` has a row a frame, NaN where the target is absent. `masks` serves all the others."""
    corner, size = boxes[:, :2], boxes[:, 2:]
    centre = corner + size / 2
    usable = np.flatnonzero(((size >= 2) & (centre > 0) & (centre < footage.size)).all(1))
    stretches = np.split(usable, np.flatnonzero(np.diff(usable // SPAN)) + 1)
    item = Item(label, (), 0 if masks else None, f"{source}/{name}")
    read, side = partial(_read, footage, boxes, masks, item), _kept_side(masks is not None)
    return [
        Scene(source, min(FRAMES, len(frames)) * side**2, partial(read, frames))
        for frames in stretches
        if len(frames)
    ]


def _kept_side(masked: bool) -> int:
    return PATCH * MASK_DETAIL if masked else PATCH


def _read(
    footage: Footage,
    boxes: np.ndarray,
    masks: Masks | None,
    item: Item,
    frames: np.ndarray,
    random: np.random.Generator,
) -> SceneFrames:
    chosen = sorted(random.choice(frames, min(FRAMES, len(frames)), replace=False).tolist())
    pairs = zip(_pictures(footage, chosen), chosen, strict=True)
    cut = (_patch(picture, Box(*boxes[at]), masks(at) if masks else None) for picture, at in pairs)
    patches, moved = zip(*cut, strict=True)
    return SceneFrames(patches, [item._replace(boxes=moved)])


def _pictures(footage: Footage, chosen: list[int]) -> Iterator[np.ndarray]:
    if isinstance(footage, Images):
        yield from (next(footage.read(at, 1)) for at in chosen)
        return
    with closing(footage.read(chosen[0], 1)) as pictures:  # type: ignore[type-var]
        ahead = enumerate(islice(pictures, chosen[-1] - chosen[0] + 1), chosen[0])
        yield from (picture for at, picture in ahead if at in chosen)


def _patch(picture: np.ndarray, box: Box, mask: np.ndarray | None) -> tuple[np.ndarray, Box]:
    """The target's surroundings, shrunk to a crop's scale if they are larger."""
    most = _kept_side(mask is not None)
    side = max(most, PATCH * step_for(box.w, box.h))
    kept = Box.around(*box.centre, side, side).clipped(picture.shape[1], picture.shape[0])
    left, top, right, bottom = (round(edge) for edge in kept.corners)
    old = np.array([right - left, bottom - top])
    new = np.clip((old * most / side).round().astype(int), 1, most)

    def shrunk(layer: np.ndarray) -> np.ndarray:
        return cv2.resize(layer[top:bottom, left:right], new.tolist(), interpolation=cv2.INTER_AREA)

    pixels = with_empty_bits(shrunk(picture))
    if mask is not None:
        pixels[..., 3] = shrunk(mask * np.uint8(255)) > 127
    moved = (np.array(box) - (left, top, 0, 0)) * np.tile(new / old, 2)
    return pixels, Box(*moved.tolist())


def with_empty_bits(bgr: np.ndarray) -> np.ndarray:
    return np.dstack([bgr[..., ::-1], np.zeros(bgr.shape[:2], np.uint8)])
