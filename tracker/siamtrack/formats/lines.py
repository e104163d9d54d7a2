"""The formats with one line for each frame and target, written as they come."""

import csv
import io
import json
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice, repeat
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.box_columns import BOX_COLUMNS, FRAME_COLUMNS, SHAPE_COLUMNS, box_column
from siamtrack.formats.boxes import parse_box, span_of
from siamtrack.formats.labels import (
    MALFORMED,
    NO_ID,
    Labels,
    LabelsError,
    checked_window,
    read_labels_text,
)
from siamtrack.formats.masks import encode_mask
from siamtrack.formats.rows import ABSENT, Clip, Row, Writer
from siamtrack.formats.table import BATCH_ROWS, Columns, Layout, read_columns, words_of
from siamtrack.formats.text import filled_lines
from siamtrack.stretches import runs_of
from siamtrack.tracking.result import Result

CSV_HEADER = ("frame", "time", "target", "x", "y", "w", "h", "score", "state")
_OTHER_COLUMNS = {name: name for name in ("score", "state", "doubtful", "mask")}
_OTHER_COLUMNS |= {"conf": "score", "confidence": "score", "id": "id"}
_Codes = dict[str, tuple[int, str]]  # by a text's plain form: its number and first spelling
_json_text = cache(json.dumps)


class CsvWriter(Writer):
    def __init__(self, file: TextIO, clip: Clip) -> None:
        self._file = file
        file.write(",".join(CSV_HEADER) + "\n")

    def write(self, row: Row) -> None:
        when = f"{row.index},{row.time:z.6f}"
        for subject, result in row.results.items():
            box = ",,," if result.lost else "{:z.3f},{:z.3f},{:z.3f},{:z.3f}".format(*result.box)
            score = "" if result is ABSENT else f"{result.score:.3f}"
            self._file.write(f"{when},{_csv_cell(subject.name)},{box},{score},{_state(result)}\n")


class JsonLinesWriter(Writer):
    """Fills in a template, which is quicker than `json.dumps`."""

    def __init__(self, file: TextIO, clip: Clip) -> None:
        self._file = file

    def write(self, row: Row) -> None:
        when = f'"frame": {row.index}, "time": {round(row.time, 6)}'
        for subject, result in row.results.items():
            x, y, w, h = ["null"] * 4 if result.lost else map(_rounded, result.box)
            score = "null" if result is ABSENT else _rounded(result.score)
            line = (
                f'{when}, "target": {_json_text(subject.name)}, '
                f'"x": {x}, "y": {y}, "w": {w}, "h": {h}, "score": {score}, '
                f'"state": "{_state(result)}", "label": {_json_text(subject.label)}, '
                f'"refound": {"true" if result.refound else "false"}, '
                f'"doubtful": {"true" if result.doubtful else "false"}'
            )
            if result.rotated_box is not None and not result.lost:
                corners = [list(map(_rounded, xy)) for xy in result.rotated_box]
                line += f', "rotated_box": {json.dumps(corners)}'
            if result.mask is not None and not result.lost:
                line += f', "mask": {json.dumps(encode_mask(result.mask))}'
            self._file.write(f"{{{line}}}\n")


@cache
def _csv_cell(text: str) -> str:
    csv.writer(cell := io.StringIO(), lineterminator="").writerow([spreadsheet_text(text)])
    return cell.getvalue()


def read_csv(path: Path, clip: Clip) -> Labels:
    text = read_labels_text(path)
    return _labels(read_columns(path, text, LAYOUT), clip, _without_apostrophe)


def read_json_lines(path: Path, clip: Clip) -> Labels:
    return _labels(_json_columns(path, read_labels_text(path)), clip, str)


def _json_columns(path: Path, text: str) -> Iterator[Columns]:
    rows = filled_lines(text)
    while batch := list(islice(rows, BATCH_ROWS)):
        lines, texts = zip(*batch, strict=True)
        try:  # one call for many lines takes half the time
            records = json.loads(f"[{','.join(texts)}]")
        except ValueError, RecursionError:
            records = []
        if len(records) != len(lines) or set(map(type, records)) != {dict}:
            records = [_json_object(text, f"{path}, line {line}") for line, text in batch]
        keys = {_column(key): key for key in sorted(set().union(*records))}
        headings = {column: key for column, key in keys.items() if column}
        cells = {name: list(map(dict.get, records, repeat(key))) for name, key in headings.items()}
        yield Columns(path, lines, dict(cells), headings, ",")


def _json_object(text: str, where: str) -> dict[str, Any]:
    try:
        return {**json.loads(text)}
    except TypeError, ValueError, RecursionError:
        raise InputError(f"{where}: not one whole JSON object") from None


