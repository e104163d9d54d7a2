"""Tables with a header, as people and spreadsheets save them."""

import csv
import difflib
import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from siamtrack.errors import InputError
from siamtrack.formats.text import read_text

DELIMITERS = ",;\t| "
HEADER_WITHIN = 50  # rows


@dataclass(frozen=True)
class Record:
    """One row: its filled cells by column. `fault` says why it cannot be read, if it cannot."""

    where: str
    cells: dict[str, str]
    delimiter: str
    fault: str | None = None

    def number(self, column: str) -> float:
        text = self.cells.get(column, "")
        if self.delimiter != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            readings = text.replace(",", ""), text.replace(",", ".")
            raise InputError("{} is {}: write {} or {}".format(column, text, *readings))
        # A mark before three digits groups thousands if a decimal mark comes later.
        plain = re.sub(r"(?<=\d)[.,\s](?=\d{3}[.,]\d+$)", "", text).replace(",", ".")
        try:
            return float(plain)
        except ValueError:
            raise InputError(f"{column} must be one number, not {text!r}") from None


def read_table(
    path: Path, columns: Collection[str], needed: Collection[str], aliases: Mapping[str, str]
) -> list[Record] | None:
    """The rows below the first one that names a `needed` column; None if no row does.

    Other columns are ignored, unless they look like a slip in the name of one of `columns`.
    """
    text = read_text(path).rstrip("\x1a")
    candidates = []
    try:
        for delimiter in DELIMITERS:
            for _, (line, cells) in zip(range(HEADER_WITHIN), _rows(text, delimiter), strict=False):
                names = [_column(cell, aliases) for cell in cells]
                if set(names) & set(needed):
                    candidates.append((len(set(names) & set(columns)), -line, delimiter, names))
        if not candidates:
            return None
        _, above, delimiter, names = max(candidates, key=lambda candidate: candidate[:2])
        _check_header(names, columns, f"{path}, line {-above}")
        rows = [
            (line, cells)
            for line, cells in _rows(text, delimiter)
            if line > -above and [_column(cell, aliases) for cell in cells] != names
        ]
        records = [_record(f"{path}, line {n}", names, row, columns, delimiter) for n, row in rows]
        return records[:-1] if rows and _is_total(rows[-1][1][0], records) else records
    except csv.Error as error:
        raise InputError(f"cannot read {path} as a table: {error}") from None


def _is_total(heading: str, records: list[Record]) -> bool:
    """Whether the last row is a spreadsheet's sums. A target may be called Total too."""
    *items, last = records
    if not items or not re.fullmatch(r"(grand )?totals?:?|sum:?", heading, re.I):
        return False
    sums = [column for column, cell in last.cells.items() if cell != heading]
    try:
        return all(
            abs(last.number(c) - sum(item.number(c) for item in items if c in item.cells)) < 0.51
            for c in sums
        )
    except InputError:
        return False


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells) and not re.match(r"#(\s|$)", cells[0]):
            yield reader.line_num, cells


def _column(cell: str, aliases: Mapping[str, str]) -> str:
    name = re.sub(r"[\W_]+", "_", re.sub(r"\(.*\)", "", cell.casefold())).strip("_")
    return aliases.get(name, name)


def _check_header(names: list[str], columns: Collection[str], where: str) -> None:
    for name in names:
        if name in columns and names.count(name) > 1:
            raise InputError(f"{where}: two columns are named {name!r}")
        unused = [column for column in columns if column not in names]
        if name not in columns and (meant := difflib.get_close_matches(name, unused, 1, 0.8)):
            raise InputError(f"{where}: unknown column {name!r}: did you mean {meant[0]!r}?")


def _record(
    where: str, names: list[str], cells: list[str], columns: Collection[str], delimiter: str
) -> Record:
    if "box" in names and delimiter == ",":  # a box typed without quotes spills over four cells
        at = names.index("box")
        spilt = cells[at : at + 4]
        if len(spilt) == 4 and all(re.fullmatch(r"[(\[]?-?[\d.]+[)\]]?", cell) for cell in spilt):
            cells = [*cells[:at], ",".join(spilt), *cells[at + 4 :]]
    filled = {n: cell for n, cell in zip(names, cells, strict=False) if cell and n in columns}
    fault = None
    if any(cells[len(names) :]):
        fault = f"more cells than the header names: put quotes around text with {delimiter!r} in it"
    elif any("\n" in cell for cell in filled.values()):
        fault = "a cell runs over several lines: look for a quotation mark that is not closed"
    return Record(where, filled, delimiter, fault)
