"""Find a lost target again, at a fixed cost a frame.

This uses the attention head, whichever head is tracking.
"""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np

from siamtrack.crops import Window, step_for
from siamtrack.geometry import Box
from siamtrack.heads.attention import Memory
from siamtrack.heads.base import Peak
from siamtrack.runtime.base import Steps
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.scanning import CLOSE_LOOK, JUDGE, look_closely, tiles

TILE = 448
SCALES = (1.2, 1.2, 2.2, 1.0, 1.4, 0.6)  # of the last size; each finds targets within about 40%
PLACES_IN_TURN, MOST_PEAKS = 6, 3
# Sweeps that take two tiles: a flicker mends itself sooner, and a long absence should stay cheap.
URGENT = range(10, 35)
PROPOSAL_SCORE, FIRST_SCORE = 0.2, 0.2
# A candidate's quality is its score less its colour mismatch. Its merit is that, less these.
MOST_FOR_SIZE, MOST_FOR_DISTANCE, MOST_FOR_RIVALRY = 0.2, 0.1, 0.12
SIZE_SLACK, SIZE_DRIFT, SIZE_RANGE = 0.1, 0.005, 0.5  # in logs: at once, more a frame, to the most
REACH, SPEED = 80.0, 40.0  # crop pixels from the last place to the most: at once, and more a frame
CLEAR_LEAD = 0.2  # in likeness, over every lookalike
LEAST_MERIT = 0.42


class Knowledge(NamedTuple):
    first: Memory
    both: Memory


class Recovery:
    """The search of one lost stretch."""

    def __init__(self, appearance: Appearance, last: Box, width: int, height: int) -> None:
        self.appearance, self.last = appearance, last
        self.tiles = self._tiles(width, height)
        self.turn = self.age = 0  # sweeps, and frames, since the loss
        self.known: Knowledge | None = None

    def sweep(self, frame: np.ndarray) -> Steps[Peak | None]:
        windows = self.next_windows(frame)
        if self.turn in URGENT:
            windows.append(next(self.tiles))
        proposals = yield from self.propose(frame, windows)
        return (yield from self.confirm(frame, proposals))

    def next_windows(self, frame: np.ndarray) -> list[Window]:
        """A few of the places where the target's colours are, and the next tile."""
        places = self.appearance.colours.likely_places(frame, *self.last[2:], 1 + PLACES_IN_TURN)
        self.turn += 1
        glances = (places[0], *places[1 + self.turn % 3 :: 3])
        return [*(Window.on(place.box, CLOSE_LOOK) for place in glances), next(self.tiles)]

    def propose(self, frame: np.ndarray, windows: list[Window]) -> Steps[list[Peak]]:
        known, proposals = (yield from self._knowledge()), []
        for window in windows:
            response = yield from JUDGE.search(known.both, frame, window, self.last)
            proposals += [
                peak for peak in response.peaks[:MOST_PEAKS] if peak.score > PROPOSAL_SCORE
            ]
        return proposals

    def quality_at(self, frame: np.ndarray, place: Peak) -> Steps[float]:
        peak = yield from look_closely((yield from self._knowledge()).both, frame, place)
        return self._quality(frame, peak) if peak else 0.0

    def distance_to(self, peak: Peak) -> float:
        """From the last known place, in crop pixels."""
        return math.dist(self.last.centre, (peak.cx, peak.cy)) / step_for(*self.last[2:])

    def confirm(
        self,
        frame: np.ndarray,
        proposals: list[Peak],
        least: float = LEAST_MERIT,
        wariness: float = 1.0,
    ) -> Steps[Peak | None]:
        """The best proposal's box, if it matches the first exemplar and beats the lookalikes."""

        def merit(peak: Peak) -> float:
            return self._quality(frame, peak) - wariness * self._oddity(peak)

        if not proposals:
            return None
        known = yield from self._knowledge()
        peak = yield from look_closely(known.both, frame, max(proposals, key=merit))
        if peak is None or (spare := merit(peak) - least) < 0:
            return None
        original = yield from look_closely(known.first, frame, peak)
        if original is None or original.score < FIRST_SCORE:
            return None
        lead = yield from self.appearance.lead(frame, peak)
        rivalry = MOST_FOR_RIVALRY * (1 - lead / CLEAR_LEAD)
        return peak if lead >= 0 and spare >= wariness * rivalry else None

    def _oddity(self, peak: Peak) -> float:
        """For changing size or place by more than the target could have since it was lost."""
        growth = abs(math.log(peak.w * peak.h / (self.last.w * self.last.h))) / 2
        size = (growth - SIZE_SLACK - SIZE_DRIFT * self.age) / SIZE_RANGE
        distance = self.distance_to(peak) / (REACH + SPEED * self.age)
        return MOST_FOR_SIZE * min(max(size, 0), 1) + MOST_FOR_DISTANCE * min(distance, 1)

    def _quality(self, frame: np.ndarray, peak: Peak) -> float:
        mismatch = 1 - self.appearance.colours.compare(frame, peak).likeness
        return peak.score - mismatch

    def _knowledge(self) -> Steps[Knowledge]:
        if self.known is None:
            first = yield from JUDGE.embed(self.appearance.first)
            both = yield from JUDGE.with_recent(first, self.appearance.exemplars[-1])
            self.known = Knowledge(first, both)
        return self.known

    def _tiles(self, width: int, height: int) -> Iterator[Window]:
        """Scale after scale for ever, each from the last known place outward."""
        x, y = self.last.centre
        for scale in cycle(SCALES):
            box = Box(0, 0, self.last.w * scale, self.last.h * scale)
            windows = tiles(width, height, box, TILE)
            yield from sorted(windows, key=lambda tile: (tile.cx - x) ** 2 + (tile.cy - y) ** 2)
