"""A target's mask from frame to frame, for the heads that make one."""

from typing import Any

import numpy as np

from siamtrack.geometry import Box, overlap
from siamtrack.heads.base import Head, Peak
from siamtrack.heads.segments import Segment
from siamtrack.runtime.base import Steps
from siamtrack.tracking.colours import histogram
from siamtrack.tracking.mask_result import MaskResult
from siamtrack.tracking.motion import Motion
from siamtrack.tracking.result import Result

MOST_CHANGE = 0.1  # of a mask's area, that it is expected to be out by if it is only moved
MOST_CARRIED = 5  # frames in a row
MOST_PROPAGATED = 6  # frames in a row
HINT_OFFSET = 45.0  # crop pixels from the prediction, within which a weak peak shows where to look
HINT_SCORE = 0.03  # a score, that such a peak must beat
LEAST_LIKENESS = 0.86  # of the colours in the new mask and in the last
LEAST_OVERLAP = 0.3  # of the new mask's box and the predicted one
MASK_SHARE = 0.7  # of a propagated box; the rest is the predicted one


class MaskTrack:
    def __init__(self, head: Head[Any], motion: Motion) -> None:
        self.head, self.motion = head, motion
        self.propagated = 0  # frames since the head last found the target
        self.segment: Segment | None = None
        self.colours: np.ndarray | None = None
        self.template: Any = None  # the head's, as last seen
        self.anchor = motion.box  # the last box that the loop gave, before the mask corrected it
        self.age = 0  # frames since the head made the mask
        self.change = 1.0  # of the mask's area in a frame, apart from its movement

    def start(self, template: Any, frame: np.ndarray, mask: np.ndarray | None) -> Steps[None]:
        self.segment = None if mask is None else Segment.given(mask, self.motion.box)
        yield from self.update(template, frame, refound=False)
        self.change = 1.0

    def carry(self, frame: np.ndarray) -> Steps[None]:
        """On a frame without a search, moves the mask with the box while its shape holds."""
        if self.segment is None:
            return
        matched, (x, y, w, h) = self.motion.box, self.segment.tracked
        (new_x, new_y), (old_x, old_y) = matched.centre, self.anchor.centre
        self.motion.correct(Box(x + new_x - old_x, y + new_y - old_y, w, h))
        if self.change * (self.age + 1) < MOST_CHANGE and self.age < MOST_CARRIED:
            self.segment, self.age = self.segment.moved_to(self.motion.box), self.age + 1
        else:
            yield from self.update(self.template, frame, refound=False)
        self.anchor = matched

    def result(self, frame: np.ndarray, score: float, refound: bool) -> Result:
        box = self.motion.box
        if self.segment is None:
            return Result(box, score, False, refound)
        return MaskResult.of(box, score, refound, self.segment, frame.shape)

    def update(self, template: Any, frame: np.ndarray, refound: bool) -> Steps[None]:
        """The mask of the target where it now is, which may correct its box."""
        self.template, self.anchor = template, self.motion.box
        last = self.segment.emptied() if self.segment and refound else self.segment
        self.segment = yield from self.head.segment(template, frame, self.anchor, last)
        if self.segment is None:
            return
        if last:
            self.change = (1 - self.segment.overlap(last.moved_to(self.anchor))) / (self.age + 1)
        self.motion.correct(self.segment.tracked)
        self.colours, self.age = _colours_inside(frame, self.segment), 0

    def propagate(self, template: Any, frame: np.ndarray, hint: Peak | None) -> Steps[Peak | None]:
        """The target, if the head misses its new pose but its mask holds the same colours."""
        motion, last = self.motion, self.segment
        if not (last and last.whole) or self.colours is None or self.propagated >= MOST_PROPAGATED:
            return None
        centre = motion.predicted
        if hint and hint.score > HINT_SCORE and motion.offset(hint) < HINT_OFFSET:
            centre = hint.cx, hint.cy
        box = Box.around(*centre, motion.w, motion.h)
        found = yield from self.head.segment(template, frame, box, last)
        if not (found and (own := found.box) and overlap(own, box) > LEAST_OVERLAP):
            return None
        if self.colours.dot(_colours_inside(frame, found)) < LEAST_LIKENESS:
            return None
        self.segment, self.propagated = found, self.propagated + 1
        return Peak.on(box.towards(own, MASK_SHARE))


def _colours_inside(frame: np.ndarray, segment: Segment) -> np.ndarray:
    return histogram(frame, Peak.on(segment.box or segment.tracked), within=segment)
