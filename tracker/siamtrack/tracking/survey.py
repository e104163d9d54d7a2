"""An occasional wide search around the target, to learn its lookalikes before they matter."""

from typing import Any

import numpy as np

from siamtrack.heads.base import Head, Peak
from siamtrack.runtime.base import Steps
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.continuity import Continuity
from siamtrack.tracking.motion import Motion

FIRST_GAP = 25  # tracked frames between surveys; it trebles after each
LONGEST_GAP = 400  # tracked frames
QUARTERS = ((-1, -1), (1, 1), (1, -1), (-1, 1))
OVERLAP = 64  # crop pixels that neighbouring quarters share


class Survey:
    def __init__(
        self, head: Head[Any], motion: Motion, appearance: Appearance, continuity: Continuity
    ) -> None:
        self.head, self.motion, self.appearance = head, motion, appearance
        self.continuity = continuity
        self.wait, self.gap, self.quarters_left = 0, FIRST_GAP, 0

    def advance(self, template: Any, frame: np.ndarray) -> Steps[None]:
        """For a frame on which the target is sure. It takes a quarter at most, to stay quick."""
        self.wait -= 1
        if self.wait <= 0:
            self.wait, self.gap = self.gap, min(3 * self.gap, LONGEST_GAP)
            self.quarters_left = len(QUARTERS)
        if not self.quarters_left:
            return
        self.quarters_left -= 1
        motion, side = self.motion, self.head.tuning.survey
        right, down = QUARTERS[self.quarters_left]
        away = (side - OVERLAP) / 2 * motion.step
        x, y = motion.cx + right * away, motion.cy + down * away
        if not motion.in_view(Peak(1.0, x, y, away, away)):
            return
        window = motion.window(side, (x, y))
        response = yield from self.head.search(template, frame, window, motion.box)
        # What the window's edge cuts may be a part of the target.
        reach = window.region.w
        whole = [
            peak
            for peak in response.peaks
            if max(2 * abs(peak.cx - x) + peak.w, 2 * abs(peak.cy - y) + peak.h) < reach
        ]
        yield from self.appearance.note_lookalikes(frame, Peak.on(motion.box), whole)
        self.continuity.survey(frame, x, y, away)
