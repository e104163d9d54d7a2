"""A generated clip with known truth: a ladybird circles a deck and passes under a leaf."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from siamtrack.geometry import Box
from siamtrack.media.demo import scenery
from siamtrack.media.writer import VideoWriter

FRAMES = 240
SIZE = (960, 540)
FPS = 30.0
QUICKEST_LAP = 90  # frames; a shorter clip shows only the start of the lap
LEAST_VISIBLE = 0.25  # below this share, the target counts as hidden
UNDER_LEAF = 0.6  # how far through the lap
RED, ORANGE = (28, 34, 214), (24, 150, 236)


def demo_clip(
    frames: int = FRAMES, size: tuple[int, int] = SIZE, seed: int = 0
) -> Iterator[tuple[np.ndarray, Box | None]]:
    """Each BGR frame with the red ladybird's box, or None while the leaf hides it.

    An orange ladybird, the lookalike, walks the other way. Long clips repeat the lap.
    """
    random = np.random.default_rng(seed)
    width, height = size
    unit = min(width / 16, height / 9) * 1.25  # a ladybird's length
    margin = math.ceil(unit / 3)  # room for the camera to sway
    ground = scenery.deck((width + 2 * margin, height + 2 * margin), unit, random)
    target = scenery.ladybird(unit, RED, scenery.SEVEN_SPOTS)
    lookalike = scenery.ladybird(unit * 0.92, ORANGE, scenery.FOUR_SPOTS)
    leaf = scenery.leaf(unit * 3.9, (52, 138, 70), random)
    leaf_place = _route(UNDER_LEAF, size)
    lap = min(max(frames, QUICKEST_LAP), FRAMES)
    for index in range(frames):
        phase = index / lap
        sway = np.rint(margin * np.sin(2 * np.pi * phase * np.array([1, 2]))).astype(int)
        left, top = margin - sway
        image = ground[top : top + height, left : left + width].copy()
        place, heading = _pose(0.12 - phase, size, reach=0.42)
        scenery.lay(image, lookalike, place + sway, heading + 180, unit / 14)
        place, heading = _pose(phase, size, reach=1.0)
        body = scenery.lay(image, target, place + sway, heading, unit / 14)
        cover = scenery.lay(image, leaf, leaf_place + sway, 38, unit / 6)
        visible = 1 - cover[body].mean() if body.any() else 1
        yield image, _body_box(place + sway, heading, unit) if visible >= LEAST_VISIBLE else None


def write_demo(path: Path, frames: int = FRAMES, size: tuple[int, int] = SIZE) -> Box:
    """Writes the clip, and returns the target's box on its first frame."""
    boxes = []
    with VideoWriter(path, size, FPS) as writer:
        for index, (image, box) in enumerate(demo_clip(frames, size)):
            writer.write(image, index / FPS)
            boxes.append(box)
    assert boxes[0] is not None
    return boxes[0]


def _route(phase: float, size: tuple[int, int], reach: float = 1.0) -> np.ndarray:
    angle = 2 * math.pi * phase
    x = -0.35 * math.cos(angle)
    y = -0.28 * math.sin(angle) + 0.04 * math.sin(3 * angle)
    return (0.5 + reach * np.array([x, y])) * size


def _pose(phase: float, size: tuple[int, int], reach: float) -> tuple[np.ndarray, float]:
    """The place, and the heading in degrees clockwise from the right."""
    place = _route(phase, size, reach)
    dx, dy = _route(phase + 0.02, size, reach) - _route(phase - 0.02, size, reach)
    return place, math.degrees(math.atan2(dy, dx))


def _body_box(place: np.ndarray, heading: float, length: float) -> Box:
    """Around the ellipse that the shell and head fill."""
    cos, sin = math.cos(math.radians(heading)), math.sin(math.radians(heading))
    width = length * scenery.BODY_WIDTH
    w, h = math.hypot(length * cos, width * sin), math.hypot(length * sin, width * cos)
    return Box(*(round(float(value), 2) for value in Box.around(place[0], place[1], w, h)))
