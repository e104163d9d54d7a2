"""VOT's regions (codes, rectangles, polygons and masks) as lines of text and in binary files."""

import math
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.text import filled_lines, is_heading, parse_numbers, read_text
from siamtrack.geometry import Box

UNKNOWN, INITIALISED, FAILED = 0, 1, 2
MOST_MASK_PIXELS = 2**28
FARTHEST = 2**30  # no picture is this large, and pixel counts within it cannot overflow

_MASK_LINE = re.compile(r"[\"']?m(?=-?\d+\W+-?\d)", re.IGNORECASE)
# These would pass for further corners of a polygon, or for decimals.
_GROUPED_THOUSANDS = re.compile(
    r"""
    "-?\d+,\d{3}(\.\d+)?"                           # "1,152"
    | \d[\xa0\u202f]\d{3} | ;\d\ \d{3}              # 1 152
    | ^(?=.*[;\t])(?=.*\d,\d).*(?<!\d)\d\.\d{3}\b   # 1.152, beside decimal commas
    """,
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True, eq=False)
class Polygon:
    points: np.ndarray  # [n, 2]

    @property
    def box(self) -> Box:
        return Box.between(*self.points.min(0).tolist(), *self.points.max(0).tolist())


@dataclass(frozen=True, slots=True, eq=False)
class Mask:
    """Runs of clear and set pixels, clear first, row by row within a window of the picture."""

    x: int
    y: int
    w: int
    h: int
    runs: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray, x: int = 0, y: int = 0) -> Mask:
        """The set pixels of an array whose corner lies at (x, y), in the smallest window."""
        box = Box.of_mask(pixels) if pixels.size else None
        if box is None:
            return cls(0, 0, 0, 0, np.zeros(1, np.int32))
        left, top, right, bottom = map(int, box.corners)
        flat = pixels[top:bottom, left:right].ravel() != 0
        changes = np.flatnonzero(np.diff(flat, prepend=False))
        runs = np.diff(changes, prepend=0, append=len(flat)).astype(np.int32)
        return cls(x + left, y + top, right - left, bottom - top, runs)

    @property
    def box(self) -> Box:
        return Box(*map(float, (self.x, self.y, self.w, self.h)))

    def window(self) -> np.ndarray:
        flat = np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs)
        return np.pad(flat, (0, self.w * self.h - len(flat))).reshape(self.h, self.w)

    def clipped(self, size: tuple[int, int]) -> Mask:
        """The part inside a picture of this width and height."""
        left, top, right, bottom = map(int, self.box.clipped(*size).corners)
        if (right - left, bottom - top) == (self.w, self.h):
            return self
        rows = slice(max(top - self.y, 0), max(bottom - self.y, 0))
        columns = slice(max(left - self.x, 0), max(right - self.x, 0))
        return Mask.of(self.window()[rows, columns], left, top)

    def pixels(self, size: tuple[int, int]) -> np.ndarray:
        """On a picture of this width and height, which holds the window."""
        pixels = np.zeros(size[::-1], bool)
        pixels[self.y : self.y + self.h, self.x : self.x + self.w] = self.window()
        return pixels


Region = int | Box | Polygon | Mask


def bounding_box(region: Region) -> Box | None:
    """None for a code, and for a shape with no area."""
    if isinstance(region, int):
        return None
    box = region if isinstance(region, Box) else region.box
    return box if box.w > 0 and box.h > 0 else None


def format_region(region: Region) -> str:
    if isinstance(region, int):
        return str(region)
    if isinstance(region, Mask):
        window = [region.x, region.y, region.w, region.h]
        return "m" + ",".join(map(str, window + region.runs.tolist()))
    values = region.points.ravel() if isinstance(region, Polygon) else region
    return ",".join(f"{value:.4f}" for value in values)


def format_regions(regions: Iterable[Region]) -> str:
    return "".join(format_region(region) + "\n" for region in regions)


def parse_region(line: str, where: str = "a VOT region") -> Region:
    if start := _MASK_LINE.match(line):
        return checked_mask(parse_numbers(line[start.end() :], where), where)
    if _GROUPED_THOUSANDS.search(line):
        raise InputError(f"{where}: write numbers without a thousands separator")
    return _shape(parse_numbers(line, where), where)


def read_regions(path: Path) -> list[Region]:
    """One region a frame, from text or from the `.bin` files that the toolkit writes."""
    if path.suffix == ".bin":
        return _read_binary(path)
    return [parse_region(line, f"{path}, line {n}") for n, line in region_lines(read_text(path))]


def region_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines below any title or header."""
    return dropwhile(lambda n: not _MASK_LINE.match(n[1]) and is_heading(n[1]), filled_lines(text))


def _shape(values: list[float], where: str) -> Region:
    if len(values) not in (1, 4) and (len(values) < 6 or len(values) % 2):
        raise InputError(
            f"{where}: expected a box (4 numbers) or a polygon (6, 8, ...), found {len(values)}"
        )
    if any(map(math.isnan, values)):
        return UNKNOWN
    if max(map(abs, values)) > FARTHEST:
        raise InputError(f"{where}: {max(values, key=abs):g} is too large to be a coordinate")
    if len(values) == 1:
        if values[0] not in (UNKNOWN, INITIALISED, FAILED):
            raise InputError(f"{where}: a lone number must be code 0, 1 or 2, not {values[0]:g}")
        return int(values[0])
    return Box(*values) if len(values) == 4 else Polygon(np.reshape(values, (-1, 2)))


def checked_mask(values: list[float], where: str) -> Mask:
    """From x, y, width, height and the runs."""
    if len(values) < 4 or not all(abs(v) <= FARTHEST and v == int(v) for v in values):
        raise InputError(f"{where}: a mask is whole numbers: x, y, width, height, then its runs")
    x, y, w, h, *runs = map(int, values)
    if min(w, h) == 0:  # some writers give an empty window a run all the same
        runs = [0]
    if min(w, h, *runs) < 0 or sum(runs) > w * h:
        raise InputError(f"{where}: the mask's runs do not fit its {w}x{h} window")
    if max(w * h, w, h) > MOST_MASK_PIXELS:
        raise InputError(f"{where}: a mask may hold {MOST_MASK_PIXELS:,} pixels, not {w}x{h}")
    return Mask.of(Mask(x, y, w, h, np.array(runs, np.int32)).window(), x, y)


def _read_binary(path: Path) -> list[Region]:
    """Little-endian: a version and a count, then for each region its kind and its numbers."""
    try:
        with path.open("rb") as file:

            def take(layout: str) -> list:
                return list(struct.unpack("<" + layout, file.read(struct.calcsize("<" + layout))))

            def region(where: str) -> Region:
                [kind] = take("B")
                if kind == 0:
                    return _shape(take("I"), where)
                if kind == 1:
                    return _shape(take("4f"), where)
                if kind == 2:
                    return _shape(take(f"{2 * take('H')[0]}f"), where)
                if kind == 3:
                    return checked_mask(take("2h2H") + take(f"{take('H')[0]}H"), where)
                raise InputError(f"{where}: not a box, a polygon or a mask")

            version, count = take("hI")
            if version != 1:
                raise InputError(f"{path} is not a VOT result file of version 1")
            return [region(f"{path}, region {number + 1}") for number in range(count)]
    except struct.error:
        raise InputError(f"{path} is cut short") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
