"""What is known of a target's looks, whichever head tracks it."""

from collections import deque
from copy import copy

import numpy as np

from siamtrack.geometry import Box
from siamtrack.heads.base import Exemplar, Peak
from siamtrack.runtime.base import Steps
from siamtrack.tracking.colours import Colours, histogram
from siamtrack.tracking.cuts import CutDetector
from siamtrack.tracking.likeness import Description, best_likeness, describe
from siamtrack.tracking.scanning import TOUCHING, same_place

MOST_LOOKALIKES = 16  # remembered; the oldest go first
MOST_AT_ONCE = 2  # lookalikes from one window
LOOKALIKE_SCORE = 0.15  # a score


class Appearance:
    def __init__(self, frame: np.ndarray, box: Box, scene: CutDetector) -> None:
        self.first = Exemplar.cut(frame, box)
        self.recent: Exemplar | None = None
        self.colours = Colours(histogram(frame, Peak.on(box)), scene)
        self.lookalikes: deque[Description] = deque(maxlen=MOST_LOOKALIKES)
        self._described: list[Description] = []  # the exemplars, once a comparison has needed them

    @property
    def exemplars(self) -> list[Exemplar]:
        return [self.first] if self.recent is None else [self.first, self.recent]

    def snapshot(self) -> Appearance:
        """A copy that does not learn what this one goes on to learn."""
        twin = copy(self)
        twin.restore(self)
        return twin

    def restore(self, other: Appearance) -> None:
        self.recent, self.colours = other.recent, other.colours.copy()
        self.lookalikes, self._described = other.lookalikes.copy(), other._described.copy()

    def cut_recent(self, frame: np.ndarray, box: Box) -> Exemplar:
        self.recent = Exemplar.cut(frame, box)
        del self._described[1:]
        return self.recent

    def note_lookalikes(self, frame: np.ndarray, target: Peak, peaks: list[Peak]) -> Steps[None]:
        """Whatever scores well beside the target is something else."""
        seen = [target]
        for peak in peaks:
            apart = not any(same_place(peak, other, TOUCHING) for other in seen)
            if apart and peak.score > LOOKALIKE_SCORE and len(seen) <= MOST_AT_ONCE:
                seen.append(peak)
                self.lookalikes.append((yield from describe(Exemplar.cut(frame, peak.box))))

    def margin(self, frame: np.ndarray, peak: Peak) -> Steps[float]:
        """How much more the peak is like the target than like any of the lookalikes."""
        if not self.lookalikes:
            return 1.0
        subject = yield from describe(Exemplar.cut(frame, peak.box))
        for exemplar in self.exemplars[len(self._described) :]:
            self._described.append((yield from describe(exemplar)))
        lookalike = yield from best_likeness(subject, self.lookalikes)
        return (yield from best_likeness(subject, self._described)) - lookalike
