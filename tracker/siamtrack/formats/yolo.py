"""YOLO labels, with the images and `data.yaml`, as Ultralytics reads them."""

import json
import os
import re
from array import array
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.dataset import DatasetWriter, held_out, joined
from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.label_files import ELSEWHERE, frames_of, is_export, label_files
from siamtrack.formats.labels import MOST_BYTES, NO_ID, Labels, LabelsError, read_labels_text
from siamtrack.formats.masks import fill_polygons
from siamtrack.formats.rows import Clip, Row
from siamtrack.formats.text import read_text, rows_of
from siamtrack.formats.vot import Polygon
from siamtrack.media.images import IMAGE_SUFFIXES

SETTINGS = "data.yaml"
VALIDATION_SHARE = 0.1  # unless the user chooses: Ultralytics cannot train without
MOST_SHARE = 2  # of the picture, for a coordinate: an oriented box may overhang it
_LAYOUTS = ("/labels(/[^/]+)?", "/(train|val|valid|test)/labels", r"/obj_\w+_data")


class YoloWriter(DatasetWriter):
    """Existing classes keep their numbers, and new ones follow them."""

    def __init__(self, folder: ExportFolder, clip: Clip) -> None:
        versions = folder.versions(SETTINGS)
        self._name = versions[-1]
        paths = [folder.path / name for name in versions if (folder.path / name).exists()]
        earlier = [] if _is_alone(folder) else list(map(_read_settings, paths))
        self._settings = max(earlier, key=lambda settings: len(settings["names"]), default={})
        known = self._settings["names"] if earlier else _classes_in_use(folder)
        if any(known[: len(other["names"])] != other["names"] for other in earlier):
            raise InputError(f"{' and '.join(map(str, paths))} number their classes differently")
        self._classes = known + [label for label in clip.labels if label not in known]
        self._rewrites = not earlier or self._classes != known
        self._own_folder = _training_folder(folder.path, self._settings.get("train"))
        images = self._own_folder or "images"
        self._labels = "labels".join(images.rsplit("images", 1))
        super().__init__(folder, clip, images, self._labels)
        self._lists = {split: folder.versions(f"{split}.txt")[-1] for split in ("train", "val")}
        self._listed = not earlier or self._settings.get("train") == self._lists["train"]
        if clip.validation and not self._listed:
            raise InputError(
                f"{folder.path / SETTINGS} has a split of its own: leave out --validation, "
                "or choose another folder"
            )
        self._stems: dict[int, str] = {}

    def annotate(self, row: Row, stem: str) -> None:
        width, height = self.clip.size
        lines = []
        for subject, _, box in row.visible(self.clip):
            cx, cy = box.centre
            shares = (cx / width, cy / height, box.w / width, box.h / height)
            numbers = " ".join(f"{share:.6f}" for share in shares)
            lines.append(f"{self._classes.index(subject.label)} {numbers}\n")
        self.folder.new(joined(self._labels, f"{stem}.txt"), row.index).write_text("".join(lines))
        self._stems[row.index] = stem

    def finish(self, stop: int) -> None:
        if self._listed:
            self._write_lists([frame for frame in self._stems if frame < stop])
        if self._rewrites:
            settings = dict(self._settings or self._lists)
            settings.pop("names", None)
            if "nc" in settings:
                settings["nc"] = len(self._classes)
            lines = [f"{key}: {_quoted(value)}" for key, value in settings.items()]
            lines += ["names:", *(f"  {n}: {_quoted(c)}" for n, c in enumerate(self._classes))]
            self._write_lines(self._name, lines)

    def notes(self) -> list[str]:
        notes = super().notes()
        if self._rewrites and self._name != SETTINGS:
            notes.append(f"kept your {SETTINGS}; train with {self._name}, which adds the classes")
        if not (self._listed or self._own_folder):
            notes.append(f"the frames are in images/: add them to `train` in {SETTINGS}")
        return notes

    def _write_lists(self, frames: list[int]) -> None:
        """Other videos' frames stay on the side that they were."""
        folder, share = self.folder, self.clip.validation
        held = held_out(frames, VALIDATION_SHARE if share is None else share, self.clip.source.fps)
        validates = {f"./images/{self._stems[frame]}.jpg": frame in held for frame in frames}
        earlier = self._listed_in("val.txt") - self._listed_in("train.txt")
        for name in (f"images/{name}" for name in folder.names_in("images")):
            if folder.owner_of(name) != folder.owner and name.lower().endswith(IMAGE_SUFFIXES):
                validates[f"./{name}"] = f"./{name}" in earlier
        train = sorted(name for name in validates if not validates[name])
        val = sorted(name for name in validates if validates[name])
        self._write_lines(self._lists["train"], train)
        self._write_lines(self._lists["val"], val or train)

    def _listed_in(self, name: str) -> set[str]:
        paths = [self.folder.path / version for version in self.folder.versions(name)]
        newest = next(filter(Path.is_file, reversed(paths)), None)
        return set(newest.read_text("utf-8", "surrogateescape").splitlines() if newest else ())

    def _write_lines(self, name: str, lines: list[str]) -> None:
        text = "".join(f"{line}\n" for line in lines)
        self.folder.new(name, shared=True).write_text(text, "utf-8", "surrogateescape")


