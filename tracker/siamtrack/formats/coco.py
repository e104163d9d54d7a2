"""COCO JSON, with the images. Every object has polygons, which all of COCO's readers take."""

import json
from array import array
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.dataset import DatasetWriter, held_out, joined
from siamtrack.formats.folder import DOCUMENT, ExportFolder
from siamtrack.formats.label_files import ELSEWHERE, frames_of, label_files
from siamtrack.formats.labels import (
    MALFORMED,
    NO_ID,
    Labels,
    LabelsError,
    check_size,
    checked_window,
    read_labels_text,
    upright,
)
from siamtrack.formats.masks import box_polygon, fill_polygons, polygons_of
from siamtrack.formats.rows import Clip, Row
from siamtrack.geometry import Box

ANNOTATIONS = "annotations/instances_default.json"
INFO = {"description": "Tracked by siamtrack"}
Record = dict[str, Any]


class CocoWriter(DatasetWriter):
    """Adds to the annotations that earlier exports wrote. Beside any others, it starts a subset."""

    def __init__(self, folder: ExportFolder, clip: Clip) -> None:
        if folder.document:
            self._name, images = DOCUMENT, ""
        else:
            self._name = folder.versions(ANNOTATIONS)[-1]
            subset = PurePosixPath(self._name).stem.removeprefix("instances_")
            images = f"images/{subset}"
            # An edited document still needs the images that were exported with it.
            folder.owner = f"{folder.owner.partition('/')[0]}/{subset}"
        super().__init__(folder, clip, images)
        self._frames: list[tuple[int, str, list[tuple[str, Record]]]] = []

    def annotate(self, row: Row, stem: str) -> None:
        objects = []
        for subject, result, box in row.visible(self.clip):
            mask = result.mask if result.mask is not None and result.mask.any() else None
            record = {
                "bbox": [round(value, 3) for value in box],
                "area": round(box.w * box.h, 3) if mask is None else int(np.count_nonzero(mask)),
                "iscrowd": 0,
                "segmentation": [box_polygon(box)] if mask is None else polygons_of(mask),
                "attributes": {"track_id": subject.id, "name": subject.name},
            }
            objects.append((subject.label, record))
        self._frames.append((row.index, f"{stem}.jpg", objects))

    def finish(self, stop: int) -> None:
        categories, images, annotations = map(list, self._others)
        for label in self.clip.labels:
            if all(category["name"] != label for category in categories):
                number = _last_id(categories) + 1
                categories.append({"id": number, "name": label, "supercategory": ""})
        category_ids = {category["name"]: category["id"] for category in categories}
        (width, height), offset, number = self.clip.size, _last_id(images), _last_id(annotations)
        frames = [frame for frame in self._frames if frame[0] < stop]
        held = held_out([f[0] for f in frames], self.clip.validation or 0, self.clip.source.fps)
        for index, name, objects in frames:
            image_id = offset + index + 1
            image = {"id": image_id, "file_name": name, "width": width, "height": height}
            images.append(image | {"frame_id": index} | ({"split": "val"} if index in held else {}))
            for label, record in objects:
                number += 1
                ids = {"id": number, "image_id": image_id, "category_id": category_ids[label]}
                annotations.append(ids | record)
        document = {
            "info": INFO,
            "licenses": [],
            "categories": categories,
            "images": images,
            "annotations": annotations,
        }
        self._save(self._name, document)
        if self.folder.is_ours("val.json") or any("split" in image for image in images):
            for split in ("train", "val"):
                own = {image["id"] for image in images if image.get("split", "train") == split}
                part = {
                    "images": [image for image in images if image["id"] in own],
                    "annotations": [note for note in annotations if note["image_id"] in own],
                }
                self._save(self.folder.versions(f"{split}.json")[-1], document | part)

    def notes(self) -> list[str]:
        note = f"kept your {ANNOTATIONS}, and wrote {self._name} beside it"
        return super().notes() + ([] if self._name in (ANNOTATIONS, DOCUMENT) else [note])

    def _save(self, name: str, document: Record) -> None:
        self.folder.new(name, shared=True).write_text(json.dumps(document), "ascii")

    @cached_property
    def _others(self) -> tuple[list[Record], list[Record], list[Record]]:
        """The categories, images and annotations that are not this video's."""
        folder = self.folder
        if folder.is_ours(self._name):
            earlier = json.loads((folder.document or folder.path / self._name).read_bytes())
            images = [
                image
                for image in earlier["images"]
                if folder.owner_of(joined(self.images, image["file_name"])) != folder.owner
            ]
            ids = {image["id"] for image in images}
            annotations = [note for note in earlier["annotations"] if note["image_id"] in ids]
            if images:
                return earlier["categories"], images, annotations
        if not folder.document:  # a new subset numbers its classes as the dataset does
            for path in sorted(folder.path.glob("annotations/instances_*.json")):
                with suppress(OSError, KeyError, TypeError, ValueError):
                    if path != folder.path / self._name:
                        found = json.loads(path.read_bytes())["categories"]
                        return [c | {"id": int(c["id"]), "name": c["name"]} for c in found], [], []
        return [], [], []


def _last_id(records: list[Record]) -> int:
    return max((record["id"] for record in records), default=0)


