"""The export formats by name: where each writes, and how to open it."""

import glob
import mmap
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from siamtrack.errors import InputError
from siamtrack.files import replacing, replacing_in, writing
from siamtrack.formats.coco import CocoWriter
from siamtrack.formats.cvat import CvatWriter
from siamtrack.formats.dataset import FRAME_PATTERN
from siamtrack.formats.davis import DavisWriter
from siamtrack.formats.lines import CsvWriter, JsonLinesWriter, MotWriter
from siamtrack.formats.rows import Clip, Writer
from siamtrack.formats.vot_export import VotWriter
from siamtrack.formats.yolo import YoloWriter

STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True)
class Format:
    title: str
    suffix: str | None  # None: the output is a folder
    images: bool = False  # needs the frames' pixels
    masks: bool = False  # holds masks, where the head gives them


FORMATS = {
    "csv": Format("CSV", ".csv"),
    "jsonl": Format("JSON Lines", ".jsonl", masks=True),
    "mot": Format("MOTChallenge", ".txt"),
    "cvat": Format("CVAT for video", ".xml"),
    "coco": Format("COCO, with images", None, images=True, masks=True),
    "yolo": Format("YOLO, with images", None, images=True),
    "vot": Format("VOT", None, masks=True),
    "davis": Format("DAVIS masks", None, masks=True),
}
_TEXT_WRITERS: dict[str, Callable[[TextIO, Clip], Writer]] = {
    "csv": CsvWriter,
    "jsonl": JsonLinesWriter,
    "mot": MotWriter,
    "cvat": CvatWriter,
}
_SINGLE_FILE_SUFFIXES = {"coco": ".json", "vot": ".txt"}


def choose_format(path: Path, name: str | None = None) -> str:
    """The format named, or else the one that the suffix leaves in no doubt."""
    if name is None:
        by_suffix = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".xml": "cvat"}
        name = "csv" if path == STANDARD_OUTPUT else by_suffix.get(path.suffix.lower())
    choices = ", ".join(FORMATS)
    if name is None:
        raise InputError(f"the name {path} does not tell the format: add --format ({choices})")
    if (name := name.lower()) not in FORMATS:
        raise InputError(f"unknown format {name!r}: choose from {choices}")
    if path == STANDARD_OUTPUT and name not in _TEXT_WRITERS:
        raise InputError(f"{name} cannot go to standard output: name a folder with --out")
    return name


def is_folder(path: Path, name: str) -> bool:
    return FORMATS[name].suffix is None and path.suffix.lower() != _SINGLE_FILE_SUFFIXES.get(name)


def images_beside(document: Path) -> Path:
    """Where the images go when the user names a COCO file rather than a folder."""
    return document.with_name(f"{document.stem}_images")


@contextmanager
def open_export(path: Path, name: str, clip: Clip, as_it_goes: bool = False) -> Iterator[Writer]:
    """The output appears only if the block succeeds, unless it is text written `as_it_goes`."""
    with writing("standard output" if path == STANDARD_OUTPUT else path), ExitStack() as stack:
        if name in _TEXT_WRITERS:
            writer = _TEXT_WRITERS[name](_open_text(path, as_it_goes, stack), clip)
        else:
            writer = _open_files(path, name, clip, stack)
        yield writer
        writer.finish()


def _open_text(path: Path, as_it_goes: bool, stack: ExitStack) -> TextIO:
    if path == STANDARD_OUTPUT:
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)  # type: ignore[union-attr]
        return sys.stdout
    if as_it_goes:
        path.parent.mkdir(parents=True, exist_ok=True)
        stack.callback(_drop_unfinished_line, path)
    else:
        path = stack.enter_context(replacing(path))
    return stack.enter_context(path.open("w", 1 if as_it_goes else -1, "utf-8", newline=""))


def _drop_unfinished_line(path: Path) -> None:
    """A full disk cuts a line short, and the digits that remain would read as another number."""
    if path.is_file() and path.stat().st_size and os.access(path, os.R_OK | os.W_OK):
        with path.open("rb+") as file:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
                whole, size = text.rfind(b"\n") + 1, len(text)
            if whole < size:
                file.truncate(whole)


def _open_files(path: Path, name: str, clip: Clip, stack: ExitStack) -> Writer:
    def staged(folder: Path, *stale: str) -> Path:
        return stack.enter_context(replacing_in(folder, stale))

    if name == "yolo":
        stale = (f"images/{FRAME_PATTERN}.jpg", f"labels/{FRAME_PATTERN}.txt")
        return YoloWriter(staged(path, *stale), clip)
    if name == "davis":
        return DavisWriter(staged(path, "[0-9]" * 5 + ".png"), clip)
    if name == "coco" and is_folder(path, name):
        folder = staged(path, f"images/default/{FRAME_PATTERN}.jpg")
        document = folder / "annotations/instances_default.json"
        return CocoWriter(document, folder / "images/default", clip)
    if name == "coco":
        images = images_beside(path).name
        folder = staged(path.parent, f"{glob.escape(images)}/{FRAME_PATTERN}.jpg")
        return CocoWriter(folder / path.name, folder / images, clip)
    if not is_folder(path, name):
        return VotWriter([stack.enter_context(replacing(path))], clip)
    folder = staged(path, "groundtruth.txt", "groundtruth_[0-9]*.txt")
    endings = [f"_{subject.id}" for subject in clip.subjects] if clip.subjects[1:] else [""]
    return VotWriter([folder / f"groundtruth{ending}.txt" for ending in endings], clip)
