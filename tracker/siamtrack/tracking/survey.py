"""An occasional wide search around the target, to learn its lookalikes before they matter."""

from typing import Any

import numpy as np

from siamtrack.heads.base import Head, Peak
from siamtrack.runtime.base import Steps
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.motion import Motion

FIRST_GAP = 25  # accepted frames between surveys; it doubles after each
LONGEST_GAP = 150  # accepted frames


class Survey:
    def __init__(self, head: Head[Any], motion: Motion, appearance: Appearance) -> None:
        self.head, self.motion, self.appearance = head, motion, appearance
        self.wait, self.gap = 0, FIRST_GAP

    def tick(self, frames: int) -> bool:
        """Counts accepted frames, and says whether a survey is due."""
        self.wait -= frames
        return self.wait <= 0

    def run(self, template: Any, frame: np.ndarray, target: Peak) -> Steps[None]:
        self.wait, self.gap = self.gap, min(2 * self.gap, LONGEST_GAP)
        window = self.motion.window(self.head.tuning.survey)
        response = yield from self.head.search(template, frame, window, self.motion.box)
        yield from self.appearance.note_lookalikes(frame, target, response.peaks)
