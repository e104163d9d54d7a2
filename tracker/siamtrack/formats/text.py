"""Text files and rows of numbers, as people and spreadsheets save them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from siamtrack.errors import InputError

MOST_BYTES = 2 << 30
PIECE = 1 << 16  # characters read at a time
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
_WRAPPING = str.maketrans({**dict.fromkeys("\"'()[]", " "), "\N{MINUS SIGN}": "-"})
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]|#+[,;\t])")  # not a spreadsheet's error, such as #REF!
_PADDING = ",;\t "
_EMPTY_CELLS = _PADDING + '"\x1a'


def read_text(path: Path, most_bytes: int = MOST_BYTES, what: str = "a text file") -> str:
    """Refuses a file that is too large to be `what`, or is not text, before reading it all."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            too_large = os.fstat(file.fileno()).st_size > most_bytes
            pieces: list[str] = []
            length = 0
            while not too_large and (piece := file.read(PIECE)):
                if "\0" in piece and not pieces:
                    raise UnicodeError
                pieces.append(piece)
                too_large = (length := length + len(piece)) > most_bytes  # a pipe has no size
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    if too_large:
        raise InputError(f"{path} is over {most_bytes >> 20:,} MB, too large for {what}")
    return "".join(pieces)


def lines_of(text: str) -> Iterator[str]:
    """With their endings, one at a time, so that a reader may stop early."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that holds something, with its number from 1. `#` starts a comment line."""
    for number, line in enumerate(map(str.strip, lines_of(text)), 1):
        if line.strip(_EMPTY_CELLS) and not (line[0] == "#" and _COMMENT.match(line)):
            yield number, line


def read_lines(path: Path) -> list[tuple[int, str]]:
    return list(filled_lines(read_text(path)))


def parse_numbers(text: str, where: str = "") -> list[float]:
    """Numbers between commas, tabs, spaces or semicolons. `where` starts the error's message.

    Between semicolons or tabs, a comma inside a number is a decimal comma.
    """
    fields = _fields(text)
    for field in fields:
        if not _NUMBER.fullmatch(field):
            fault = f"{field[:40]!r} is not a number" if field else "a value is missing"
            raise InputError(f"{where}: {fault}" if where else fault)
    return [float(field) for field in fields]


def read_rows(path: Path, columns: int | None = None) -> list[list[float]]:
    """Every row of numbers, below any title or header; `columns` is how many each must have."""
    return rows_of(path, read_text(path), columns)


def rows_of(
    path: Path, text: str, columns: int | None = None, most: int | None = None
) -> list[list[float]]:
    rows: list[list[float]] = []
    for number, line in filled_lines(text):
        if len(rows) == most:
            break
        if not rows and is_heading(line):
            continue
        where = f"{path}, line {number}"
        rows.append(parse_numbers(line, where))
        if columns is not None and len(rows[-1]) != columns:
            raise InputError(f"{where}: expected {columns} numbers, found {len(rows[-1])}")
    return rows


def check_thousands(path: Path, text: str) -> None:
    """Between semicolons or tabs, `1.212` beside `80,5` is a thousand, and so is the reverse."""
    cell = r'(?:^|(?<=[;\t]))[ "]*-?({})[ "]*(?=[;\t]|$)'
    for group, decimal in ((r"\.", ","), (",", r"\.")):
        grouped = re.search(cell.format(rf"[1-9]\d{{0,2}}{group}\d{{3}}"), text, re.MULTILINE)
        if grouped and re.search(cell.format(rf"\d+{decimal}\d+"), text, re.MULTILINE):
            line = text.count("\n", 0, grouped.start()) + 1
            raise InputError(f"{path}, line {line}: write {grouped[1]} with no thousands separator")


def is_heading(line: str) -> bool:
    """Whether a line is words. A row of numbers with a slip in it is not, so it gets reported."""
    numeric = [bool(_NUMBER.fullmatch(field)) for field in _fields(line)]
    return (
        not any(numeric[:1]) and 2 * sum(numeric) <= len(numeric) and bool(re.search(r"\D", line))
    )


def _fields(text: str) -> list[str]:
    text = text.translate(_WRAPPING).strip().rstrip(_PADDING)
    cells = [cell.strip() for cell in re.split(r"[;\t]+" if ";" not in text else ";", text)]
    if len(cells) > 2 and all(re.fullmatch(r"[^,\s]*(,\d+)?", cell) for cell in cells):
        return [cell.replace(",", ".") for cell in cells]
    return re.split(r"\s*[,;]\s*|\s+", text) if text else []
