"""Read siamtrack's training archives; docs/training.md gives the format."""

import io
import json
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

from siamtrack.geometry import Box
from siamtrack.training.bank import Item, Scene, SceneFrames


def archive_scenes(path: Path) -> list[Scene]:
    archive = zipfile.ZipFile(path)
    entries = map(json.loads, archive.read("index.jsonl").splitlines())
    return [
        Scene(
            path.stem,
            entry["frames"] * entry["size"][0] * entry["size"][1],
            partial(_read, archive, entry, path.stem),
        )
        for entry in entries
        if entry["objects"]
    ]


def _read(
    archive: zipfile.ZipFile, entry: dict[str, Any], source: str, _: np.random.Generator
) -> SceneFrames:
    image = Image.open(io.BytesIO(archive.read(entry["image"])))
    frames = np.stack([np.asarray(page.convert("RGBA")) for page in ImageSequence.Iterator(image)])
    frames[..., 3] = 0
    if entry["masks"]:
        bits = np.asarray(Image.open(io.BytesIO(archive.read(entry["masks"]))))
        frames[..., 3] = bits.reshape(frames.shape[:3])
    items = [
        Item(item["label"] or source, [box and Box(*box) for box in item["boxes"]], item["bit"])
        for item in entry["objects"]
    ]
    return SceneFrames(list(frames), items)
