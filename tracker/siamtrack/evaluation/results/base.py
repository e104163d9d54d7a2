"""What every kind of result file provides."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from siamtrack.errors import InputError
from siamtrack.evaluation.runs import Run
from siamtrack.evaluation.sequence import Sequence
from siamtrack.files import replacing
from siamtrack.formats.text import parse_numbers, read_text

RunsOf = Callable[[Sequence], Iterable[Run]]


class MissingResults(InputError):
    """A file that a sequence needs is not there."""


class ResultFiles(Protocol):
    """`folder` holds one tracker's results."""

    def write(self, folder: Path, targets: list[Sequence], runs_of: RunsOf) -> Iterator[Path]:
        """Writes the runs of one clip's targets, and gives the files made."""

    def find(self, folder: Path, sequence: Sequence) -> list[Path]:
        """The files of a sequence's regions, or MissingResults."""

    def read(self, folder: Path, sequence: Sequence) -> Iterator[Run]: ...


def write_text(path: Path, text: str) -> Path:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
    return path


def format_values(values: Iterable[float], unknown: str) -> str:
    return "".join(f"{unknown}\n" if np.isnan(value) else f"{value:.8f}\n" for value in values)


def read_values(path: Path, length: int, column: int = 0) -> list[float]:
    """One number a frame. An empty line is a frame that has none, so lines are counted exactly."""
    lines = read_text(path).splitlines()
    if len(lines) < length or any(line.strip() for line in lines[length:]):
        raise InputError(f"{path} has {len(lines)} lines, but its run has {length} frames")
    rows = (parse_numbers(line, f"{path}, line {n}") for n, line in enumerate(lines[:length], 1))
    return [row[column] if column < len(row) else np.nan for row in rows]


def read_optional(path: Path, length: int, column: int = 0) -> list[float]:
    return read_values(path, length, column) if path.exists() else [np.nan] * length


def time_file(folder: Path, sequence: Sequence) -> Path:
    return folder / "times" / f"{sequence.name}_time.txt"


def check_length(path: Path, found: int, expected: int) -> None:
    if found != expected:
        raise InputError(f"{path} covers {found} frames, but there are {expected}")
