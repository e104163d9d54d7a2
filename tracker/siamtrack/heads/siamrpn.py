"""SiamRPN: depthwise correlation, then a score and a refined box for each anchor."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from siamtrack.crops import ANCHOR_RATIOS, TARGET, Window
from siamtrack.geometry import Box
from siamtrack.heads.base import Exemplar, Head, Response, Tuning
from siamtrack.heads.peaks import merge, strongest
from siamtrack.runtime.base import Array, Call, Runtime, Steps

ANCHORS = TARGET * np.array([(ratio**-0.5, ratio**0.5) for ratio in ANCHOR_RATIOS])
MOST_GROWTH = 2.0  # in logs; a wild offset must not overflow


class Kernels(NamedTuple):
    first: Array
    current: Array  # the mean of the first exemplar's and the recent one's


def _kernel(runtime: Runtime, pixels: Array) -> Sequence[Array]:
    return runtime.run("siamrpn_kernel", runtime.run("backbone", pixels)[2])


def _mean_kernel(runtime: Runtime, pixels: Array, first: Array) -> Sequence[Array]:
    return [(first + _kernel(runtime, pixels)[0]) / 2]


def _search(runtime: Runtime, pixels: Array, kernel: Array) -> Sequence[Array]:
    (embedded,) = runtime.run("siamrpn_embed", runtime.run("backbone", pixels)[2])
    response = runtime.slide("depthwise_correlate", embedded, kernel)
    return runtime.run("siamrpn_propose", response, embedded)


class SiamRPN(Head[Kernels]):
    tuning = Tuning(
        unmistakable=0.68,
        sure=0.55,
        doubt=0.45,
        lost=0.33,
        regain=0.43,
        refresh_score=0.45,
        stale=0.55,
    )

    def embed(self, first: Exemplar) -> Steps[Kernels]:
        (kernel,) = yield Call(_kernel, (first.pixels,), on_device=True)
        return Kernels(kernel, kernel)

    def refresh(
        self, template: Kernels, recent: Exemplar, frame: np.ndarray, box: Box
    ) -> Steps[Kernels]:
        (mean,) = yield Call(_mean_kernel, (recent.pixels, template.first), on_device=True)
        return Kernels(template.first, mean)

    def search(
        self, template: Kernels, frame: np.ndarray, window: Window, box: Box
    ) -> Steps[Response]:
        scores, deltas = yield Call(_search, (window.crop(frame), template.current))
        best = strongest(scores.ravel())
        rows, columns, anchors = np.unravel_index(best, scores.shape[1:])
        deltas, sizes = deltas.reshape(-1, 4)[best] / 2, ANCHORS[anchors]
        centres = np.stack([columns, rows], 1) * 16 + 0.5 + deltas[:, :2] * sizes
        sizes = sizes * np.exp(np.minimum(deltas[:, 2:], MOST_GROWTH))
        cells = np.column_stack([scores.ravel()[best], centres, sizes])
        return Response(merge(cells.tolist(), window), window, scores[0].max(2))
