"""The kernels in numba. Inner loops run over contiguous memory from zero, so they vectorise."""

import math

import numpy as np
from numpy import ndarray

from siamtrack.kernels.compiler import kernel as compiled
from siamtrack.kernels.shapes import FLAT, output_shape

BLOCK = 4  # outputs along a row that share each load of the kernel


@compiled
def _padded(search: ndarray, kernel: ndarray, out: ndarray, spare: int) -> ndarray:
    """One map as flat rows, with the zeros that `out`'s size implies and spare ones after."""
    (height, width, channels), rows, columns = search.shape, kernel.shape[0], kernel.shape[1]
    tall, wide = out.shape[0] + rows - 1, out.shape[1] + columns - 1
    top, left = (tall - height) // 2, (wide - width) // 2 * channels
    padded = np.zeros((tall + spare, (wide + spare * BLOCK) * channels), np.float32)
    for y in range(height):
        source, target = search[y].ravel(), padded[top + y, left:]
        for i in range(len(source)):
            target[i] = source[i]
    return padded


@compiled
def _slide(padded: ndarray, kernel: ndarray, out: ndarray) -> None:
    """Two rows of `BLOCK` outputs at a time, which keeps the multipliers fed."""
    step, rows = np.uint64(kernel.shape[2]), kernel.reshape(len(kernel), -1)
    block = np.empty((2, BLOCK), np.float32)
    for y in range(0, out.shape[0], 2):
        for x in range(0, out.shape[1], BLOCK):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            x0 = np.uint64(x) * step
            x1 = x0 + step
            x2 = x1 + step
            x3 = x2 + step
            for u in range(len(rows)):
                above, below = np.uint64(y + u), np.uint64(y + u + 1)
                for i in range(np.uint64(rows.shape[1])):
                    weight = rows[u, i]
                    a0 += padded[above, x0 + i] * weight
                    a1 += padded[above, x1 + i] * weight
                    a2 += padded[above, x2 + i] * weight
                    a3 += padded[above, x3 + i] * weight
                    b0 += padded[below, x0 + i] * weight
                    b1 += padded[below, x1 + i] * weight
                    b2 += padded[below, x2 + i] * weight
                    b3 += padded[below, x3 + i] * weight
            block[0, 0], block[0, 1], block[0, 2], block[0, 3] = a0, a1, a2, a3
            block[1, 0], block[1, 1], block[1, 2], block[1, 3] = b0, b1, b2, b3
            for u in range(min(2, out.shape[0] - y)):
                for v in range(min(BLOCK, out.shape[1] - x)):
                    out[y + u, x + v] = block[u, v]


