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

MOST_SKIPS = 12  # frames in a row without the network
SKIP_GROWTH = 3  # times the frames that the network's last look confirmed
DRIFT = 0.2  # the disagreement (see `Continuity.disagreement`) that skipping may build up
SKIP_REACH = 12.0  # crop pixels from the prediction
SKIP_MATCH = 0.88  # a correlation
RIGID = 0.008  # 1 - correlation, times the disagreement: under it, the network's box is the noise

REACH = 120.0  # crop pixels from the prediction, in a search for the target and its lookalikes
FARTHEST = 24.0  # crop pixels from the prediction, for a match to be the target in its place
IN_PLACE = 0.82  # a correlation, for such a match to overrule the network
PARTLY_COVERED = 0.55  # a correlation, that will do where a neighbour overlaps the target
LOOKALIKE = 0.8  # a correlation, for a match elsewhere to begin a neighbour's track
CROWDED_FOR = 100  # frames after that
SEAM = 10.0  # crop pixels, so that a match between two surveyed places is on neither's border
SAME_OBJECT = 20.0  # crop pixels between a match and the network's candidate
MOST_OVERRULED = 10  # frames in a row, unless a neighbour explains the network's failure


class Continuity:
    def __init__(self, motion: Motion, appearance: Appearance, neighbours: Neighbours) -> None:
        self.motion, self.appearance, self.neighbours = motion, appearance, neighbours
        self.template: PixelTemplate | None = None
        self.fitted = False  # the template's box was not still on its way to the network's
        self.skips = self.overruled = 0
        self.match: Peak | None = None  # of the template, on this frame
        self.crowded = 0  # frames left of watching for lookalikes

    def remember(self, frame: np.ndarray | None, disagreement: float = 0.0) -> None:
        """Takes the pixels in the target's box, or forgets them."""
        self.fitted = disagreement < DRIFT
        self.template = None if frame is None else PixelTemplate(frame, self.motion.box)
        self.skips = self.overruled = 0

    def shortcut(self, frame: np.ndarray, following: bool) -> Peak | None:
        """Matches the pixels. Gives the match if the network need not look."""
        motion, skips, held = self.motion, self.skips, self.match
        self.skips, self.match, self.crowded = 0, None, max(0, self.crowded - following)
        if not following or self.template is None:
            return None
        # A search is wasted on a target whose pixels do not last from one frame to the next.
        reach = SKIP_REACH * motion.step if skips > 0 or held else 0.0
        self.match = self.template.best_match(frame, *motion.predicted, reach, SKIP_MATCH)
        if not self.match or skips <= 0 or self.neighbours.within(motion.expected, NEAR):
            return None
        self.skips = skips - 1
        return self.match

    def disagreement(self, seen: Peak) -> float:
        """About 1 - IoU of the network's box and the pixels'. With no match, only size counts."""
        own = self.match or seen._replace(w=self.motion.w, h=self.motion.h)
        across = max(2 * abs(seen.cx - own.cx), abs(seen.w - own.w)) / own.w
        down = max(2 * abs(seen.cy - own.cy), abs(seen.h - own.h)) / own.h
        return across + down

    def rigid_match(self, disagreement: float) -> Peak | None:
        """A match that is better than the network's box. Its template is kept, so cannot drift."""
        if not (self.fitted and self.match and (1 - self.match.score) * disagreement < RIGID):
            return None
        self.overruled = 0
        return self.match

    def allow_skips(self, disagreement: float, frames: int) -> None:
        """The network goes unasked for as long as drift at the rate of these `frames` allows."""
        lasting = int(frames * DRIFT / (disagreement + 1e-3))
        self.skips = min(lasting - 1, SKIP_GROWTH * frames, MOST_SKIPS)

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

    def survey(self, frame: np.ndarray, x: float, y: float, reach: float) -> None:
        """Looks for lookalikes within `reach` frame pixels of a place beside the target."""
        if self.template:
            own, reach = Peak.on(self.motion.box), reach + SEAM * self.motion.step
            for match in self.template.matches(frame, x, y, reach, LOOKALIKE):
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
