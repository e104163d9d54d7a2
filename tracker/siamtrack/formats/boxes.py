"""Starting boxes, as users give them: typed, or in a file."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.box_columns import BOX_COLUMNS, END_COLUMNS, FRAME_COLUMNS, box_column
from siamtrack.formats.moments import Moment, parse_moment
from siamtrack.formats.table import Layout, Record, describe_unused, read_table
from siamtrack.formats.text import (
    check_thousands,
    filled_lines,
    is_heading,
    parse_numbers,
    read_text,
    rows_of,
)
from siamtrack.geometry import Box, overlap

MOST_BOXES = 1000
MOST_BYTES = 8 << 20
LEAST_TRACK_ROWS = 5
TRACK_OVERLAP = 0.3  # IoU that a track's box usually has with the next
AGREEING = 1.01  # pixels by which two columns' accounts of one edge may differ


class Start(NamedTuple):
    """Starts that share a name are keyframes of one target."""

    box: Box
    name: str | None = None
    label: str | None = None
    at: Moment | None = None


class BoxFile(NamedTuple):
    starts: list[Start]  # one more than MOST_BOXES if there are too many
    unused: list[str]  # the headings of filled columns that had no effect


def parse_box(text: str) -> Box:
    numbers = parse_numbers(text, f"the box {text!r}")
    if len(numbers) != 4:
        raise InputError(f"the box {text!r} has {len(numbers)} numbers, not four: X,Y,W,H")
    return Box(*numbers)


def names_file(text: str, folder: Path = Path()) -> bool:
    """Whether what was given for a box is a file's name."""
    return os.path.isfile(folder / text) or bool(re.search(r"\.[a-z]\w{1,4}$", text, re.I))  # noqa: PTH113


def read_box_file(path: Path) -> BoxFile:
    """A table with a header, or plain rows of X Y W H."""
    text = read_text(path, MOST_BYTES, f"a file of at most {MOST_BOXES:,} boxes")
    check_thousands(path, text)
    records = read_table(path, text, _LAYOUT, MOST_BOXES + 1)
    starts, unused = [], []
    for record in records or []:
        try:
            start, used = start_of(record)
        except InputError as error:
            raise InputError(f"{record.where}: {error}") from None
        starts.append(start)
        unused += record.unused(used)
    if records is None:
        _check_plain(path, text)
        starts = [Start(Box(*row)) for row in rows_of(path, text, 4, MOST_BOXES + 1)]
    if not starts:
        raise InputError(f"{path} holds no box")
    return BoxFile(starts, list(dict.fromkeys(unused)))


def looks_like_one_track(starts: Sequence[Start], length: int | None) -> bool:
    """Whether nameless boxes follow one another as a track's do, in a video of this length."""
    if len(starts) < LEAST_TRACK_ROWS or any(start.name for start in starts):
        return False
    boxes = np.nan_to_num(np.array([start.box for start in starts]), posinf=0, neginf=0)
    seen = boxes[(boxes[:, 2:] > 0).all(1)]
    overlapping = 2 * np.sum(overlap(seen[1:], seen[:-1]) > TRACK_OVERLAP) >= len(seen) > 1
    frames = [start.at.frame for start in starts if start.at and start.at.seconds is None]
    consecutive = len(frames) == len(starts) and (np.diff(frames) == 1).all()
    return bool(overlapping or consecutive or len(starts) == length)


def start_of(record: Record) -> tuple[Start, set[str]]:
    """A row's start, and the columns that gave it."""
    if record.fault:
        raise InputError(record.fault)
    box, used = box_of(record)
    when, column = moment_of(record, FRAME_COLUMNS)
    at = None if when is None else parse_moment(when)
    start = Start(box, record.cells.get("name"), record.cells.get("label"), at)
    return start, used | {"name", "label", column}


