"""Starting boxes, as users give them: typed, in a file, or as a mask."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.moments import Moment, parse_moment_cell
from siamtrack.formats.table import Record, read_table
from siamtrack.formats.text import parse_numbers, read_rows
from siamtrack.geometry import Box
from siamtrack.media.images import read_mask

_SIDES, _CORNERS = ("x", "y", "w", "h"), ("x", "y", "x2", "y2")
BOX_COLUMNS = ("box", *_SIDES, "x2", "y2", "name", "label", "frame")
BOX_ALIASES = {
    **dict.fromkeys(("left", "x1", "xmin", "x_min", "xtl"), "x"),
    **dict.fromkeys(("top", "y1", "ymin", "y_min", "ytl"), "y"),
    **dict.fromkeys(("right", "xmax", "x_max", "xbr"), "x2"),
    **dict.fromkeys(("bottom", "ymax", "y_max", "ybr"), "y2"),
    **{"width": "w", "height": "h", "bbox": "box", "target": "name", "class": "label"},
}
MOST_MASK_OBJECTS = 32  # more values than this are the soft edge of one object


class Start(NamedTuple):
    """Starts that share a name are keyframes of one target."""

    box: Box
    name: str | None = None
    label: str | None = None
    at: Moment | None = None


def parse_box(text: str) -> Box:
    numbers = parse_numbers(text, f"the box {text!r}")
    if len(numbers) != 4:
        raise InputError(f"the box {text!r} has {len(numbers)} numbers, not four: X,Y,W,H")
    return Box(*numbers)


def names_file(text: str, folder: Path = Path()) -> bool:
    """Whether what was given for a box is a file's name."""
    return os.path.isfile(folder / text) or bool(re.search(r"\.[a-z]\w{1,4}$", text, re.I))  # noqa: PTH113


def read_starts(path: Path) -> list[Start]:
    """A table with a header, or plain rows of X Y W H."""
    starts = []
    records = read_table(path, BOX_COLUMNS, ("box", "x", "w"), BOX_ALIASES)
    for record in records or []:
        try:
            starts.append(start_of(record))
        except InputError as error:
            raise InputError(f"{record.where}: {error}") from None
    if records is None:
        starts = [Start(Box(*row)) for row in read_rows(path, 4)]
    if not starts:
        raise InputError(f"{path} holds no box")
    return starts


def start_of(record: Record) -> Start:
    cells = record.cells
    if record.fault:
        raise InputError(record.fault)
    if "box" in cells:
        box = parse_box(cells["box"])
    elif "x2" in cells and "w" not in cells:
        box = Box.between(*map(record.number, _CORNERS))
    else:
        box = Box(*map(record.number, _SIDES))
    at = parse_moment_cell(cells["frame"]) if "frame" in cells else None
    return Start(box, cells.get("name"), cells.get("label"), at)


def mask_starts(path: Path, size: tuple[int, int]) -> list[Start]:
    """A box for each object in a mask of this size."""
    mask = read_mask(path)
    if mask.shape[::-1] != size:
        sizes = (*mask.shape[::-1], *size)
        raise InputError("the mask {} is {}x{}, but the frames are {}x{}".format(path, *sizes))
    objects = [Box.of_mask(pixels) for pixels in _objects(mask)]
    if not any(objects):
        raise InputError(f"the mask {path} is empty")
    return [Start(box) for box in objects if box]


def _objects(mask: np.ndarray) -> list[np.ndarray]:
    values = np.unique(mask[mask > 0]).tolist()
    if len(values) > MOST_MASK_OBJECTS:
        return [mask > values[-1] / 2]
    # A value found only in thin lines is a soft edge, or the void that DAVIS draws around objects.
    centre = mask[1:-1, 1:-1]
    around = (mask[:-2, 1:-1], mask[2:, 1:-1], mask[1:-1, :-2], mask[1:-1, 2:])
    solid = np.unique(
        centre[(centre > 0) & np.all([centre == side for side in around], 0)]
    ).tolist()
    if solid[:1] == [1] and solid[-1] == 255:
        solid.pop()
    return [mask == value for value in solid] or [mask > 0]
