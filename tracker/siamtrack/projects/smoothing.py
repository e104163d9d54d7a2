"""Steadier boxes for exports. The project keeps the raw ones."""

from itertools import pairwise

import numpy as np

from siamtrack.projects.track import Columns, State, stretches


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


def smooth(values: np.ndarray, sigma: float) -> np.ndarray:
    """At each row of [n, k] values, the Gaussian-weighted straight line through its neighbours."""
    count = len(values)
    reach = min(int(3 * sigma), count - 1)
    if reach < 1:
        return values.copy()
    offsets = np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * (offsets / sigma) ** 2)

    def moment(series: np.ndarray, power: int) -> np.ndarray:
        kernel = (weights * offsets**power)[::-1]
        return np.stack([np.convolve(c, kernel)[reach : reach + count] for c in series.T], 1)

    s0, s1, s2 = (moment(np.ones((count, 1)), power) for power in range(3))
    return (s2 * moment(values, 0) - s1 * moment(values, 1)) / (s0 * s2 - s1**2)
