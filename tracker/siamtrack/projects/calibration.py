"""What turns a video's pixels and frames into lengths and times."""

import json
import math
from dataclasses import asdict, dataclass, fields
from typing import Any

import cv2
import numpy as np

from siamtrack.errors import InputError
from siamtrack.media.sources import MOST_FPS

Point = tuple[float, float]

METRES = {
    "m": 1.0,
    "cm": 0.01,
    "mm": 0.001,
    "\N{MICRO SIGN}m": 1e-6,
    "km": 1000.0,
    "in": 0.0254,
    "ft": 0.3048,
    "yd": 0.9144,
    "mi": 1609.344,
}
CAMERAS = AUTO, FIXED, MOVING = "auto", "fixed", "moving"
ANCHORS = CENTRE, BOTTOM = "centre", "bottom"
LEAST_WINDOW, MOST_WINDOW = 3, 301  # frames
LEAST_SIDE = 2.0  # pixels
LIMIT = 1e12  # on any number, so that no arithmetic overflows


@dataclass(frozen=True)
class Calibration:
    """With no `points`, measurements are in pixels."""

    points: tuple[Point, ...] = ()  # the ends of a line, or the corners of a rectangle on a plane
    lengths: tuple[float, ...] = ()  # metres: from the first point to the second, then across
    frame: int = 0  # that the points were drawn on
    origin: Point | None = None  # None is the bottom left of the rectangle, or of the picture
    origin_frame: int = 0
    tilt: float = 0.0  # degrees by which the axes are turned anticlockwise
    unit: str = "m"  # of the results
    capture_fps: float | None = None  # of slow-motion or time-lapse footage
    camera: str = AUTO
    anchor: str = CENTRE  # the point of a box that is measured
    window: int | None = None  # frames that each derivative is fitted to; None suits the rate
    keep_doubtful: bool = False

    def __post_init__(self) -> None:
        for name, choices in (("unit", METRES), ("camera", CAMERAS), ("anchor", ANCHORS)):
            if (choice := getattr(self, name)) not in choices:
                raise InputError(f"the {name} must be one of {', '.join(choices)}, not {choice!r}")
        if len(self.points) not in (0, 2, 4) or len(self.points) != 2 * len(self.lengths):
            raise InputError("a scale is two points and a length, or four points and two lengths")
        if not (np.abs([*np.ravel(self.points), *(self.origin or ()), self.tilt]) < LIMIT).all():
            raise InputError("the scale and the origin must be finite numbers")
        if not all(1 / LIMIT < length < LIMIT for length in self.lengths):
            raise InputError("a scale's length must be more than zero, and finite")
        if self.capture_fps is not None and not 0 < self.capture_fps <= MOST_FPS:
            raise InputError(
                f"the capture rate must be above 0 and at most {MOST_FPS}, not {self.capture_fps:g}"
            )
        if self.window is not None and not (
            LEAST_WINDOW <= self.window <= MOST_WINDOW and self.window % 2
        ):
            raise InputError(
                f"the window must be an odd number of frames from {LEAST_WINDOW} to "
                f"{MOST_WINDOW}, not {self.window}"
            )
        check_shape(self.points)

    @property
    def length_unit(self) -> str:
        return self.unit if self.points else "px"

    @property
    def frames(self) -> list[int]:
        """Those that something is drawn on, with the scale's first."""
        return [self.frame] * bool(self.points) + [self.origin_frame] * bool(self.origin)

    def to_plane(self, height: int) -> np.ndarray:
        """The homography from the pixels of `frame` to lengths, with x to the right and y up from
        the usual origin. `height` is the picture's.
        """
        lengths = [length / METRES[self.unit] for length in self.lengths]
        if len(self.points) < 4:
            scale = lengths[0] / math.dist(*self.points) if self.points else 1.0
            return np.array([[scale, 0, 0], [0, -scale, scale * height], [0, 0, 1]])
        order = _anticlockwise(self.points)
        corners = np.array(self.points)[order]
        first_is_level = set(order[:2]) in ({0, 1}, {2, 3})
        square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
        matrix = cv2.getPerspectiveTransform(corners.astype(np.float32), square)
        matrix *= np.sign(matrix[2] @ (*corners[0], 1))  # positive on this side of the horizon
        return np.diag([*lengths[:: 1 if first_is_level else -1], 1]) @ matrix

    def check_fits(self, length: int) -> None:
        """`length` is the video's."""
        for what, frame in (("scale", self.frame), ("origin", self.origin_frame)):
            if not 0 <= frame < length:
                raise InputError(f"the {what} is on frame {frame}, but the last is {length - 1}")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Calibration:
        """Any key may be left out."""
        values: dict[str, Any] = {}
        for key, value in record.items():
            if key not in _READERS:
                raise InputError(f"{key!r} is none of {', '.join(f.name for f in fields(cls))}")
            try:
                unset = value is None and getattr(cls, key) is None
                values[key] = None if unset else _READERS[key](value)
            except OverflowError, TypeError, ValueError:
                raise InputError(f"{key!r} cannot be {json.dumps(value)[:40]}") from None
        return cls(**values)


def check_shape(points: tuple[Point, ...]) -> None:
    if len(points) == 2 and math.dist(*points) < LEAST_SIDE:
        raise InputError("the ends of the scale's line are in the same place")
    if len(points) == 4:
        order = _anticlockwise(points)
        sides = np.diff(np.array(points)[[*order, order[0]]], axis=0) @ (1, -1j)
        turns = (sides.conj() * np.roll(sides, -1)).imag
        if (turns <= LEAST_SIDE * np.abs(sides)).any():
            raise InputError("no view of a rectangle has these four corners")
        if abs(order.index(0) - order.index(1)) == 2:
            raise InputError("give the rectangle's corners in order around it")


def _anticlockwise(corners: tuple[Point, ...]) -> list[int]:
    """Their order around the picture, from the start of the side that runs most to the right."""
    places = np.array(corners) @ (1, -1j)
    order = np.argsort(np.angle(places - places.mean()))
    sides = places[np.roll(order, -1)] - places[order]
    return np.roll(order, -np.abs(np.angle(sides)).argmin()).tolist()


def _exactly(kind: type) -> Any:
    def read(value: Any) -> Any:
        if kind(value) != value:
            raise ValueError
        return kind(value)

    return read


def _point(value: Any) -> Point:
    x, y = map(_exactly(float), value)
    return x, y


_READERS = {
    "points": lambda value: tuple(map(_point, value)),
    "lengths": lambda value: tuple(map(_exactly(float), value)),
    "origin": _point,
    "keep_doubtful": _exactly(bool),
    **dict.fromkeys(("frame", "origin_frame", "window"), _exactly(int)),
    **dict.fromkeys(("tilt", "capture_fps"), _exactly(float)),
    **dict.fromkeys(("unit", "camera", "anchor"), _exactly(str)),
}
