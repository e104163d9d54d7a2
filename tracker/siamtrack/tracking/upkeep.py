"""Keep the head's template up to date: the first exemplar stays, and the recent one is renewed."""

from typing import Any

import numpy as np

from siamtrack.heads.base import Head
from siamtrack.runtime.base import Steps
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.local_search import Candidate
from siamtrack.tracking.motion import Motion

SOONEST_REFRESH = 4  # frames after the last one


class ExemplarUpkeep:
    def __init__(
        self, head: Head[Any], motion: Motion, appearance: Appearance, enabled: bool
    ) -> None:
        self.head, self.tuning, self.motion, self.appearance = head, head.tuning, motion, appearance
        self.enabled = enabled
        self.template: Any = None
        self.age = 0  # accepted frames since the last refresh

    def start(self) -> Steps[None]:
        self.template = yield from self.head.embed(self.appearance.first)

    def tick(self, accepted: Candidate, frames: int) -> bool:
        """Counts accepted frames, and says whether to refresh from the last."""
        tuning = self.tuning
        self.age += frames
        if tuning.refresh_every is None:
            return False
        # A falling score with the same colours is a change of pose, so the exemplar is stale.
        stale = self.age >= SOONEST_REFRESH and accepted.score < tuning.stale
        due = self.age >= tuning.refresh_every or stale
        return due and accepted.colours.trust == 1 and accepted.score > tuning.refresh_score

    def refresh(self, frame: np.ndarray) -> Steps[None]:
        if self.enabled:
            box, self.age = self.motion.box, 0
            recent = self.appearance.cut_recent(frame, box)
            self.template = yield from self.head.refresh(self.template, recent, frame, box)

    def restore(self, template: Any, appearance: Appearance) -> None:
        self.template = template
        self.appearance.restore(appearance)
