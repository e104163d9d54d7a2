"""Importing: from a file, folder or zip, through its format's reader, to checked tracks."""

import re
import tempfile
import zipfile
import zlib
from dataclasses import replace
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.annotations import Annotations
from siamtrack.formats.folder import RECORD
from siamtrack.formats.label_files import MOST_FILES, matching, names_under, only_file
from siamtrack.formats.labels import MOST_BYTES, LabelsError, tracks_of
from siamtrack.formats.lines import LAYOUT
from siamtrack.formats.registry import FORMATS, READERS
from siamtrack.formats.rows import Clip
from siamtrack.formats.stored import StoredPicture
from siamtrack.formats.table import HEADER_CHARACTERS, find_header
from siamtrack.formats.text import parse_numbers
from siamtrack.formats.vot import region_lines
from siamtrack.media.sources import Source

# In a folder with files of several formats, the first of these wins.
_PRECEDENCE = ("mot-gt", "mot", "vot", "coco", "yolo", "cvat", "jsonl", "csv", "davis")
_DESCRIBES_FOLDER = re.compile(r"\.(ya?ml|names|data|ini)$", re.IGNORECASE)
_TEXT = (".txt", ".json", ".xml", ".csv", ".tsv", ".jsonl", ".ndjson", RECORD)
_UNKNOWN = f"is in no format that can be recognised: choose from {', '.join(READERS)}"


def read_annotations(path: Path, source: Source, name: str | None) -> Annotations:
    if name and (name := name.lower()) not in READERS:
        raise InputError(f"cannot import {name!r}: choose from {', '.join(READERS)}")
    if source.length is None:
        raise InputError(f"labels go with a video file or a folder of images, not {source.name}")
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    clip = Clip(source, source.size, range(source.length), ())
    try:
        if path.is_file() and path.suffix.lower() == ".zip":
            return _read_zip(path, clip, name)
        describes = path.is_file() and _DESCRIBES_FOLDER.search(path.name)
        return _read(path.parent if describes else path, clip, name)
    except LabelsError as error:
        raise InputError(f"{path} {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from None


@np.errstate(all="ignore")  # a number that is not finite is refused once all are read
def _read(path: Path, clip: Clip, name: str | None) -> Annotations:
    if path.is_dir():
        names = names_under(path)
        name = name or _folder_format(names)
        if not (name and matching(names, name)) and len(names) == 1:
            path = path / names[0][1:]
    if path.is_file():
        name = name or _file_format(path)
    if name is None:
        raise LabelsError(_UNKNOWN)
    kind, shown = READERS[name], clip.size
    stored = StoredPicture.of(clip.source) if kind.stored_pixels else None
    path = path if kind.folder_writer else only_file(path, name, clip)
    labels = resolve_name(kind.reader)(path, replace(clip, size=(stored or clip).size))
    labels = stored.shown(labels, shown) if stored else labels
    return Annotations(name, tracks_of(labels, clip), labels.notes)


def _read_zip(path: Path, clip: Clip, name: str | None) -> Annotations:
    """Unpacks the labels, but not the frames that a download may hold."""
    with tempfile.TemporaryDirectory(prefix="siamtrack-") as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                members = {f"/{member.filename}": member for member in archive.infolist()}
                seen = (n for n in members if "/." not in n)
                wanted = (
                    (*_TEXT, ".png") if (name or _folder_format(list(seen))) == "davis" else _TEXT
                )
                chosen = [
                    member
                    for n, member in members.items()
                    if n.lower().endswith(wanted) or _DESCRIBES_FOLDER.search(n)
                ]
                if sum(m.file_size for m in chosen) > MOST_BYTES or len(chosen) > MOST_FILES:
                    raise LabelsError(
                        f"unpacks to over {MOST_BYTES >> 20} MB or {MOST_FILES:,} files"
                    )
                archive.extractall(folder, chosen)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"cannot unpack {path}: {error}") from None
        try:
            return _read(Path(folder), clip, name)
        except InputError as error:
            raise InputError(str(error).replace(folder, str(path))) from None


def _folder_format(names: list[str]) -> str | None:
    return next((name for name in _PRECEDENCE if matching(names, name)), None)


def _file_format(path: Path) -> str | None:
    """By the start of its text, as a suffix such as `.txt` or `.json` says little."""
    if path.suffix.lower() == ".png":
        return "davis"
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(HEADER_CHARACTERS).lstrip()
    if not text:
        raise LabelsError("is empty")
    if "\0" in text[:4]:  # as in UTF-16, and most files that are not text
        raise LabelsError("is not UTF-8 text, nor a PNG, zip or folder of labels")
    if text[0] == "<":
        return "cvat"
    if path.suffix.lower() in FORMATS["jsonl"].implied_by:
        return "jsonl"
    if text[0] == "{" or path.suffix.lower() == ".json":
        return "jsonl" if re.match(r"{.*}\s*\n\s*{", text) else "coco"
    if named := next((n for n in ("mot-gt", "vot") if matching([f"/{path.name}"], n)), None):
        return named
    if header := find_header(text, LAYOUT):
        return "mot" if "bb_left" in header[2] else "csv"  # as MOTChallenge's site names it
    return _numbers_format([line for _, line in islice(region_lines(text), 20)])


def _numbers_format(lines: list[str]) -> str | None:
    """The likeliest: its reader reports what does not fit."""
    if not lines:
        return None
    try:
        rows = list(map(parse_numbers, lines))
    except InputError:
        return "vot" if lines[0].count(",") < 6 or any(n[0] in "mM" for n in lines) else "mot"
    if all(len(row) > 4 and row[0] % 1 == 0 and max(row[1:5]) <= 1 for row in rows):
        return "yolo"
    # Of eight numbers, MOTChallenge's seventh is a score or flag; VOT's is a corner's x.
    numbered = all(len(row) > 5 and row[0] % 1 == row[1] % 1 == 0 for row in rows)
    corners = len(rows[0]) == 8 and any(row[6] > 1 for row in rows if len(row) == 8)
    return "mot" if numbered and not corners else "vot"
