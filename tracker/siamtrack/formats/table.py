"""Tables with a header, as people and spreadsheets save them."""

import csv
import difflib
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.text import lines_of

DELIMITERS = ",;\t| "
HEADER_ROWS = 50  # the header lies within this many rows,
HEADER_CHARACTERS = 1 << 17  # and within this much of the file
BATCH_ROWS = 500  # more would outlive the garbage collector's cheapest pass
_TOO_MANY = "more cells than the header names: put quotes around text with {!r} in it"
_COMMENT = re.compile(r"#(\s|$)")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The columns that one kind of table may have."""

    columns: Collection[str]
    needed: Collection[str]  # a header names at least one of these
    column_of: Callable[[str], str | None]  # from a heading; raises if that is ambiguous


@dataclass(frozen=True)
class Record:
    """One row: its filled cells by column. `fault` says why it cannot be read, if it cannot."""

    where: str
    cells: dict[str, str]
    headings: dict[str, str]  # of the columns, as they were written
    unknown: list[str]  # the headings of its other filled cells
    delimiter: str
    fault: str | None = None

    def number(self, column: str) -> float:
        text, name = self.cells.get(column, ""), self.headings.get(column, column)
        if self.delimiter != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            readings = text.replace(",", ""), text.replace(",", ".")
            raise InputError("{} is {}: write {} or {}".format(name, text, *readings))
        # A mark before three digits groups thousands if a decimal mark comes later.
        plain = re.sub(r"(?<=\d)[.,\s](?=\d{3}[.,]\d+$)", "", text).replace(",", ".")
        try:
            return float(plain.replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise InputError(f"{name} must be one number, not {text!r}") from None

    def unused(self, used: Collection[str]) -> list[str]:
        """The headings of the filled cells that are in none of these columns."""
        return [self.headings[column] for column in self.cells if column not in used] + self.unknown


@dataclass(frozen=True)
class Columns:
    """Some rows, column by column. A cell is text, or a value from JSON."""

    path: Path
    lines: Sequence[int]
    cells: dict[str, Sequence[Any]]
    headings: dict[str, str]
    delimiter: str

    def numbers(self, column: str) -> np.ndarray:
        """NaN for an empty cell."""
        cells = self.cells[column]
        try:
            filled = [None if cell == "" else cell for cell in cells] if "" in cells else cells
            return np.fromiter(filled, float, len(cells))
        except TypeError, ValueError, OverflowError:
            return np.array([self._number(column, row) for row in range(len(cells))])

    def fault(self, row: int, text: object) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {text}")

    def _number(self, column: str, row: int) -> float:
        text = str(self.cells[column][row]).strip()
        if text in ("", "None", "NA", "N/A", "#N/A", "NULL", "null", "-"):
            return np.nan
        try:
            return Record("", {column: text}, self.headings, [], self.delimiter).number(column)
        except InputError as error:
            raise self.fault(row, error) from None


def words_of(heading: str) -> list[str]:
    """`xMin`, `X-min` and `x (min)` are all x and min."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold()
    return re.findall(r"[^\W_]+|%", spaced)


def without_remark(heading: str) -> str:
    return re.sub(r"[(\[].*", "", heading)


def describe_unused(headings: Collection[str]) -> str:
    listed = ", ".join(map(repr, list(headings)[:20]))
    return f"the column{'s' * (len(headings) > 1)} {listed}"


def read_table(path: Path, text: str, layout: Layout, most: int) -> list[Record] | None:
    """The first `most` rows below the header; None if `path`'s text has no header."""
    text = text.rstrip("\x1a")
    try:
        if (header := find_header(text, layout)) is None:
            return None
        above, delimiter, headings = header
        names = _columns(headings, layout, f"{path}, line {above}")
        repeated = [heading.casefold() for heading in headings]
        rows = (
            (line, cells)
            for line, cells in _rows(text, delimiter)
            if line > above
            and not _COMMENT.match(cells[0])
            and [cell.casefold() for cell in cells] != repeated
        )
        return [
            _record(f"{path}, line {line}", headings, names, cells, delimiter, number > 0)
            for number, (line, cells) in enumerate(islice(rows, most))
        ]
    except csv.Error as error:
        raise InputError(f"cannot read {path} as a table: {error}") from None


