"""A Savitzky-Golay filter of order 2, for samples at uneven times and with gaps."""

import numpy as np

LEAST_SAMPLES = 3


def derivatives(
    times: np.ndarray, values: np.ndarray, window: int, breaks: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first and second, of [n, k] values, from a parabola fitted to `window` rows around each.

    A window holds no NaN row, and never runs from one row to the next if the latter is in `breaks`.
    Near those it slides inward, and shrinks if it must. With under three rows, the result is NaN.
    Each row counts in the least-squares fit by its positive weight.
    """
    known = ~np.isnan(values).any(1)
    edges = np.flatnonzero(breaks | ~known | np.roll(~known, 1))
    edges = np.unique(np.concatenate([[0], edges, [len(times)]]))
    lengths = np.diff(edges)
    low, length = edges[:-1].repeat(lengths), lengths.repeat(lengths)
    rows = np.flatnonzero(length >= LEAST_SAMPLES)
    low, length = low[rows], length[rows]
    count = np.minimum(window, length)
    first = (rows - count // 2).clip(low, low + length - count)

    # Times and values are taken relative to each row's own, which keeps the sums well conditioned.
    span = times[first + count - 1] - times[first]
    now, here = times[rows], values.T.take(rows, 1)
    columns = np.ascontiguousarray(values.T)
    moments, sums = np.zeros((5, len(rows))), np.zeros((3, *here.shape))
    for step in range(count.max(initial=0)):
        others = np.where(step < count, first + step, rows)
        weight = weights[others] * (step < count)
        offsets, change = (times[others] - now) / span, columns.take(others, 1) - here
        for power in range(5):
            moments[power] += weight
            if power < 3:
                sums[power] += weight * change
            weight *= offsets

    # With the constant term eliminated, two equations are left.
    means = moments[1:3] / moments[0]
    a, b = moments[2:4] - moments[1] * means
    c = moments[4] - moments[2] * means[1]
    p, q = sums[1:] - sums[0] * means[:, None]
    slopes, curvatures = np.full((2, *values.shape), np.nan)
    slopes[rows] = ((c * p - b * q) / ((a * c - b * b) * span)).T
    curvatures[rows] = (2 * (a * q - b * p) / ((a * c - b * b) * span**2)).T
    return slopes, curvatures
