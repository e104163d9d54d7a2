"""Look for the target where it is expected, in the smallest window that shows it clearly."""

from typing import Any, NamedTuple

import numpy as np

from siamtrack.heads.base import Head, Peak, Response
from siamtrack.runtime.base import Steps
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.colours import Comparison
from siamtrack.tracking.motion import Motion

SMALL_SURPRISE = 16.0  # crop pixels from the expected place
LARGE_SURPRISE = 0.2  # of the window
MOST_PEAKS = 6
LEAST_TRUST = 0.6  # a shadow changes every colour, but leaves an unmistakable target in its place


class Sighting(NamedTuple):
    peak: Peak
    score: float  # the head's, lowered if the colours are wrong
    surprise: float
    colours: Comparison

    def is_clear(self, score: float, surprise: float) -> bool:
        return self.score > score and self.surprise < surprise


class NearbySearch:
    def __init__(self, head: Head[Any], motion: Motion, appearance: Appearance) -> None:
        self.head, self.tuning, self.motion, self.appearance = head, head.tuning, motion, appearance
        self.next_side = head.tuning.wide
        self.response: Response | None = None

    def search(self, template: Any, frame: np.ndarray, widen: bool) -> Steps[Sighting | None]:
        """`widen` allows the widest window, which is for a sudden jump."""
        tuning, side = self.tuning, self.next_side
        seen = yield from self._look(template, frame, side)
        if side < tuning.wide and not (seen and seen.is_clear(tuning.doubt, side * LARGE_SURPRISE)):
            seen = yield from self._look(template, frame, tuning.wide)
        if widen and not (seen and seen.score > tuning.regain):
            seen = yield from self._look(template, frame, tuning.widest)
        if seen and seen.is_clear(tuning.unmistakable, SMALL_SURPRISE / 2):
            self.next_side = tuning.narrowest
        elif seen and seen.is_clear(tuning.sure, SMALL_SURPRISE):
            self.next_side = tuning.narrow
        else:
            self.next_side = tuning.wide
        return seen

    def _look(self, template: Any, frame: np.ndarray, side: int) -> Steps[Sighting | None]:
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
                best, best_merit = Sighting(peak, score, motion.surprise(peak), colours), merit
        return best
