"""YOLO labels, with the images and `data.yaml`, as Ultralytics reads them."""

import json
import re
from pathlib import Path, PurePosixPath
from typing import Any

from siamtrack.errors import InputError
from siamtrack.formats.dataset import DatasetWriter, held_out, joined
from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.rows import Clip, Row
from siamtrack.formats.text import read_text
from siamtrack.media.images import IMAGE_SUFFIXES

SETTINGS = "data.yaml"
VALIDATION_SHARE = 0.1  # unless the user chooses: Ultralytics cannot train without


class YoloWriter(DatasetWriter):
    """Existing classes keep their numbers, and new ones follow them."""

    def __init__(self, folder: ExportFolder, clip: Clip) -> None:
        versions = folder.versions(SETTINGS)
        self._name = versions[-1]
        paths = [folder.path / name for name in versions if (folder.path / name).exists()]
        earlier = [] if _is_alone(folder) else list(map(read_settings, paths))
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


def read_settings(path: Path) -> dict[str, Any]:
    """With `names` as a list."""
    import yaml

    try:
        settings = dict(yaml.safe_load(read_text(path)) or {})
        names = settings.get("names") or [f"class_{n}" for n in range(settings.get("nc", 0))]
        if isinstance(names, dict):
            numbered = {int(number): name for number, name in names.items()}
            names = [numbered[number] for number in range(len(numbered))]
        return settings | {"names": list(map(str, names))}
    except yaml.YAMLError, KeyError, TypeError, ValueError:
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
