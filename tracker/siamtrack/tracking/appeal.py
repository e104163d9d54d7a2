"""Keep looking for a target after something doubtful has been taken for it.

While the target is hidden, a lookalike is the best match there is. Only the target's return shows
the mistake, and by then the tracker has learned the lookalike.
"""

from typing import Any

import numpy as np

from siamtrack.crops import Window
from siamtrack.heads.base import Peak
from siamtrack.runtime.base import Steps
from siamtrack.tracking.recovery import Recovery
from siamtrack.tracking.scanning import same_place

FRAMES, HEARING_EVERY = 54, 3
AROUND = 352  # crop pixels; a lookalike is often the target's neighbour
# Qualities, as `Recovery` measures them.
BEYOND_DOUBT, LEAST_RIVAL, MARGIN = 0.66, 0.6, 0.12
APART = 0.35


class Appeal:
    def __init__(self, search: Recovery, template: Any) -> None:
        """Both hold the target as it was before the doubt."""
        self.search, self.template = search, template
        self.frames_left = FRAMES

    def hear(self, frame: np.ndarray, held: Peak) -> Steps[Peak | None]:
        """Something that is clearly more like the target than what is being followed."""
        search, (hearing, wait) = self.search, divmod(self.frames_left, HEARING_EVERY)
        self.frames_left -= 1
        if wait:
            return None
        quality = yield from search.quality_at(frame, held)
        if quality > BEYOND_DOUBT:
            self.frames_left = 0
            return None
        windows = search.next_windows(frame) if hearing % 2 else [Window.on(held.box, AROUND)]
        proposals = yield from search.propose(frame, windows)
        others = [peak for peak in proposals if not same_place(peak, held, APART)]
        least = max(LEAST_RIVAL, quality + MARGIN)
        rival = yield from search.confirm(frame, others, least, wariness=0)
        return None if rival and same_place(rival, held, APART) else rival
