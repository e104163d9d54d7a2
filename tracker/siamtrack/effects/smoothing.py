"""Smoothing a path without lag."""

import numpy as np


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
