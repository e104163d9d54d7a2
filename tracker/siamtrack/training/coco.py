"""Training scenes from COCO's instance annotations."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.coco import INFO
from siamtrack.formats.masks import box_polygon, decode_mask
from siamtrack.formats.registry import images_beside
from siamtrack.geometry import Box
from siamtrack.media.images import read_image
from siamtrack.training.bank import Item, Scene, SceneFrames
from siamtrack.training.tracks import with_empty_bits

LONGEST_SIDE = 448
MOST_OBJECTS = 8  # as many as a byte has bits
SMALLEST = 10  # pixels
Record = dict[str, Any]


def coco_scenes(path: Path, document: Record) -> list[Scene]:
    names = {category["id"]: category["name"] for category in document["categories"]}
    objects = defaultdict(list)
    for note in document["annotations"]:
        if document.get("info") == INFO and _repeats_box(note):  # our export, of a box alone
            note = note | {"segmentation": []}
        if not note.get("iscrowd") and min(note["bbox"][2:]) >= SMALLEST:
            objects[note["image_id"]].append(note | {"label": names[note["category_id"]]})
    images = [image for image in document["images"] if objects[image["id"]]]
    folder = _image_folder(path, images[0]["file_name"]) if images else path
    scenes = []
    for image in images:
        zoom = min(1.0, LONGEST_SIDE / max(image["width"], image["height"]))
        size = round(image["width"] * zoom), round(image["height"] * zoom)
        read = partial(_read, folder / image["file_name"], size, zoom, objects[image["id"]])
        scenes.append(Scene(path.stem, size[0] * size[1], read))
    return scenes


def _image_folder(path: Path, name: str) -> Path:
    """As published, annotations/instances_train2017.json goes with the folder train2017."""
    here, split = path.absolute().parent, path.stem.rpartition("_")[2]
    folders = [
        here.parent / split,
        here.parent / "images" / split,
        here / "images",
        here,
        images_beside(path),
    ]
    for folder in folders:
        if (folder / name).is_file():
            return folder
    raise InputError(f"cannot find {path}'s image {name} in {', '.join(map(str, folders))}")


def _repeats_box(note: Record) -> bool:
    shape, box = note["segmentation"], box_polygon(Box(*note["bbox"]))
    return list(map(len, shape)) == [len(box)] and np.allclose(shape[0], box, atol=0.01)


def _mask(note: Record, size: tuple[int, int], zoom: float) -> np.ndarray | None:
    """0 or 1."""
    if not (shape := note.get("segmentation")):
        return None
    if isinstance(shape, dict):
        whole = decode_mask(shape).astype(np.uint8) * 255
        return (cv2.resize(whole, size, interpolation=cv2.INTER_AREA) > 127).view(np.uint8)
    mask = np.zeros(size[::-1], np.uint8)
    for outline in shape:
        corners = 16 * (np.reshape(outline, (-1, 2)) * zoom - 0.5)
        cv2.fillPoly(mask, [corners.round().astype(np.int32)], [1], shift=4)
    return mask


def _read(
    path: Path, size: tuple[int, int], zoom: float, notes: list[Record], _: np.random.Generator
) -> SceneFrames:
    frame = with_empty_bits(cv2.resize(read_image(path), size, interpolation=cv2.INTER_AREA))
    items = []
    for bit, note in enumerate(
        sorted(notes, key=lambda note: -note["bbox"][2] * note["bbox"][3])[:MOST_OBJECTS]
    ):
        item = Item(note["label"], [Box(*(zoom * value for value in note["bbox"]))])
        if (mask := _mask(note, size, zoom)) is not None:
            frame[..., 3] |= mask << bit
            item = item._replace(bit=bit)
        items.append(item)
    return SceneFrames([frame], items)
