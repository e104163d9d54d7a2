"""One target through one clip, with its ground truth."""

from collections import abc
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from siamtrack.errors import InputError
from siamtrack.evaluation.footage import Footage, InMemory
from siamtrack.formats.vot import UNKNOWN, Mask, Polygon, Region, bounding_box
from siamtrack.geometry import Box

Layout = Literal["video", "vot", "otb", "got10k", "lasot", "uav123", "davis"]
RECTANGLES_ONLY = ("otb", "got10k", "lasot", "uav123")
NO_BOX = (np.nan,) * 4


@dataclass(frozen=True, eq=False)
class Sequence:
    name: str
    footage: Footage
    layout: Layout
    rows: np.ndarray  # [n, 4] as annotated, 0-based: toolkits score even the rows of no size
    absent: np.ndarray  # [n], by the dataset's own rule
    shapes: tuple[Region, ...] | None = None  # where the truth is more than rectangles
    clip: str = ""  # the name that the targets of one clip share
    label: int = 1  # the target's index in the clip's mask images
    anchors: np.ndarray | None = None  # [n], positive to run forward from there, negative backward
    ignored: tuple[Region, ...] | None = None  # by frame, pixels that count for no overlap
    withheld: bool = False  # a test set, which gives only the first frame's truth

    @classmethod
    def from_frames(
        cls,
        name: str,
        frames: abc.Sequence[np.ndarray],
        boxes: Iterable[ArrayLike | None] | np.ndarray,
    ) -> Sequence:
        """`frames` needs only a length and indexing; a box is None or NaN where absent."""
        rows = np.array([NO_BOX if box is None else box for box in boxes], float)
        if rows.shape != (len(frames), 4):
            raise InputError(f"{name}: {len(frames)} frames need as many boxes of four numbers")
        return cls.from_regions(name, InMemory(frames), "video", regions_of(rows), name)

    @classmethod
    def from_regions(
        cls,
        name: str,
        footage: Footage,
        layout: Layout,
        regions: list[Region],
        origin: object,
        *,
        hidden: np.ndarray | None = None,
        **details: Any,
    ) -> Sequence:
        """Checks the truth against the footage; `origin` names the truth in messages."""
        withheld = len(regions) == 1 < len(footage)
        if withheld:
            regions = regions + [UNKNOWN] * (len(footage) - 1)
        if len(regions) != len(footage):
            raise InputError(f"{origin} covers {len(regions)} frames, but there are {len(footage)}")
        _check_shapes(regions, layout, origin)
        rows = rows_of(regions)
        absent = np.isnan(rows[:, 0])
        if layout not in RECTANGLES_ONLY:
            absent |= (rows[:, 2:] <= 0).any(1)
        if hidden is not None:
            absent |= hidden
        shaped = layout == "vot" or any(isinstance(r, Polygon | Mask) for r in regions)
        shapes = tuple(regions) if shaped else None
        details.setdefault("clip", name)
        sequence = cls(name, footage, layout, rows, absent, shapes, withheld=withheld, **details)
        if not sequence.in_view.any():
            raise InputError(f"{origin} puts the target inside no frame")
        return sequence

    def __len__(self) -> int:
        return len(self.rows)

    def frames(self, start: int = 0, step: int = 1) -> Iterator[np.ndarray]:
        """BGR images in order; a `step` of -1 goes backward from `start`."""
        return self.footage.read(start, step)

    @cached_property
    def visible(self) -> np.ndarray:
        return ~self.absent & (self.rows[:, 2:] > 0).all(1)

    @cached_property
    def in_view(self) -> np.ndarray:
        """Where a tracker can start: some datasets go on marking a target outside the picture."""
        corner, size = self.rows[:, :2], self.rows[:, 2:]
        return self.visible & ((corner < self.footage.size) & (corner + size > 0)).all(1)

    @cached_property
    def boxes(self) -> np.ndarray:
        """[n, 4], 0-based, with NaN rows where the target is absent."""
        return np.where(self.visible[:, None], self.rows, np.nan)

    @property
    def first(self) -> int:
        """The first frame that shows the target."""
        return int(self.in_view.argmax())

    def box(self, frame: int) -> Box:
        return Box(*self.boxes[frame].tolist())

    def region(self, frame: int) -> Region:
        if self.shapes is not None:
            return self.shapes[frame]
        return self.box(frame) if self.visible[frame] else UNKNOWN


def _check_shapes(regions: list[Region], layout: Layout, origin: object) -> None:
    """A box with extra columns, such as a frame number and a flag, must not pass for a polygon."""
    for frame, region in enumerate(regions):
        if isinstance(region, Polygon) and layout != "vot":
            count = region.points.size
            if count < 8 or layout in RECTANGLES_ONLY:
                raise InputError(f"{origin}: frame {frame} has {count} numbers, not x,y,w,h")


def rows_of(regions: Iterable[Region]) -> np.ndarray:
    """Rectangles as they are, other shapes as their bounding boxes, and NaN for codes."""
    rows = [r if isinstance(r, Box) else bounding_box(r) or NO_BOX for r in regions]
    return np.array(rows, float).reshape(-1, 4)


def regions_of(rows: np.ndarray) -> list[Region]:
    known = np.isfinite(rows).all(1)
    return [Box(*row) if ok else UNKNOWN for row, ok in zip(rows.tolist(), known, strict=True)]


def shifted(regions: Iterable[Region], by: int) -> list[Region]:
    """Converts rectangles between 0-based and 1-based; VOT's other shapes are always 0-based."""
    return [Box(r.x + by, r.y + by, r.w, r.h) if isinstance(r, Box) else r for r in regions]