def read_coco(path: Path, clip: Clip) -> Labels:
    """Joins a dataset's subsets. A frame that is in two comes from the first by name."""
    folder, names = label_files(path, "coco")
    reader = _Reader()
    try:
        for name in sorted(names, key=lambda name: name.removesuffix(".json")):
            reader.add(folder / name[1:])
        return reader.labels(clip)
    except InputError:
        raise
    except MALFORMED as error:
        fault = f"an entry lacks {error}" if isinstance(error, KeyError) else error
        raise LabelsError(f"is not valid COCO: {fault}") from None


class _Reader:
    """Takes each annotation as it is parsed: as objects, they would take gigabytes."""

    def __init__(self) -> None:
        self._images: list[Record] = []
        self._subsets: list[int] = []  # of each image
        self._rows = array("d")  # the image, class, identity, score and box
        self._shapes: dict[int, Any] = {}  # by row
        self._ids: dict[Any, int] = defaultdict(count().__next__)
        self._classes: dict[str, int] = defaultdict(count().__next__)
        self._names: dict[int, str] = {}
        self._ours = True

    def add(self, path: Path) -> None:
        # Annotations may come before what they refer to, so they first get numbers of our own.
        self._image_codes: dict[Any, int] = defaultdict(count().__next__)
        self._class_codes: dict[Any, int] = defaultdict(count().__next__)
        start = len(self._rows)
        try:
            document = json.loads(read_labels_text(path), object_hook=self._take)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}") from None
        if not (isinstance(document, dict) and {"images", "annotations"} <= document.keys()):
            raise InputError(f"{path} is not a COCO dataset: it needs `images` and `annotations`")
        places = {image["id"]: n for n, image in enumerate(document["images"], len(self._images))}
        if unlisted := [number for number in self._image_codes if number not in places]:
            raise InputError(f"{path} has an annotation of image {unlisted[0]!r}, which it lacks")
        kinds = {c["id"]: self._classes[str(c["name"])] for c in document.get("categories", ())}
        rows = np.frombuffer(self._rows)[start:].reshape(-1, 8)
        for column, known, codes in ((0, places, self._image_codes), (1, kinds, self._class_codes)):
            numbers = np.array([known.get(key, NO_ID) for key in codes])
            rows[:, column] = numbers[rows[:, column].astype(int)]
        self._subsets += [len(self._images)] * len(document["images"])
        self._images += document["images"]
        self._ours &= document.get("info") == INFO

    def labels(self, clip: Clip) -> Labels:
        rows, notes = np.frombuffer(self._rows).reshape(-1, 8), list[str]()
        if not len(rows):
            raise LabelsError("holds no box")
        frames = frames_of([image["file_name"] for image in self._images], clip, notes, self._ours)
        subsets: dict[float, int] = {}
        for place in np.flatnonzero(frames != ELSEWHERE).tolist():
            image, subset = self._images[place], self._subsets[place]
            if image.get("width") and image.get("height"):
                check_size((float(image["width"]), float(image["height"])), clip)
            if subsets.setdefault(frames[place], subset) != subset:
                frames[place] = ELSEWHERE
        own = frames[rows[:, 0].astype(int)]
        scores = None if np.isnan(rows[:, 3]).all() else rows[:, 3]
        labels = Labels(own, rows[:, 4:], rows[:, 2], rows[:, 1], scores, notes=notes)
        labels.names, labels.class_names = self._names, dict(enumerate(self._classes))
        labels.empty = list(map(int, subsets)) if self._ours else []
        for row, shape in self._shapes.items():
            if own[row] == ELSEWHERE:
                continue
            if isinstance(shape, dict):
                mask = checked_window(shape, clip)
            else:
                mask = fill_polygons([np.reshape(points, (-1, 2)) for points in shape], clip.size)
            labels.masks[row] = mask
            if not (rows[row, 6:] > 0).all():
                rows[row, 4:] = mask.box
        return labels.chosen(np.flatnonzero(own != ELSEWHERE))

    def _take(self, record: Record) -> Record | None:
        if "image_id" not in record or "file_name" in record:
            return record
        extra = record.get("attributes")
        extra = extra if isinstance(extra, dict) else {}
        track = extra.get("track_id", record.get("track_id", record.get("instance_id")))
        number = NO_ID if track is None or track == NO_ID else self._ids[track]
        if number not in self._names and number != NO_ID:
            self._names[number] = str(extra.get("name") or f"target {track}".removesuffix(".0"))
        x, y, w, h = map(float, record.get("bbox") or (0, 0, 0, 0))
        if degrees := extra.get("rotation"):  # CVAT gives the box as it was before it was turned
            x, y, w, h = upright(Box(x, y, w, h), float(degrees), ellipse=False)
        if (shape := record.get("segmentation")) and not (w and _is_box(shape)):
            self._shapes[len(self._rows) // 8] = shape
        codes = self._image_codes[record["image_id"]], self._class_codes[record.get("category_id")]
        self._rows.fromlist([*codes, number, record.get("score", np.nan), x, y, w, h])
        return None


def _is_box(shape: Any) -> bool:
    """Whether it is a `box_polygon`, which stands in for a mask. A mask's runs the other way."""
    if not (isinstance(shape, list) and len(shape) == 1 and len(shape[0]) == 8):
        return False
    left, top, _, _, right, bottom, _, _ = shape[0]
    return shape[0] == [left, top, right, top, right, bottom, left, bottom]
