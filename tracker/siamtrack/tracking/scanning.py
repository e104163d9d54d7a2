"""Search a whole picture: tiles give proposals, and a close-up refines each one."""

import math

import numpy as np

from siamtrack.crops import TARGET, Window, step_for
from siamtrack.geometry import Box
from siamtrack.heads.attention import Attention, Memory
from siamtrack.heads.base import Peak
from siamtrack.runtime.base import Steps

DETECTOR = Attention()  # whichever head is tracking
CLOSE_UP = 128  # crop pixels
SAME_OBJECT = 0.25  # of two boxes' summed sizes, between their centres
TOUCHING = 0.5  # likewise


def tiles(width: int, height: int, box: Box, longest: int) -> list[Window]:
    """Windows at this target's scale that cover the picture and overlap by a target's side."""
    step = step_for(box.w, box.h)

    def spread(length: int) -> tuple[list[float], int]:
        span = length / step + 16
        count = max(1, math.ceil((span - TARGET) / (longest - TARGET)))
        side = max(CLOSE_UP, 32 * math.ceil(((span - TARGET) / count + TARGET) / 32))
        reach = max(0.0, span - side) / 2 * step if count > 1 else 0.0
        return (length / 2 + np.linspace(-reach, reach, count)).tolist(), side

    (xs, across), (ys, down) = spread(width), spread(height)
    return [Window(x, y, step, across, down) for y in ys for x in xs]


def same_place(a: Peak, b: Peak, reach: float = SAME_OBJECT) -> bool:
    return abs(a.cx - b.cx) < reach * (a.w + b.w) and abs(a.cy - b.cy) < reach * (a.h + b.h)


def refine(memory: Memory, frame: np.ndarray, proposal: Peak) -> Steps[Peak | None]:
    """The attention head's box and score for what lies at a proposal."""
    box = proposal.box
    response = yield from DETECTOR.search(memory, frame, Window.on(box, CLOSE_UP), box)
    return next((peak for peak in response.peaks if same_place(peak, proposal)), None)