def _labels(batches: Iterable[Columns], clip: Clip, plain: Callable[[str], str]) -> Labels:
    """`plain` undoes what writing did to a name."""
    names: _Codes = {}
    classes: _Codes = {}
    parts, masks, count, has_states = [], {}, 0, False
    for table in batches:
        boxes, frames = _boxes(table), _frames(table, clip)
        states, has_states = _lower_case(table, "state"), has_states or "state" in table.cells
        boxes[np.isin(states, ("lost", "absent"))] = np.nan
        seen, absent = ~np.isnan(boxes).all(1), states == "absent"
        if (short := seen & np.isnan(boxes).any(1) | (seen | absent) & np.isnan(frames)).any():
            raise table.fault(short.argmax(), "a part of the box, or its frame, is missing")
        scores = table.numbers("score") if "score" in table.cells else np.full(len(seen), np.nan)
        doubtful = np.isin(_lower_case(table, "doubtful"), ("true", "1", "yes"))
        codes = (
            _codes(table, "name" if "name" in table.cells else "id", names),
            _codes(table, "label", classes),
        )
        parts.append((frames, boxes, *codes, scores, doubtful, absent))
        for row, encoded in enumerate(table.cells.get("mask", ())):
            if isinstance(encoded, dict):
                try:
                    masks[count + row] = checked_window(encoded, clip)
                except MALFORMED:
                    raise table.fault(row, "the mask is not COCO's RLE") from None
        count += len(seen)
    if not parts:
        raise LabelsError("holds no box")
    frames, boxes, ids, kinds, scores, doubtful, absent = map(
        np.concatenate, zip(*parts, strict=True)
    )
    labels = Labels(frames, boxes, ids, kinds, scores, doubtful=doubtful, masks=masks)
    labels.names = {number: plain(name) for number, name in names.values()}
    labels.class_names = {number: plain(name) for number, name in classes.values()}
    if has_states:
        frames, ids = frames[absent], ids[absent]
        labels.absent = {number: runs_of(frames[ids == number]) for number in labels.names}
    return labels.chosen(np.flatnonzero(~np.isnan(boxes[:, 0])))


def _boxes(table: Columns) -> np.ndarray:
    if "box" in table.cells:
        boxes = np.full((len(table.lines), 4), np.nan)
        for row, cell in enumerate(table.cells["box"]):
            try:
                boxes[row] = parse_box(str(cell)) if cell else np.nan
            except InputError as error:
                raise table.fault(row, error) from None
        return boxes
    values = {column: table.numbers(column) for column in SHAPE_COLUMNS if column in table.cells}
    across, down = span_of(values, "x", "w"), span_of(values, "y", "h")
    if not (across and down):
        raise table.fault(0, "a box needs x,y,w,h, x1,y1,x2,y2 or cx,cy,w,h")
    return np.stack([across[0], down[0], across[1], down[1]], 1)


def _frames(table: Columns, clip: Clip) -> np.ndarray:
    for column, unit in zip(FRAME_COLUMNS, (None, 1, 0.001), strict=True):
        if column in table.cells:
            values = table.numbers(column)
            if unit:
                timed = np.flatnonzero((values >= 0) & np.isfinite(values))
                values[timed] = list(map(clip.source.index_at, values[timed] * unit))
            return values
    raise table.fault(0, "there is no column `frame` or `time`: for starting boxes, use --box")


def _codes(table: Columns, column: str, codes: _Codes) -> np.ndarray:
    """Numbers each text, adding new ones to `codes`."""
    if column not in table.cells:
        return np.full(len(table.lines), NO_ID)
    cells = table.cells[column]
    try:
        distinct = dict.fromkeys(cells)
    except TypeError:
        raise table.fault(0, f"{table.headings[column]} must be text, here and below") from None
    texts = {cell: "" if cell is None else str(cell).strip() for cell in distinct}
    # People type one name in several ways. A table with states is ours, and its case is meant.
    fold = str if "state" in table.cells else str.casefold
    known = {}
    for cell, text in texts.items():
        if text in ("", "-1", "-1.0"):
            known[cell] = NO_ID
        else:
            key = fold(unicodedata.normalize("NFKC", text))
            known[cell] = codes.setdefault(key, (len(codes), text))[0]
    return np.fromiter(map(known.get, cells), int, len(cells))


def _lower_case(table: Columns, column: str) -> np.ndarray:
    words: _Codes = {}
    codes = _codes(table, column, words)
    return np.array([*(word.lower() for word in words), ""])[codes]


@cache
def _column(heading: str) -> str | None:
    return _OTHER_COLUMNS.get(" ".join(words_of(heading))) or box_column(heading)


def _without_apostrophe(text: str) -> str:
    return text[1:] if spreadsheet_text(text[1:]) == text else text


LAYOUT = Layout((*BOX_COLUMNS, *_OTHER_COLUMNS), ("box", "x", "x0", "cx", "w"), _column)


def spreadsheet_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _state(result: Result) -> str:
    return "absent" if result is ABSENT else "lost" if result.lost else "tracked"


def _rounded(value: float) -> float:
    return round(float(value), 3)
