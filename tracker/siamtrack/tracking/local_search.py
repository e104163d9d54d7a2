"""Look for the target where it is predicted, in the smallest window that shows it clearly."""

from typing import Any, NamedTuple

import numpy as np

from siamtrack.heads.base import Head, Peak, Response
from siamtrack.runtime.base import Steps
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.colours import Comparison
from siamtrack.tracking.motion import Motion

NARROWEST_OFFSET = 8.0  # crop pixels from the prediction, for the next frame to use that window
NARROW_OFFSET = 16.0  # crop pixels, likewise
OFF_CENTRE = 0.2  # of a window's side; a candidate further out is sought again in a wider one
MOST_PEAKS = 6  # from one window
LEAST_TRUST = 0.6  # a factor on an unmistakable score, since a shadow changes every colour


class Candidate(NamedTuple):
    peak: Peak
    score: float  # the head's, lowered if the colours are wrong
    offset: float  # from the prediction, in crop pixels
    colours: Comparison

    def is_clear(self, score: float, offset: float) -> bool:
        return self.score > score and self.offset < offset


class LocalSearch:
    def __init__(self, head: Head[Any], motion: Motion, appearance: Appearance) -> None:
        self.head, self.tuning, self.motion, self.appearance = head, head.tuning, motion, appearance
        self.next_side = head.tuning.wide
        self.response: Response | None = None

    def search(self, template: Any, frame: np.ndarray, widen: bool) -> Steps[Candidate | None]:
        """`widen` allows the widest window, which is for a sudden jump."""
        tuning, side = self.tuning, self.next_side
        best = yield from self._best_in(template, frame, side)
        if side < tuning.wide and not (best and best.is_clear(tuning.doubt, side * OFF_CENTRE)):
            best = yield from self._best_in(template, frame, tuning.wide)
        if widen and not (best and best.score > tuning.regain):
            best = yield from self._best_in(template, frame, tuning.widest)
        if best and best.is_clear(tuning.unmistakable, NARROWEST_OFFSET):
            self.next_side = tuning.narrowest
        elif best and best.is_clear(tuning.sure, NARROW_OFFSET):
            self.next_side = tuning.narrow
        else:
            self.next_side = tuning.wide
        return best

    def _best_in(self, template: Any, frame: np.ndarray, side: int) -> Steps[Candidate | None]:
        """The peak that best fits the head's score, the target's motion and its colours."""
        motion, best, best_merit = self.motion, None, -1.0
        self.response = yield from self.head.search(
            template, frame, motion.window(side), motion.box
        )
        for peak in self.response.peaks[:MOST_PEAKS]:
            if peak.score <= best_merit:
                break
            prior = motion.prior(peak)
            if peak.score * prior <= best_merit or not motion.in_view(peak):
                continue
            colours = self.appearance.colours.compare(frame, peak)
            if (merit := peak.score * prior * colours.trust) > best_merit:
                least = LEAST_TRUST * prior * (peak.score > self.tuning.unmistakable)
                score = peak.score * max(colours.trust, least)
                best, best_merit = Candidate(peak, score, motion.offset(peak), colours), merit
        return best
