"""Small helpers for looking inside a dataset's folders."""

import re
from pathlib import Path

import numpy as np

from siamtrack.errors import InputError
from siamtrack.evaluation.footage import Images
from siamtrack.formats.text import read_lines, read_rows
from siamtrack.media.images import natural_key

Contents = dict[str, Path]


def contents(folder: Path) -> Contents:
    """What a folder holds, by lower-case name, in natural order and without hidden files."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: natural_key(path.name))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror or error}") from error
    return {p.name.lower(): p for p in paths if not p.name.startswith((".", "__MACOSX"))}


def matching(held: Contents, pattern: str) -> list[Path]:
    return [path for name, path in held.items() if re.fullmatch(pattern, name)]


def images_in(folder: Path) -> Images:
    if not folder.is_dir() or not len(images := Images.at(folder)):
        raise InputError(f"there are no images in {folder}")
    return images


def read_names(path: Path) -> list[str]:
    return [line.strip('",;') for _, line in read_lines(path)]


def read_series(path: Path, length: int, pad: bool = False) -> np.ndarray:
    """One number a frame, in a row or in a column. `pad` completes a short file with zeros."""
    values = [value for row in read_rows(path) for value in row]
    if len(values) > length or (len(values) < length and not pad):
        raise InputError(f"{path} covers {len(values)} frames, but there are {length}")
    return np.pad(np.array(values, float), (0, length - len(values)))