@compiled
def _cross_correlate(search: ndarray, kernels: ndarray, out: ndarray) -> None:
    for n in range(len(search)):
        kernel = kernels[n * len(kernels) // len(search)]
        _slide(_padded(search[n], kernel, out[n], 1), kernel, out[n])


@compiled
def _depthwise_correlate(search: ndarray, kernels: ndarray, out: ndarray) -> None:
    """Each row of outputs is one long multiply-add against the kernel's cell repeated along it."""
    _, rows, columns, channels = kernels.shape
    length = np.uint64(out.shape[2] * channels)
    tiled = np.zeros((rows, -(-columns // BLOCK) * BLOCK, out.shape[2], channels), np.float32)
    taps, step = tiled.reshape(rows, tiled.shape[1], -1), np.uint64(channels)
    for n in range(len(search)):
        kernel = kernels[n * len(kernels) // len(search)]
        padded, result = _padded(search[n], kernel, out[n], 1), out[n].reshape(out.shape[1], -1)
        for u in range(rows):
            for v in range(columns):
                for x in range(out.shape[2]):
                    for c in range(channels):
                        tiled[u, v, x, c] = kernel[u, v, c]
        for y in range(len(result)):
            for u in range(rows):
                row = np.uint64(y + u)
                for v in range(0, columns, BLOCK):
                    x0 = np.uint64(v) * step
                    x1 = x0 + step
                    x2 = x1 + step
                    x3 = x2 + step
                    for i in range(length):
                        result[y, i] += (
                            padded[row, x0 + i] * taps[u, v, i]
                            + padded[row, x1 + i] * taps[u, v + 1, i]
                            + padded[row, x2 + i] * taps[u, v + 2, i]
                            + padded[row, x3 + i] * taps[u, v + 3, i]
                        )


@compiled
def _window_sums(values: ndarray, rows: int, columns: int) -> ndarray:
    """Sums of [height, width, depth] over every window, by running totals."""
    height, width, depth = values.shape
    totals = np.zeros((height + 1, width + 1, depth))
    for y in range(height):
        for x in range(width):
            for c in range(depth):
                before = totals[y, x + 1, c] + totals[y + 1, x, c] - totals[y, x, c]
                totals[y + 1, x + 1, c] = values[y, x, c] + before
    below = totals[rows:, columns:] - totals[rows:, :-columns]
    return below - totals[:-rows, columns:] + totals[:-rows, :-columns]


@compiled
def _normalised_correlate(search: ndarray, kernels: ndarray, zero_mean: bool, out: ndarray) -> None:
    _, rows, columns, channels = kernels.shape
    tall, wide = out.shape[1] + rows - 1, out.shape[2] + columns - 1
    energies = np.empty((tall, wide, 1))
    for n in range(len(search)):
        kernel = kernels[n * len(kernels) // len(search)].copy()
        padded, least = _padded(search[n], kernel, out[n], 1), FLAT * np.square(kernel).sum()
        cells = padded.reshape(len(padded), -1, channels)
        if zero_mean:
            for c in range(channels):
                kernel[:, :, c] -= kernel[:, :, c].astype(np.float64).mean()
        for y in range(tall):
            for x in range(wide):
                energy = 0.0
                for c in range(channels):
                    energy += np.float64(cells[y, x, c]) ** 2
                energies[y, x, 0] = energy
        raw = _window_sums(energies, rows, columns)[:, :, 0]
        spread, own = raw.copy(), np.square(kernel).sum()
        if zero_mean:
            sums = _window_sums(cells[:tall, :wide], rows, columns)
            spread -= np.square(sums).sum(2) / (rows * columns)
        noise = 1e-13 * energies.sum()  # what the running totals can leave in an empty window
        _slide(padded, kernel, out[n])
        for y in range(out.shape[1]):
            for x in range(out.shape[2]):
                if own > least and spread[y, x] > FLAT * raw[y, x] + noise:
                    cosine = out[n, y, x] / math.sqrt(spread[y, x] * own)
                    out[n, y, x] = min(max(cosine, -1.0), 1.0)
                else:
                    out[n, y, x] = 0


def _arrays(search: ndarray, kernel: ndarray, same: bool, depthwise: bool = False) -> list[ndarray]:
    out = np.zeros(output_shape(search.shape, kernel.shape, same, depthwise), np.float32)
    return [np.ascontiguousarray(search, np.float32), np.ascontiguousarray(kernel, np.float32), out]


def cross_correlate(search: ndarray, kernel: ndarray, same: bool = False) -> ndarray:
    """Summed over the channels: [batch, height, width]."""
    search, kernel, out = _arrays(search, kernel, same)
    _cross_correlate(search, kernel, out)
    return out


def depthwise_correlate(search: ndarray, kernel: ndarray, same: bool = False) -> ndarray:
    """Each channel alone: [batch, height, width, channels]."""
    search, kernel, out = _arrays(search, kernel, same, depthwise=True)
    _depthwise_correlate(search, kernel, out)
    return out


def normalised_correlate(
    search: ndarray, kernel: ndarray, same: bool = False, zero_mean: bool = False
) -> ndarray:
    """The cosine of the kernel and each window, or 0 where either is flat: [batch, height, width].

    `zero_mean` first takes each channel's mean from both, as `cv2.TM_CCOEFF_NORMED` does.
    """
    search, kernel, out = _arrays(search, kernel, same)
    _normalised_correlate(search, kernel, zero_mean, out)
    return out
