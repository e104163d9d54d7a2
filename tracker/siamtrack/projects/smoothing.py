"""Steadier boxes for exports. The project keeps the raw ones."""

from itertools import pairwise

import numpy as np

from siamtrack.effects.smoothing import smooth
from siamtrack.projects.track import Columns, State
from siamtrack.stretches import stretches


def smoothed_boxes(columns: Columns, sigma: float) -> np.ndarray:
    """Each stretch in view is smoothed apart from the others, and keyframes stay as drawn.

    `sigma` is in frames. Steady motion passes through unchanged, at the ends of a stretch too.
    """
    boxes = columns.boxes.copy()
    for stretch in stretches(columns.visible):
        keys = np.flatnonzero(columns.states[stretch.start : stretch.stop] == State.KEYFRAME)
        # A keyframe may be a jump away from a drifted box, so nothing is blended across it.
        for start, stop in pairwise([stretch.start, *(keys + stretch.start), stretch.stop]):
            raw = columns.boxes[start:stop]
            if len(raw):
                boxes[start:stop] = smooth(raw, sigma)
                boxes[start:stop, 2:] = boxes[start:stop, 2:].clip(raw[:, 2:].min(0))
    keyframes = columns.states == State.KEYFRAME
    boxes[keyframes] = columns.boxes[keyframes]
    return boxes
