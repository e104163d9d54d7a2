"""The formats with one line for each frame and target, written as they come."""

import csv
import json
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from siamtrack.formats.labels import Labels
from siamtrack.formats.masks import encode_mask
from siamtrack.formats.rows import ABSENT, Clip, Row, Writer
from siamtrack.formats.text import lines_of, read_text
from siamtrack.tracking.result import Result

CSV_HEADER = ("frame", "time", "target", "x", "y", "w", "h", "score", "state")


class CsvWriter(Writer):
    def __init__(self, file: TextIO, clip: Clip) -> None:
        self._csv = csv.writer(file, lineterminator="\n")
        self._csv.writerow(CSV_HEADER)

    def write(self, row: Row) -> None:
        for subject, result in row.results.items():
            box = ("" if result.lost else f"{value:z.3f}" for value in result.box)
            score = "" if result is ABSENT else f"{result.score:.3f}"
            name = spreadsheet_text(subject.name)
            self._csv.writerow((row.index, f"{row.time:z.6f}", name, *box, score, _state(result)))


class JsonLinesWriter(Writer):
    def __init__(self, file: TextIO, clip: Clip) -> None:
        self._file = file

    def write(self, row: Row) -> None:
        for subject, result in row.results.items():
            box = [None if result.lost else _rounded(value) for value in result.box]
            score = None if result is ABSENT else _rounded(result.score)
            values = (row.index, round(row.time, 6), subject.name, *box, score, _state(result))
            record: dict[str, Any] = dict(zip(CSV_HEADER, values, strict=True))
            record |= {"label": subject.label, "refound": bool(result.refound)}
            record["doubtful"] = bool(result.doubtful)
            if result.rotated_box is not None and not result.lost:
                record["rotated_box"] = [list(map(_rounded, xy)) for xy in result.rotated_box]
            if result.mask is not None and not result.lost:
                record["mask"] = encode_mask(result.mask)
            self._file.write(json.dumps(record) + "\n")


def read_csv(path: Path, clip: Clip) -> Labels:
    rows = [row for row in csv.DictReader(lines_of(read_text(path))) if row["x"]]
    names, ids = np.unique([row["target"] for row in rows], return_inverse=True)
    boxes = np.array([[row[column] for column in "xywh"] for row in rows], float)
    return Labels(
        np.array([row["frame"] for row in rows], int), boxes, ids, dict(enumerate(names.tolist()))
    )


def spreadsheet_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _state(result: Result) -> str:
    return "absent" if result is ABSENT else "lost" if result.lost else "tracked"


def _rounded(value: float) -> float:
    return round(float(value), 3)
