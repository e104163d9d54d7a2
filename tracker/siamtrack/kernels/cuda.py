"""The kernels in numba CUDA. They take device arrays, and write to `out` on `stream` if given.

Neighbouring threads take neighbouring channels, so their loads coalesce.
"""

import math
import warnings
from typing import Any

import numba.cuda
import numpy as np
from numba import float32

from siamtrack.kernels.shapes import FLAT, output_shape

cuda: Any = numba.cuda  # its annotations do not describe device code
DeviceArray = Any
LANES = 32  # threads that share one summed output
THREADS = 128
SUMMED, NORMALISED, ZERO_MEAN = range(3)


@cuda.jit(device=True)
def _read(search: DeviceArray, n: int, y: int, x: int, c: int) -> Any:
    if 0 <= y < search.shape[1] and 0 <= x < search.shape[2]:
        return search[n, y, x, c]
    return float32(0)


@cuda.jit(device=True)
def _origin(search: DeviceArray, kernels: DeviceArray, out: DeviceArray, place: int) -> Any:
    """An output's sample, row and column; its kernel; and the first row and column it reads."""
    n, y = place // (out.shape[1] * out.shape[2]), place // out.shape[2] % out.shape[1]
    x = place % out.shape[2]
    top = y - (out.shape[1] + kernels.shape[1] - 1 - search.shape[1]) // 2
    left = x - (out.shape[2] + kernels.shape[2] - 1 - search.shape[2]) // 2
    return n, y, x, n * kernels.shape[0] // search.shape[0], top, left


@cuda.jit(cache=True)
def _depthwise(search: DeviceArray, kernels: DeviceArray, out: DeviceArray) -> None:
    index = cuda.grid(1)
    if index < out.size:
        c, total = index % out.shape[3], float32(0)
        n, y, x, k, top, left = _origin(search, kernels, out, index // out.shape[3])
        for u in range(kernels.shape[1]):
            for v in range(kernels.shape[2]):
                total += _read(search, n, top + u, left + v, c) * kernels[k, u, v, c]
        out[n, y, x, c] = total


@cuda.jit(cache=True)
def _summed(search: DeviceArray, kernels: DeviceArray, mode: int, out: DeviceArray) -> None:
    n, y, x, k, top, left = _origin(search, kernels, out, cuda.blockIdx.x)
    rows, columns, lane = kernels.shape[1], kernels.shape[2], cuda.threadIdx.x
    product = spread = own = mean_energy = own_mean_energy = float32(0)
    for c in range(lane, kernels.shape[3], LANES):
        mean = own_mean = float32(0)
        if mode == ZERO_MEAN:
            for u in range(rows):
                for v in range(columns):
                    mean += _read(search, n, top + u, left + v, c)
                    own_mean += kernels[k, u, v, c]
            mean, own_mean = mean / float32(rows * columns), own_mean / float32(rows * columns)
        for u in range(rows):
            for v in range(columns):
                value = _read(search, n, top + u, left + v, c) - mean
                weight = kernels[k, u, v, c] - own_mean
                product += value * weight
                spread += value * value
                own += weight * weight
        mean_energy += mean * mean
        own_mean_energy += own_mean * own_mean
    # Each lane leaves what is above the flatness limit, so that the first lane needs three sums.
    limit = float32(FLAT * rows * columns)
    parts = cuda.shared.array((3, LANES), float32)
    parts[0, lane] = product
    parts[1, lane], parts[2, lane] = spread - limit * mean_energy, own - limit * own_mean_energy
    cuda.syncthreads()
    if lane == 0:
        product = spread = own = float32(0)
        for other in range(LANES):
            product += parts[0, other]
            spread += parts[1, other]
            own += parts[2, other]
        if mode == SUMMED:
            out[n, y, x] = product
        elif spread > 0 and own > 0:
            cosine = product / (math.sqrt(spread) * math.sqrt(own))
            out[n, y, x] = min(max(cosine, float32(-1)), float32(1))
        else:
            out[n, y, x] = 0


def _launch(
    search: DeviceArray, kernel: DeviceArray, same: bool, mode: int | None, out: Any, stream: Any
) -> DeviceArray:
    shape = output_shape(search.shape, kernel.shape, same, depthwise=mode is None)
    if out is None:
        out = cuda.device_array(shape, np.float32, stream=stream)
    elif tuple(out.shape) != shape:
        raise ValueError(f"out has the shape {out.shape}, not {shape}")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Grid size")  # one target cannot fill a GPU
        if mode is None:
            _depthwise[-(-math.prod(shape) // THREADS), THREADS, stream](search, kernel, out)
        else:
            _summed[math.prod(shape), LANES, stream](search, kernel, mode, out)
    return out


def cross_correlate(
    search: DeviceArray, kernel: DeviceArray, same: bool = False, out: Any = None, stream: Any = 0
) -> DeviceArray:
    return _launch(search, kernel, same, SUMMED, out, stream)


def depthwise_correlate(
    search: DeviceArray, kernel: DeviceArray, same: bool = False, out: Any = None, stream: Any = 0
) -> DeviceArray:
    return _launch(search, kernel, same, None, out, stream)


def normalised_correlate(
    search: DeviceArray,
    kernel: DeviceArray,
    same: bool = False,
    zero_mean: bool = False,
    out: Any = None,
    stream: Any = 0,
) -> DeviceArray:
    return _launch(search, kernel, same, ZERO_MEAN if zero_mean else NORMALISED, out, stream)
