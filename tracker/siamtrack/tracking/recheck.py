"""Keep looking for a target after a re-detection, which may have been wrong.

While the target is hidden, a lookalike is the best match there is. Only the target's return shows
the mistake, and by then the tracker has learned the lookalike.
"""

from typing import Any

import numpy as np

from siamtrack.crops import Window
from siamtrack.heads.base import Peak
from siamtrack.runtime.base import Steps
from siamtrack.tracking.redetection import TILE, Redetector
from siamtrack.tracking.scanning import same_place

DURATION = 54  # tracked frames
TURNS = 4  # frames in one round
NEIGHBOURHOOD = 288  # crop pixels; lookalikes are often close
CONFIRMED = 0.66  # a quality (see `Redetector.quality_at`) that ends the recheck
LEAST_GAIN = 0.12  # in quality, over the object being followed
APART = 0.35  # of two boxes' summed sizes, between the centres of different objects


class Recheck:
    def __init__(self, redetector: Redetector, template: Any) -> None:
        """Both describe the target as it was before it was lost."""
        self.redetector, self.template = redetector, template
        self.frames_left = DURATION
        self.quality = 0.0  # of the object being followed

    def better_match(self, frame: np.ndarray, followed: Peak) -> Steps[Peak | None]:
        """Something that is clearly more like the target than the object being followed.

        Frames take turns to rate that object, to look around it, and to search as if lost.
        """
        redetector, turn = self.redetector, (DURATION - self.frames_left) % TURNS
        self.frames_left -= 1
        if turn == 0:
            self.quality = yield from redetector.quality_at(frame, followed)
            if self.quality > CONFIRMED:
                self.frames_left = 0
            return None
        if turn == 1:
            near = Window.on(followed.box, TILE)
            windows = [near._replace(step=near.step * NEIGHBOURHOOD / TILE)]
        else:
            windows = redetector.next_windows(frame, followed)
        proposals = yield from redetector.propose(frame, windows)
        others = [peak for peak in proposals if not same_place(peak, followed, APART)]
        least = self.quality + LEAST_GAIN
        better = yield from redetector.verify(frame, others, least, penalise=False)
        return None if better and same_place(better, followed, APART) else better
