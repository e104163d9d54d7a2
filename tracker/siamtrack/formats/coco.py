"""COCO JSON, with the images. Every object has polygons, which all of COCO's readers take."""

import json
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from siamtrack.formats.dataset import DatasetWriter, held_out, joined
from siamtrack.formats.folder import DOCUMENT, ExportFolder
from siamtrack.formats.masks import box_polygon, polygons_of
from siamtrack.formats.rows import Clip, Row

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
                "area": round(box.w * box.h, 3) if mask is None else int(mask.sum()),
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
                ids = {image["id"] for image in images if image.get("split", "train") == split}
                part = {
                    "images": [image for image in images if image["id"] in ids],
                    "annotations": [note for note in annotations if note["image_id"] in ids],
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