def _read_settings(path: Path) -> dict[str, Any]:
    """With `names` as a list."""
    import yaml

    try:
        settings = dict(yaml.safe_load(read_text(path)) or {})
        names = settings.get("names") or [f"class_{n}" for n in range(settings.get("nc", 0))]
        if isinstance(names, dict):
            numbered = {int(number): name for number, name in names.items()}
            names = [numbered[number] for number in range(len(numbered))]
        return settings | {"names": list(map(str, names))}
    except (yaml.YAMLError, KeyError, TypeError, ValueError):
        raise InputError(f"cannot read the classes in {path}: mend it, or move it") from None


def _is_alone(folder: ExportFolder) -> bool:
    """Whether this export replaces all that there is, so that its old classes can go too."""
    names = [f"{part}/{name}" for part in ("labels", "images") for name in folder.names_in(part)]
    return folder.is_ours(SETTINGS) and all(folder.is_free(name, folder.owner) for name in names)


def _classes_in_use(folder: ExportFolder) -> list[str]:
    """A dataset with no `data.yaml` has a `classes.txt`, or only the numbers in its labels."""
    for name in ("classes.txt", "labels/classes.txt"):
        if (folder.path / name).is_file():
            return [line.strip() for line in read_text(folder.path / name).strip().splitlines()]
    highest = -1
    for path in folder.path.glob("labels/**/*.txt"):
        if path.is_file() and not folder.owner_of(path.relative_to(folder.path).as_posix()):
            numbers = re.findall(rb"^(\d{1,4}) [\d.]+ ", path.read_bytes(), re.MULTILINE)
            highest = max([highest, *map(int, numbers)])
    return [f"class_{number}" for number in range(highest + 1)]


def _training_folder(root: Path, train: object) -> str | None:
    """The subfolder that the dataset trains on, such as `images/train` or `train/images`."""
    for entry in map(str, train if isinstance(train, list) else [train]):
        # Roboflow writes `../train/images` for a folder beside data.yaml.
        path = (root / entry.removeprefix("../")).absolute()
        if path.is_dir() and path.is_relative_to(root.absolute()):
            parts = path.relative_to(root.absolute()).parts
            if "images" in parts and ".." not in parts:
                return str(PurePosixPath(*parts))
    return None


def _quoted(value: object) -> str:
    """JSON is YAML, so a label such as `no` or `a: b` stays text."""
    return json.dumps(value, ensure_ascii=False, default=str)


def read_yolo(path: Path, clip: Clip) -> Labels:
    """A row is a class and a box or polygon. Ultralytics may add a score, and then an identity."""
    folder, names = label_files(path, "yolo")
    notes, ours = list[str](), is_export(folder / names[0][1:])
    frames = frames_of(names, clip, notes, ours)
    names = [name for name, frame in zip(names, frames, strict=True) if frame != ELSEWHERE]
    frames = frames[frames != ELSEWHERE]
    values, widths, counts = _read_numbers(folder, names)
    files, starts = np.repeat(np.arange(len(names)), counts), np.cumsum(widths) - widths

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


def _read_numbers(folder: Path, names: list[str]) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """All the numbers, how many each row has, and how many rows each file has."""
    values, widths, counts, size = array("d"), array("q"), [], 0
    for name in names:
        # There is a file for each frame, and `read_text` takes several times as long.
        with open(path := f"{folder}{name}", "rb", buffering=0) as file:  # noqa: PTH123
            if (size := size + os.fstat(file.fileno()).st_size) > MOST_BYTES:
                raise LabelsError(f"holds over {MOST_BYTES >> 20} MB of labels")
            data = file.readall()
        try:
            numbers, rows = (
                list(map(float, data.split())),
                list(map(bytes.split, data.splitlines())),
            )
            lengths = list(filter(None, map(len, rows)))
        except ValueError:
            parsed = rows_of(Path(path), read_labels_text(Path(path)))
            numbers, lengths = [n for row in parsed for n in row], list(map(len, parsed))
        values.extend(numbers)
        widths.extend(lengths)
        counts.append(len(lengths))
    return np.frombuffer(values), np.frombuffer(widths, np.int64), counts


def _settings_above(label: Path) -> dict[str, Any]:
    """From beside it, or from the root of its dataset."""
    beside = label.absolute().parent
    for folder in (beside, *(Path(re.sub(rf"{end}$", "", beside.as_posix())) for end in _LAYOUTS)):
        if paths := sorted(folder.glob("data*.y*ml")):
            return max(map(_read_settings, paths), key=lambda settings: len(settings["names"]))
        for path in (folder / "classes.txt", folder / "obj.names"):
            if path.is_file():
                return {"names": read_labels_text(path).strip().splitlines()}
    return {}
