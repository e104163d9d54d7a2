"""Sweep the whole frame for a lost target, at a fixed cost a frame."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np

from tracker.geometry import Box
from tracker.heads.attention import Memory
from tracker.heads.base import Exemplar, Peak
from tracker.runtime.base import Steps
from tracker.tracking.scanning import JUDGE, look_closely, tiles

TILE = 448
SCALES = (1.0, 1.6, 1.0, 1 / 1.6, 1.0, 2.5)
PROPOSAL_SCORE, ACCEPT_SCORE, FIRST_SCORE = 0.4, 0.65, 0.45


class Sweep:
    """One lost stretch's search. It uses the attention head, whichever head is tracking."""

    def __init__(self, exemplars: Sequence[Exemplar], last: Box, width: int, height: int) -> None:
        self.exemplars, self.last = exemplars, last
        self.tiles = self._tiles(width, height)
        self.memories: tuple[Memory, Memory] | None = None

    def _tiles(self, width: int, height: int) -> Iterator:
        x, y = self.last.centre
        for scale in cycle(SCALES):
            box = Box(0, 0, self.last.w * scale, self.last.h * scale)
            windows = tiles(width, height, box, TILE)
            yield from sorted(windows, key=lambda tile: (tile.cx - x) ** 2 + (tile.cy - y) ** 2)

    def step(self, frame: np.ndarray) -> Steps[Peak | None]:
        if self.memories is None:
            first = yield from JUDGE.embed(self.exemplars[0])
            self.memories = first, (yield from JUDGE.with_recent(first, self.exemplars[-1]))
        first, both = self.memories
        response = yield from JUDGE.search(both, frame, next(self.tiles), self.last)
        for proposal in response.peaks[:1]:
            if proposal.score > PROPOSAL_SCORE:
                peak = yield from look_closely(both, frame, proposal)
                if peak and peak.score > ACCEPT_SCORE:
                    original = yield from look_closely(first, frame, peak)
                    if original and original.score > FIRST_SCORE:
                        return peak
        return None
