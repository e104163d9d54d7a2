"""Lengths and scales, as people type them."""

import re

from siamtrack.errors import InputError
from siamtrack.formats.text import parse_numbers
from siamtrack.projects.calibration import METRES, Point

_SPELLINGS = {
    "m": "met(?:re|er)s?",
    "cm": "centimet(?:re|er)s?",
    "mm": "millimet(?:re|er)s?",
    "\N{MICRO SIGN}m": "[u\N{GREEK SMALL LETTER MU}]m|microns?|micromet(?:re|er)s?",
    "km": "kilomet(?:re|er)s?",
    "in": "inch(?:es)?|[\"\N{DOUBLE PRIME}\N{RIGHT DOUBLE QUOTATION MARK}]|''",
    "ft": "feet|foot|['\N{PRIME}\N{RIGHT SINGLE QUOTATION MARK}]",
    "yd": "yds|yards?",
    "mi": "miles?",
}
_PART = re.compile(r"\s*(\d+(?:[.,]\d+)?|\.\d+)\s*([^\d\s.,]+)\.?\s*")
_FIELD = r"([^\s,;]+)(?:\s*[,;]\s*|\s+)"
_BY = "[x*\N{MULTIPLICATION SIGN}]"
LONGEST = 200  # characters


def parse_unit(text: str) -> str:
    """The key of METRES."""
    for unit, others in _SPELLINGS.items():
        if re.fullmatch(f"{unit}|{others}", text.strip(), re.IGNORECASE):
            return unit
    raise InputError(f"{text[:40]!r} is not a unit of length: use {', '.join(METRES)}")


def parse_length(text: str) -> float:
    """Metres, from such as `1.5m`, `150 cm`, `1,5 m` or `5ft 11in`."""
    parts = _PART.findall(text[:LONGEST])
    if not parts or _PART.sub("", text[:LONGEST]):
        raise InputError(f"a length is a number and a unit, such as 1.5m, not {text[:40]!r}")
    return sum(parse_number(n, "a length") * METRES[parse_unit(unit)] for n, unit in parts)


def format_length(metres: float, unit: str) -> str:
    number = f"{metres / METRES[unit]:.6f}".rstrip("0").rstrip(".")
    return f"{number} {unit}"


def parse_number(text: str, what: str) -> float:
    """One number, which may have a decimal comma."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", number := text.strip()):
        readings = number.replace(",", ""), number.replace(",", ".")
        raise InputError("{} is unclear: write {} or {}".format(number, *readings))
    try:
        return float(number.replace(",", "."))
    except ValueError:
        raise InputError(f"{what} must be a number, not {text[:40]!r}") from None


def parse_point(text: str, what: str) -> Point:
    numbers = parse_numbers(text, what)
    if len(numbers) != 2:
        raise InputError(f"{what} is X,Y in pixels, not {text[:40]!r}")
    return numbers[0], numbers[1]


def parse_scale(text: str, corners: int) -> tuple[tuple[Point, ...], tuple[float, ...]]:
    """`X1,Y1,X2,Y2,1.5m` with two corners. With four, the end is such as `4m,2m` or `4x2m`."""
    shape = "X1,Y1,X2,Y2,LENGTH" if corners == 2 else "X1,Y1,X2,Y2,X3,Y3,X4,Y4,LENGTH,WIDTH"
    fault = InputError(f"expected {shape}, with a unit such as 1.5m, not {text[:LONGEST]!r}")
    if not (match := re.fullmatch(_FIELD * 2 * corners + "(.+)", text[:LONGEST].strip())):
        raise fault
    *numbers, rest = match.groups()
    sides = re.split(rf"{_BY}|(?<=[^\d\s])\s*[,;]", rest)
    # In `10,20,30,40,50,1m`, there may as well be a number too many as a decimal comma.
    if len(sides) != corners // 2 or (";" not in text and re.search(r"\d,\d", rest)):
        raise fault
    last, unit = parse_length(sides[-1]), _PART.findall(sides[-1])[0][1]
    firsts = [side + unit if side.strip()[-1:].isdigit() else side for side in sides[:-1]]
    values = parse_numbers(" ".join(numbers), "the scale")
    if len(values) != 2 * corners:
        raise fault
    points = tuple(zip(values[::2], values[1::2], strict=True))
    return points, (*(parse_length(side) for side in firsts), last)