def box_of(record: Record) -> tuple[Box, set[str]]:
    """Corners come before a size, which is then often the image's."""
    cells = record.cells
    if "box" in cells:
        if cells.keys() & {"x", "x0", "cx"} and cells.keys() & {"w", "x2"}:
            raise InputError(f"both {record.headings['box']!r} and other columns give a box")
        return parse_box(cells["box"]), {"box"}
    (x, w, across), (y, h, down) = _span(record, "x", "w"), _span(record, "y", "h")
    return Box(x, y, w, h), across | down


def moment_of(record: Record, columns: Sequence[str]) -> tuple[str | None, str]:
    """From the first of a moment's columns that is filled: the text as one would type it."""
    for column, seconds in zip(columns, (None, 1, 0.001), strict=True):
        if text := record.cells.get(column):
            if seconds is None:  # a spreadsheet may save frame 250 as `250.0`
                return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", text), column
            if re.fullmatch(r"[\d.,]+(e[+-]?\d+)?", text, re.IGNORECASE):
                text = f"{record.number(column) * seconds:.6f}s"
            return text, column
    return None, columns[0]


def span_of(values: Mapping[str, Any], axis: str, size: str) -> tuple[Any, Any, set[str]] | None:
    """Where a box starts on one axis, its length, and the columns that agree on those.

    `values` has a number, or an array of them, for each of `span_columns` that is filled.
    """
    shares = span_columns(values, axis, size)
    low, high, centre, _ = shares
    for pair in ((low, high), (low, size), (centre, size), (high, size)):
        if values.keys() >= set(pair):
            (a, b), (c, d) = (shares[column] for column in pair)
            first, second = (values[column] for column in pair)
            start, length = (d * first - b * second) / (a * d - b * c), second
            if pair == (low, high):
                start, length = np.minimum(first, second), abs(second - first)
            agreeing = {
                column
                for column, (p, q) in shares.items()
                if column in values
                and np.all(abs(p * start + q * length - values[column]) < AGREEING)
            }
            return start, length, agreeing | set(pair)
    return None


def span_columns(filled: Collection[str], axis: str, size: str) -> dict[str, tuple[float, float]]:
    """Each column is a sum of the start and the length, in these shares."""
    low, high = axis, f"{axis}2"
    if f"{axis}0" in filled:  # x0 to x1, where x1 is otherwise the left edge
        low, high = f"{axis}0", axis if axis in filled else high
    return {low: (1, 0), high: (1, 1), f"c{axis}": (1, 0.5), size: (0, 1)}


def _span(record: Record, axis: str, size: str) -> tuple[float, float, set[str]]:
    shares = span_columns(record.cells, axis, size)
    values = {column: record.number(column) for column in shares if column in record.cells}
    if span := span_of(values, axis, size):
        return float(span[0]), span[1], span[2]
    if empty := [record.headings[c] for c in shares if c in record.headings and c not in values]:
        raise InputError(f"{empty[0]} is empty")
    unknown = f"; {describe_unused(record.unknown)} may be misnamed" if record.unknown else ""
    raise InputError(
        f"a box needs {axis} and {size}, {axis}1 and {axis}2, or c{axis} and {size}{unknown}"
    )


def _check_plain(path: Path, text: str) -> None:
    """Four headings that we do not know are no title: they say what the numbers are."""
    above = None
    for number, line in filled_lines(text):
        if not is_heading(line):
            break
        above = number, [cell.strip(" \"'") for cell in re.split(r"[,;\t|]", line)]
    if above and len(headings := list(filter(None, above[1]))) == 4:
        raise InputError(
            f"{path}, line {above[0]}: cannot tell what {describe_unused(headings)} hold: "
            "name them x,y,w,h, x1,y1,x2,y2 or cx,cy,w,h"
        )


def _column(heading: str) -> str | None:
    return None if (column := box_column(heading)) in END_COLUMNS else column


_LAYOUT = Layout(BOX_COLUMNS, ("box", "x", "x0", "cx", "w"), _column)
