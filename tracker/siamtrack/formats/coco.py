"""COCO JSON, with the images and with masks as compressed runs."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from siamtrack.formats.dataset import DatasetWriter
from siamtrack.formats.rows import Clip, Row


class CocoWriter(DatasetWriter):
    def __init__(self, document: Path, images: Path, clip: Clip) -> None:
        super().__init__(images, clip)
        self._document = document
        self._image_records: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []

    def annotate(self, row: Row, image: Path) -> None:
        width, height = self.clip.size
        image_id = row.index + 1
        record = {"id": image_id, "file_name": image.name, "width": width, "height": height}
        self._image_records.append(record | {"frame_id": row.index})
        for subject, result, box in row.visible(self.clip):
            mask = result.mask if result.mask is not None and result.mask.any() else None
            self._annotations.append(
                {
                    "id": len(self._annotations) + 1,
                    "image_id": image_id,
                    "category_id": self.clip.labels.index(subject.label) + 1,
                    "bbox": [round(value, 3) for value in box],
                    "area": round(box.w * box.h, 3) if mask is None else int(mask.sum()),
                    "iscrowd": 0,
                    "segmentation": [] if mask is None else encode_mask(mask),
                    "attributes": {"track_id": subject.id, "name": subject.name},
                }
            )

    def finish(self) -> None:
        labels = enumerate(self.clip.labels, 1)
        document = {
            "info": {"description": f"{self.clip.name}, tracked by siamtrack"},
            "licenses": [],
            "categories": [{"id": n, "name": label, "supercategory": ""} for n, label in labels],
            "images": self._image_records,
            "annotations": self._annotations,
        }
        self._document.parent.mkdir(exist_ok=True)
        with self._document.open("w", encoding="utf-8") as file:
            json.dump(document, file)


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
