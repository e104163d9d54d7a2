"""Look for the target where it is predicted, in the smallest window that shows it clearly."""

import math
from typing import Any, NamedTuple

import numpy as np

from siamtrack.crops import Window
from siamtrack.heads.base import Head, Peak, Response
from siamtrack.runtime.base import Steps
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.colours import Comparison
from siamtrack.tracking.motion import Motion
from siamtrack.tracking.neighbours import Neighbours
from siamtrack.tracking.scanning import same_place

NARROWEST_OFFSET = 8.0  # crop pixels from the prediction, for the next frame to use that window
NARROW_OFFSET = 16.0  # crop pixels, likewise
OFF_CENTRE = 0.2  # of a window's side; a candidate further out is sought again in a wider one
LEAST_SHARE = 0.4  # a chance; a peak with less is a neighbour's
FAINT = 0.1  # a score; a peak under it is no trace of the target
MOST_PEAKS = 6  # from one window
LEAST_TRUST = 0.6  # a factor on an unmistakable score, since a shadow changes every colour


class Candidate(NamedTuple):
    peak: Peak
    score: float  # the head's, lowered if the colours are wrong
    offset: float  # from the prediction, in crop pixels
    colours: Comparison
    share: float  # the chance that it is not a neighbour's
    merit: float  # the head's score, lowered by all that speaks against it

    def is_clear(self, score: float, offset: float) -> bool:
        return self.score > score and self.offset < offset

    def scaled(self, factor: float) -> Candidate:
        peak = self.peak._replace(score=self.peak.score * factor)
        return self._replace(peak=peak, score=self.score * factor, merit=self.merit * factor)


class LocalSearch:
    def __init__(
        self, head: Head[Any], motion: Motion, appearance: Appearance, neighbours: Neighbours
    ) -> None:
        self.head, self.tuning, self.motion, self.appearance = head, head.tuning, motion, appearance
        self.neighbours, self.next_side = neighbours, head.tuning.wide
        self.response: Response | None = None

    def search(self, template: Any, frame: np.ndarray, widen: bool) -> Steps[Candidate | None]:
        """One window, and then a wider one if the first is unclear and `widen` allows."""
        tuning, side = self.tuning, self.next_side
        best = yield from self._best_in(template, frame, side)
        if widen:
            best = yield from self._settle(template, frame, side, best)
        if best and best.is_clear(tuning.unmistakable, NARROWEST_OFFSET):
            self.next_side = tuning.narrowest
        elif best and best.offset < NARROW_OFFSET:
            self.next_side = tuning.narrow
        else:
            self.next_side = tuning.wide
        return best

    def _settle(
        self, template: Any, frame: np.ndarray, side: int, best: Candidate | None
    ) -> Steps[Candidate | None]:
        """A sparse window tells where to look, but only a close-up gives the size."""
        tuning = self.tuning
        whole = best is not None and best.offset < side * OFF_CENTRE
        near = best if whole and side <= tuning.narrow else None
        if not (best and best.score > tuning.regain):
            best = yield from self._best_in(template, frame, side := tuning.widest)
        elif side < tuning.wide and not (whole and best.score > tuning.doubt):
            best = yield from self._best_in(template, frame, side := tuning.wide)
        if side <= tuning.narrow or not tuning.coarseness:
            return best
        if best is None or best.score < FAINT or (near and same_place(near.peak, best.peak)):
            return near or best
        close = (yield from self._best_in(template, frame, tuning.narrowest, best.peak)) or best
        # A close-up shows no rivals, so it flatters a lookalike: the score is the mean of both.
        best = close.scaled(math.sqrt(best.score / close.score))
        return near if near and near.merit > best.merit else best

    def search_closely(self, template: Any, frame: np.ndarray) -> Steps[Candidate | None]:
        """Beside a lookalike, a wider window would only let in more rivals."""
        return self._best_in(template, frame, self.tuning.narrowest)

    def carry_response(self, dx: float, dy: float) -> None:
        """Keeps the heat map on the target through a frame without a search."""
        if self.response:
            peaks, (cx, cy, step, width, height), scores = self.response
            self.response = Response(peaks, Window(cx + dx, cy + dy, step, width, height), scores)

    def _best_in(
        self, template: Any, frame: np.ndarray, side: int, at: Peak | None = None
    ) -> Steps[Candidate | None]:
        """The peak that best fits the head's score, the target's motion and its colours.

        With `at`, this is a close-up of that peak alone.
        """
        motion, best, best_merit = self.motion, None, -1.0
        window = motion.window(side, at and (at.cx, at.cy))
        response = yield from self.head.search(template, frame, window, motion.box)
        peaks = response.peaks[:MOST_PEAKS]
        if at:
            peaks = [peak for peak in peaks if same_place(peak, at)]
        else:
            self.response = response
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
                best = Candidate(peak, score, motion.offset(peak), colours, share, merit)
                best_merit = merit
        return best
