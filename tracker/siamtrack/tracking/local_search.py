"""Look for the target where it is predicted, in the smallest window that shows it clearly."""

from typing import Any, NamedTuple

import numpy as np

from siamtrack.crops import Window
from siamtrack.heads.base import Head, Peak, Response
from siamtrack.runtime.base import Steps
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.colours import Comparison
from siamtrack.tracking.motion import Motion
from siamtrack.tracking.neighbours import Neighbours

NARROWEST_OFFSET = 8.0  # crop pixels from the prediction, for the next frame to use that window
NARROW_OFFSET = 16.0  # crop pixels, likewise
OFF_CENTRE = 0.2  # of a window's side; a candidate further out is sought again in a wider one
LEAST_SHARE = 0.4  # a chance; a peak with less is a neighbour's
MOST_PEAKS = 6  # from one window
LEAST_TRUST = 0.6  # a factor on an unmistakable score, since a shadow changes every colour


class Candidate(NamedTuple):
    peak: Peak
    score: float  # the head's, lowered if the colours are wrong
    offset: float  # from the prediction, in crop pixels
    colours: Comparison
    share: float  # the chance that it is not a neighbour's

    def is_clear(self, score: float, offset: float) -> bool:
        return self.score > score and self.offset < offset


class LocalSearch:
    def __init__(
        self, head: Head[Any], motion: Motion, appearance: Appearance, neighbours: Neighbours
    ) -> None:
        self.head, self.tuning, self.motion, self.appearance = head, head.tuning, motion, appearance
        self.neighbours, self.next_side = neighbours, head.tuning.wide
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

    def search_closely(self, template: Any, frame: np.ndarray) -> Steps[Candidate | None]:
        """Beside a lookalike, a wider window would only let in more rivals."""
        return self._best_in(template, frame, self.tuning.narrowest)

    def carry_response(self, dx: float, dy: float) -> None:
        """Keeps the heat map on the target through a frame without a search."""
        if self.response:
            peaks, (cx, cy, step, width, height), scores = self.response
            self.response = Response(peaks, Window(cx + dx, cy + dy, step, width, height), scores)

    def _best_in(self, template: Any, frame: np.ndarray, side: int) -> Steps[Candidate | None]:
        """The peak that best fits the head's score, the target's motion and its colours."""
        motion, best, best_merit = self.motion, None, -1.0
        self.response = yield from self.head.search(
            template, frame, motion.window(side), motion.box
        )
        peaks = self.response.peaks[:MOST_PEAKS]
        for peak, share in zip(peaks, self.neighbours.shares(peaks), strict=True):
            if peak.score <= best_merit:
                break
            prior = motion.prior(peak) * share
            if peak.score * prior <= best_merit or not motion.in_view(peak):
                continue
            colours = self.appearance.colours.compare(frame, peak)
            if (merit := peak.score * prior * colours.trust) > best_merit:
                least = LEAST_TRUST * prior * (peak.score > self.tuning.unmistakable)
                score = peak.score * max(colours.trust, least)
                best = Candidate(peak, score, motion.offset(peak), colours, share)
                best_merit = merit
        return best
