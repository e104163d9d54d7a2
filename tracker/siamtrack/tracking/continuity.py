"""Follow the target's pixels from the last clear frame: in the network's place, or against it.

The network's scores compete, so beside a lookalike it can all but miss a target in plain view.
Pixels have no such rivalry, and they show the lookalikes too.
"""

import math

import numpy as np

from siamtrack.heads.base import Peak
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.local_search import LEAST_SHARE, Candidate
from siamtrack.tracking.motion import Motion
from siamtrack.tracking.neighbours import NEAR, Neighbours
from siamtrack.tracking.pixels import PixelTemplate
from siamtrack.tracking.scanning import TOUCHING, same_place

MOST_SKIPS = 3  # frames in a row without the network
SKIP_REACH = 12.0  # crop pixels from the prediction
SKIP_MATCH = 0.88  # a correlation
STEADY_SIZE = 0.05  # the summed changes of log width and height, under which frames are skipped

REACH = 120.0  # crop pixels from the prediction, in a search for the target and its lookalikes
FARTHEST = 24.0  # crop pixels from the prediction, for a match to be the target in its place
IN_PLACE = 0.82  # a correlation, for such a match to overrule the network
PARTLY_COVERED = 0.55  # a correlation, that will do where a neighbour overlaps the target
LOOKALIKE = 0.8  # a correlation, for a match elsewhere to begin a neighbour's track
CROWDED_FOR = 100  # frames after that
SAME_OBJECT = 20.0  # crop pixels between a match and the network's candidate
MOST_OVERRULED = 10  # frames in a row, unless a neighbour explains the network's failure


class Continuity:
    def __init__(self, motion: Motion, appearance: Appearance, neighbours: Neighbours) -> None:
        self.motion, self.appearance, self.neighbours = motion, appearance, neighbours
        self.template: PixelTemplate | None = None
        self.skips = self.overruled = 0
        self.crowded = 0  # frames left of watching for lookalikes

    def remember(self, frame: np.ndarray | None) -> None:
        """Takes the pixels in the target's box, or forgets them."""
        self.template = None if frame is None else PixelTemplate(frame, self.motion.box)
        self.skips = self.overruled = 0

    def allow_skips(self, seen: Peak) -> None:
        """Pixels tell nothing of the size, so it must have settled."""
        change = abs(math.log(seen.w / self.motion.w)) + abs(math.log(seen.h / self.motion.h))
        self.skips = MOST_SKIPS * (change < STEADY_SIZE)

    def shortcut(self, frame: np.ndarray) -> Peak | None:
        """The target, if it has changed so little that the network need not look."""
        motion, skips, self.skips = self.motion, self.skips, 0
        self.crowded = max(0, self.crowded - 1)
        if not (skips and self.template) or self.neighbours.within(motion.expected, NEAR):
            return None
        match = self.template.best_match(frame, *motion.predicted, SKIP_REACH * motion.step)
        if match is None or match.score < SKIP_MATCH:
            return None
        self.skips = skips - 1
        return match

    def review(self, frame: np.ndarray, accepted: Candidate | None, covered: bool) -> Peak | None:
        """The target in its place, if the network has missed it. Lookalikes are tracked too."""
        if self.template is None:
            return None
        motion, neighbours = self.motion, self.neighbours
        matches = self.template.matches(
            frame, *motion.predicted, REACH * motion.step, PARTLY_COVERED
        )
        shared = zip(matches, neighbours.shares(matches), strict=True)
        reach = min(motion.gate, FARTHEST)
        match = next((m for m, s in shared if s > LEAST_SHARE and motion.offset(m) < reach), None)
        if match and not (covered or self._overrules(match, accepted)):
            match = None
        self.overruled += match is not None and not covered
        for other in neighbours.update(matches, match or (accepted.peak if accepted else None)):
            self._note_lookalike(frame, other)
        return match

    def survey(self, frame: np.ndarray, reach: float) -> None:
        """Looks for lookalikes within `reach` crop pixels of a target that has just been seen."""
        if self.template:
            own = Peak.on(self.motion.box)
            for match in self.template.matches(
                frame, *own[1:3], reach * self.motion.step, LOOKALIKE
            ):
                if not same_place(match, own, TOUCHING):
                    self._note_lookalike(frame, match)

    def _note_lookalike(self, frame: np.ndarray, match: Peak) -> None:
        if match.score > LOOKALIKE and self.appearance.colours.compare(frame, match).trust == 1:
            self.neighbours.begin(match)
            self.crowded = CROWDED_FOR

    def _overrules(self, match: Peak, accepted: Candidate | None) -> bool:
        if accepted and math.dist(match[1:3], accepted.peak[1:3]) < SAME_OBJECT * self.motion.step:
            return False
        return match.score > IN_PLACE and self.overruled < MOST_OVERRULED
