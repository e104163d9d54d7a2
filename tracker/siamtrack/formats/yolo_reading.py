"""Reading YOLO labels, as Ultralytics, Darknet, CVAT and Roboflow lay them out."""

import io
import os
import re
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.label_files import ELSEWHERE, frames_of, is_export, label_files
from siamtrack.formats.labels import MOST_BYTES, NO_ID, Labels, LabelsError, read_labels_text
from siamtrack.formats.masks import fill_polygons
from siamtrack.formats.rows import Clip
from siamtrack.formats.text import rows_of
from siamtrack.formats.vot import Polygon
from siamtrack.formats.yolo import read_settings

MOST_SHARE = 2  # of the picture, for a coordinate: an oriented box may overhang it
_LAYOUTS = ("/labels(/[^/]+)?", "/(train|val|valid|test)/labels", r"/obj_\w+_data")
_BATCH_FILES = 1000


def read_yolo(path: Path, clip: Clip) -> Labels:
    """A row is a class and a box or polygon. Ultralytics may add a score, and then an identity."""
    folder, names = label_files(path, "yolo")
    notes, ours = list[str](), is_export(folder / names[0][1:])
    frames = frames_of(names, clip, notes, ours)
    names = [name for name, frame in zip(names, frames, strict=True) if frame != ELSEWHERE]
    frames = frames[frames != ELSEWHERE]
    values, widths, files = _read_numbers(folder, names)
    starts = np.cumsum(widths) - widths

    def refuse(rows: np.ndarray, fault: str) -> None:
        if rows.any():
            raise InputError(f"{folder}{names[files[rows.argmax()]]}: {fault}")

    classes = values[starts]
    refuse((widths < 5) | (classes % 1 != 0), "a row is a class's number, then cx, cy, w and h")
    settings = _settings_above(folder / names[0][1:])
    if "kpt_shape" in settings:  # a pose follows the box
        widths = np.minimum(widths, 5)
    last = values[starts + widths - 1]
    whole = (widths > 5) & (last % 1 == 0)
    # A polygon may end on the picture's edge too, with a 0 or a 1.
    tracked = (last[whole] > 1).any() or (len(last) and whole.all() and widths.max() <= 7)
    ids = np.where(whole & tracked, last, NO_ID)
    widths = widths - (ids != NO_ID)
    scored = widths % 2 == 0
    scores = np.where(scored, values[starts + widths - 1], 1) if scored.any() else None
    widths = widths - scored
    shares = values[starts[:, None] + np.arange(1, 5)]
    refuse(~(np.abs(shares) <= MOST_SHARE).all(1), "coordinates must be fractions of the picture")
    shares[:, :2] -= shares[:, 2:] / 2
    labels = Labels(
        frames[files], shares * np.tile(clip.size, 2), ids, classes, scores, notes=notes
    )
    oriented = (widths == 9).all()  # four corners are a turned box, and no outline
    for row in np.flatnonzero(widths > 5).tolist():
        points = values[starts[row] + 1 : starts[row] + widths[row]].reshape(-1, 2) * clip.size
        labels.boxes[row] = Polygon(points).box
        if not oriented and np.isfinite(points).all():
            labels.masks[row] = fill_polygons([points], clip.size)
    labels.class_names = {n: f"class_{n}" for n in map(int, np.unique(classes))}
    labels.class_names |= dict(enumerate(settings.get("names", ())))
    labels.names = {n: f"target {n}" for n in map(int, np.unique(ids[ids >= 0]))}
    labels.empty = frames.tolist() if ours else []
    return labels


def _read_numbers(folder: Path, names: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All the numbers, how many each row has, and each row's file."""
    parts, size = [], 0
    for start in range(0, len(names), _BATCH_FILES):
        paths, texts = [f"{folder}{name}" for name in names[start : start + _BATCH_FILES]], []
        for path in paths:
            # There is a file for each frame, and `read_text` takes several times as long.
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                if (size := size + os.fstat(file.fileno()).st_size) > MOST_BYTES:
                    raise LabelsError(f"holds over {MOST_BYTES >> 20} MB of labels")
                texts.append(file.readall().strip())
        values, widths, counts = _plain_rows(texts) or _any_rows(paths, texts)
        parts.append((values, widths, start + np.repeat(np.arange(len(paths)), counts)))
    values, widths, files = map(np.concatenate, zip(*parts, strict=True))
    return values, widths, files


def _plain_rows(texts: list[bytes]) -> tuple[np.ndarray, np.ndarray, list[int]] | None:
    """If all rows have as many numbers and none is blank, one call parses them."""
    counts = [text.count(b"\n") + 1 if text else 0 for text in texts]
    if any(counts):
        with suppress(ValueError):
            rows = np.loadtxt(io.BytesIO(b"\n".join(texts)), comments=None, ndmin=2)
            if len(rows) == sum(counts):
                return rows.ravel(), np.full(len(rows), rows.shape[1]), counts
    return None


def _any_rows(paths: list[str], texts: list[bytes]) -> tuple[np.ndarray, np.ndarray, list[int]]:
    rows, counts = [], []
    for path, text in zip(paths, texts, strict=True):
        try:
            own = [
                list(map(float, cells)) for cells in map(bytes.split, text.splitlines()) if cells
            ]
        except ValueError:
            own = rows_of(Path(path), read_labels_text(Path(path)))
        rows += own
        counts.append(len(own))
    return np.fromiter(chain(*rows), float), np.fromiter(map(len, rows), int), counts


def _settings_above(label: Path) -> dict[str, Any]:
    """From beside it, or from the root of its dataset."""
    beside = label.absolute().parent
    for folder in (beside, *(Path(re.sub(rf"{end}$", "", beside.as_posix())) for end in _LAYOUTS)):
        if paths := sorted(folder.glob("data*.y*ml")):
            return max(map(read_settings, paths), key=lambda settings: len(settings["names"]))
        for path in (folder / "classes.txt", folder / "obj.names"):
            if path.is_file():
                return {"names": read_labels_text(path).strip().splitlines()}
    return {}