def read_columns(path: Path, text: str, layout: Layout) -> Iterator[Columns]:
    """As `read_table`, for a long table: some thousands of rows at a time."""
    text = text.rstrip("\x1a")
    try:
        if (header := find_header(text, layout)) is None:
            raise InputError(f"{path} has no header that names a box's columns, such as x,y,w,h")
        above, delimiter, headings = header
        names = _columns(headings, layout, f"{path}, line {above}")
        written = {name: heading for name, heading in zip(names, headings, strict=True) if name}
        reader = csv.reader(lines_of(text), delimiter=delimiter, skipinitialspace=True)
        rows = (
            (reader.line_num, cells)
            for cells in reader
            if reader.line_num > above and cells
            if cells[0].isdigit() or _is_data(cells, headings)
        )
        while batch := list(islice(rows, BATCH_ROWS)):
            lines, cells = zip(*batch, strict=True)
            for line, row in batch if max(map(len, cells)) > len(names) else ():
                if any(row[len(names) :]):
                    raise InputError(f"{path}, line {line}: {_TOO_MANY.format(delimiter)}")
            columns = chain(zip_longest(*cells, fillvalue=""), repeat(("",) * len(lines)))
            named = {name: column for name, column in zip(names, columns, strict=False) if name}
            yield Columns(path, lines, named, written, delimiter)
    except csv.Error as error:
        raise InputError(f"cannot read {path} as a table: {error}") from None


def _is_data(cells: list[str], headings: list[str]) -> bool:
    return any(map(str.strip, cells)) and cells != headings and not _COMMENT.match(cells[0])


def find_header(text: str, layout: Layout) -> tuple[int, str, list[str]] | None:
    """Its line, the delimiter and the headings."""
    text = text[:HEADER_CHARACTERS]

    def column(cell: str) -> str | None:
        try:
            return layout.column_of(cell) if len(cell) < 100 else None
        except InputError:  # reported if this row proves to be the header
            return layout.column_of(without_remark(cell))

    candidates = []
    for delimiter in DELIMITERS:
        for line, cells in islice(_rows(text, delimiter), HEADER_ROWS):
            # NumPy writes a header as a comment. Any other comment may be prose.
            if commented := bool(_COMMENT.match(cells[0])):
                first = cells[0][1:].strip()
                numbered = not first and delimiter != " "  # a column of row numbers, headed `#`
                cells = cells if numbered else [first] * bool(first) + cells[1:]
                commented = not numbered
            if delimiter == " " and re.search(r"[,;\t|]", "".join(cells)):
                continue
            names = list(map(column, cells))
            known = set(names) - {None}
            if known & set(layout.needed) and not (commented and (None in names or not names[1:])):
                prose = delimiter == " " or len(known) == 1  # a title may name columns by chance
                rank = not prose, len(known), not commented, -line
                candidates.append((rank, (line, delimiter, cells)))
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines_of(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if any(row) and any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _columns(headings: list[str], layout: Layout, where: str) -> list[str | None]:
    try:
        names = list(map(layout.column_of, headings))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    spare = [column for column in layout.columns if column not in names]
    for place, (heading, name) in enumerate(zip(headings, names, strict=True)):
        if name and name in names[:place]:
            raise InputError(
                f"{where}: {headings[names.index(name)]!r} and {heading!r} both give {name}"
            )
        typed = "_".join(words_of(heading))
        if name is None and (meant := difflib.get_close_matches(typed, spare, 1, 0.85)):
            raise InputError(f"{where}: unknown column {heading!r}: did you mean {meant[0]!r}?")
    return names


def _record(
    where: str,
    headings: list[str],
    names: list[str | None],
    cells: list[str],
    delimiter: str,
    follows_others: bool,
) -> Record:
    if "box" in names and delimiter == ",":  # a box typed without quotes spills over four cells
        at = names.index("box")
        spilt = cells[at : at + 4]
        if len(spilt) == 4 and all(re.fullmatch(r"[(\[]?-?[\d.]+[)\]]?", cell) for cell in spilt):
            cells = [*cells[:at], ",".join(spilt), *cells[at + 4 :]]
    filled = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}
    unknown = [
        heading or f"number {place}"
        for place, (heading, name, cell) in enumerate(zip(headings, names, cells, strict=False), 1)
        if cell and not name
    ]
    fault = None
    if any(cells[len(names) :]):
        fault = _TOO_MANY.format(delimiter)
    elif any("\n" in cell for cell in filled.values()):
        fault = "a cell runs over several lines: look for a quotation mark that is not closed"
    elif follows_others and _TOTAL.fullmatch(first := next(filter(None, cells))):
        fault = f"{first!r} looks like a row of totals: delete the row, or use another name"
    written = {name: heading for name, heading in zip(names, headings, strict=True) if name}
    return Record(where, filled, written, unknown, delimiter, fault)
