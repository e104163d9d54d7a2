"""A target's mask from frame to frame, for the heads that make one."""

from typing import Any

import numpy as np

from siamtrack.geometry import Box, overlap
from siamtrack.heads.base import Head, Peak
from siamtrack.heads.segments import Segment
from siamtrack.runtime.base import Steps
from siamtrack.tracking.colours import palette
from siamtrack.tracking.motion import Motion

MOST_CARRIED = 6  # frames in a row
NEAR, FAINTEST = 45.0, 0.03  # crop pixels and a score, for a peak to show where to look
LEAST_LIKENESS, LEAST_OVERLAP = 0.86, 0.3
MASK_SHARE = 0.7  # of a carried box


class Outline:
    def __init__(self, head: Head[Any], motion: Motion) -> None:
        self.head, self.motion, self.carried = head, motion, 0
        self.segment: Segment | None = None
        self.palette: np.ndarray | None = None

    def trace(self, template: Any, frame: np.ndarray, refound: bool) -> Steps[Segment | None]:
        """The mask of the target where it now is, which may correct its box."""
        last = self.segment.emptied() if self.segment and refound else self.segment
        self.segment = yield from self.head.segment(template, frame, self.motion.box, last)
        if self.segment:
            self.motion.correct(self.segment.tracked)
            self.palette = _palette_inside(frame, self.segment)
        return self.segment

    def carry(self, template: Any, frame: np.ndarray, faint: Peak | None) -> Steps[Peak | None]:
        """The target, if its pose outran the exemplars but its mask holds the same colours."""
        motion, last = self.motion, self.segment
        if not (last and last.whole) or self.palette is None or self.carried >= MOST_CARRIED:
            return None
        centre = motion.expected
        if faint and faint.score > FAINTEST and motion.surprise(faint) < NEAR:
            centre = faint.cx, faint.cy
        box = Box.around(*centre, motion.w, motion.h)
        found = yield from self.head.segment(template, frame, box, last)
        if not (found and (own := found.box) and overlap(own, box) > LEAST_OVERLAP):
            return None
        if self.palette.dot(_palette_inside(frame, found)) < LEAST_LIKENESS:
            return None
        self.segment, self.carried = found, self.carried + 1
        return Peak.on(box.towards(own, MASK_SHARE))


def _palette_inside(frame: np.ndarray, segment: Segment) -> np.ndarray:
    return palette(frame, Peak.on(segment.box or segment.tracked), within=segment)
