"""Find a lost target again, at a fixed cost a frame.

This uses the attention head, whichever head is tracking. A candidate's quality is its score less
its colour mismatch. Its merit is its quality less penalties for its size and its place.
"""

import math
from functools import cached_property

import numpy as np

from siamtrack.crops import Window, step_for
from siamtrack.geometry import Box
from siamtrack.heads.attention import Memory
from siamtrack.heads.base import Peak
from siamtrack.runtime.base import Steps
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.neighbours import Neighbours
from siamtrack.tracking.proposals import Proposer
from siamtrack.tracking.scanning import DETECTOR, refine, same_place, tiles

TILE = 192  # crop pixels
SCALES = (1.5, 1.2, 2.2, 1.0, 1.5, 0.6)  # of the last size; each finds targets within about 40%
GLANCE = 96  # crop pixels, around a proposed place
PLACES = 6  # proposed; every look at them takes the best, and one of the others in turn
HOPEFUL = 0.2  # in quality: the most that a close-up is expected to add to a proposal
MOST_PEAKS = 3  # proposals from one window
HELD = 0.25  # of two boxes' summed sizes: a proposal this near a neighbour is that neighbour
LEAST_MERIT = 0.42  # a quality

SIZE_PENALTY = 0.2  # in quality, at the most
SIZE_SLACK = 0.1  # a change of log size that costs nothing
SIZE_DRIFT = 0.005  # log size a frame, added to the slack
SIZE_RANGE = 0.5  # log size beyond the slack, for the whole penalty
DISTANCE_PENALTY = 0.1  # in quality, at the most
REACH = 80.0  # crop pixels from the last place, for the whole penalty
SPEED = 40.0  # crop pixels a frame, added to the reach
LOOKALIKE_PENALTY = 0.12  # in quality, for a candidate as like a lookalike as like the target
CLEAR_MARGIN = 0.2  # in likeness over every lookalike, for no penalty


class Redetector:
    """The search of one lost stretch."""

    def __init__(
        self, appearance: Appearance, last: Box, width: int, height: int, neighbours: Neighbours
    ) -> None:
        self.neighbours = neighbours
        self.appearance, self.last, self.width, self.height = appearance, last, width, height
        self.age = 0  # frames since the loss
        self.searches = self.scales_begun = 0
        self.tiles_left: list[Window] = []  # at the present scale
        self.template: Memory | None = None

    def search(self, frame: np.ndarray) -> Steps[Peak | None]:
        proposals = yield from self.propose(frame, self.next_windows(frame))
        return (yield from self.verify(frame, proposals))

    @property
    def glances_next(self) -> bool:
        """Whether the next search is of proposed places, which cover the whole frame."""
        return self.searches % 2 == 0

    def next_windows(self, frame: np.ndarray, *known: Peak) -> list[Window]:
        """In turn, two places where the target may be apart from those known, and the next tile."""
        turn, glances = self.searches // 2, self.glances_next
        self.searches += 1
        if not glances:
            return [self._next_tile()]
        places = self.proposer.places(frame, PLACES)
        places.sort(key=lambda place: any(same_place(place, peak) for peak in known))
        chosen = places[0], places[1 + turn % (PLACES - 1)]
        return [Window.on(place.box, GLANCE) for place in chosen]

    @cached_property
    def proposer(self) -> Proposer:
        return Proposer(self.appearance, self.last, self.width, self.height)

    def propose(self, frame: np.ndarray, windows: list[Window]) -> Steps[list[Peak]]:
        template, proposals = (yield from self._template(frame)), []
        for window in windows:
            response = yield from DETECTOR.search(template, frame, window, self.last)
            proposals += response.peaks[:MOST_PEAKS]
        return proposals

    def quality_at(self, frame: np.ndarray, place: Peak) -> Steps[float]:
        """The detector's score for what lies there, less its colour mismatch."""
        peak = yield from refine((yield from self._template(frame)), frame, place)
        return self._quality(frame, peak) if peak else 0.0

    def distance_to(self, peak: Peak) -> float:
        """From the last known place, in crop pixels."""
        return math.dist(self.last.centre, (peak.cx, peak.cy)) / step_for(*self.last[2:])

    def verify(
        self,
        frame: np.ndarray,
        proposals: list[Peak],
        least: float | None = None,
        penalise: bool = True,
    ) -> Steps[Peak | None]:
        """The best proposal's box, if it has the least merit and is no known lookalike."""

        def merit(peak: Peak) -> float:
            return self._quality(frame, peak) - (self._change_penalty(peak) if penalise else 0)

        least = LEAST_MERIT if least is None else least
        hopeful = (peak for peak in proposals if peak.score + HOPEFUL > max(least, LEAST_MERIT))
        proposals = [peak for peak in hopeful if not self.neighbours.within(peak, HELD)]
        promise, best = max(((merit(peak), peak) for peak in proposals), default=(0.0, None))
        if best is None or promise + HOPEFUL < least:
            return None
        peak = yield from refine((yield from self._template(frame)), frame, best)
        if peak is None or (spare := merit(peak) - least) < 0:
            return None
        margin = yield from self.appearance.margin(frame, peak)
        penalty = LOOKALIKE_PENALTY * (1 - margin / CLEAR_MARGIN) if penalise else 0
        return peak if margin >= 0 and spare >= penalty else None

    def _change_penalty(self, peak: Peak) -> float:
        """For changing size or place by more than the target could have since it was lost."""
        growth = abs(math.log(peak.w * peak.h / (self.last.w * self.last.h))) / 2
        size = (growth - SIZE_SLACK - SIZE_DRIFT * self.age) / SIZE_RANGE
        distance = self.distance_to(peak) / (REACH + SPEED * self.age)
        return SIZE_PENALTY * min(max(size, 0), 1) + DISTANCE_PENALTY * min(distance, 1)

    def _quality(self, frame: np.ndarray, peak: Peak) -> float:
        mismatch = 1 - self.appearance.colours.compare(frame, peak).likeness
        return peak.score - mismatch

    def _template(self, frame: np.ndarray) -> Steps[Memory]:
        if self.template is None:
            first = yield from DETECTOR.embed(self.appearance.first)
            recent = self.appearance.exemplars[-1]
            self.template = yield from DETECTOR.refresh(first, recent, frame, self.last)
        return self.template

    def _next_tile(self) -> Window:
        """Scale after scale for ever, each from the last known place outward."""
        if not self.tiles_left:
            scale, (x, y) = SCALES[self.scales_begun % len(SCALES)], self.last.centre
            self.scales_begun += 1
            box = Box(0, 0, self.last.w * scale, self.last.h * scale)
            self.tiles_left = tiles(self.width, self.height, box, TILE)
            self.tiles_left.sort(key=lambda tile: (tile.cx - x) ** 2 + (tile.cy - y) ** 2)
        return self.tiles_left.pop(0)
