"""A steady crop that keeps the targets in view."""

import numpy as np

from siamtrack.effects.motion import shown_places
from siamtrack.effects.reframing import Reframing, bridged, even, fitted, roomy_view, swing

SLACK = 0.4  # of the room around the targets: how far they may stray from the view's centre
MOST_MARGIN = 0.06  # of the frame on each side, that is given up to take out shake


class Follow(Reframing):
    """While no target is seen, the view glides to where one is seen next."""

    def prepare(self) -> None:
        tracks = [self.clip.tracks[place] for place in shown_places(self.clip)]
        boxes = np.stack([self._of_clip(track.smoothed) for track in tracks])
        low = np.fmin.reduce(boxes[..., :2])
        high = np.fmax.reduce(boxes[..., :2] + boxes[..., 2:])
        centres, sizes, whole = (low + high) / 2, high - low, np.array(self.clip.size)
        shake, self._turns = self._shake(bridged(centres))
        match self.options.crop:
            case None:
                self.size = even(roomy_view(sizes, whole))
            case (width, height):
                self.size = width, height
            case shape:
                self.size = even(fitted(np.array([shape, 1]), whole))
        # A view that the frame cannot hold, with room to shake in, is shrunk and then enlarged.
        size = np.array(self.size)
        reach = np.abs(shake) + swing(size * min(1, *whole / size), self._turns)
        margin = np.minimum(reach.max(0), MOST_MARGIN * whole).round()
        self._extent = size * min(1, *(whole - 2 * margin) / size)
        slack = np.maximum(self._extent - bridged(sizes), 0) * SLACK
        path = self._steadied(bridged(centres - shake), slack)
        half = self._extent / 2
        path = path.clip(half + margin, whole - half - margin) + shake
        half = np.minimum(half + swing(self._extent, self._turns), whole / 2)
        self._centres = path.clip(half, whole - half)
