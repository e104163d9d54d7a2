"""SINT: sample boxes around the last one and take the best match to the first exemplar."""

import math
from collections.abc import Sequence

import numpy as np

from siamtrack.crops import Window
from siamtrack.geometry import Box
from siamtrack.heads.base import Exemplar, Head, Peak, Response, Tuning
from siamtrack.heads.peaks import local_maxima
from siamtrack.runtime.base import Array, Call, Runtime, Steps

GRID = 15  # coarse samples across the window
MARGIN = 24  # crop pixels
MOST_PEAKS = 3  # from one window
SHARPNESS = 60.0  # the rise in a fine sample's log vote for each unit of similarity
# Fine samples around a coarse peak: shifts in grid steps, and log changes of width and height.
_SHIFTS = np.linspace(-0.7, 0.7, 5)
_GROWTHS = ((0, 0), (0.06, 0.06), (-0.06, -0.06), (0.05, -0.05), (-0.05, 0.05))
FINE = np.array([(x, y, *growth) for x in _SHIFTS for y in _SHIFTS for growth in _GROWTHS])


def _features(runtime: Runtime, pixels: Array) -> Sequence[Array]:
    return runtime.run("backbone", pixels)[1:]


def _describe(runtime: Runtime, pixels: Array, corners: Array) -> Sequence[Array]:
    return runtime.run("sint", *_features(runtime, pixels), corners[:, None])


def _match(runtime: Runtime, fine: Array, coarse: Array, boxes: Array, first: Array) -> list[Array]:
    return [(runtime.run("sint", fine, coarse, boxes)[0] * first).sum(2)]


def _corners(samples: np.ndarray) -> np.ndarray:
    centres, halves = samples[..., :2].reshape(1, -1, 2), samples[..., 2:].reshape(1, -1, 2) / 2
    return np.concatenate([centres - halves, centres + halves], 2, dtype=np.float32)


class SINT(Head[Array]):
    tuning = Tuning(
        narrowest=128,
        narrow=160,
        widest=288,
        survey=176,
        coarseness=0.0,  # its sampled boxes are of about the exemplar's size
        doubt=0.35,
        sure=0.45,
        lost=0.25,
        regain=0.45,
        refresh_every=None,
        window_reach=90,
        size_rate=0.8,
    )

    def embed(self, first: Exemplar) -> Steps[Array]:
        return (yield Call(_describe, first, on_device=True))[0]

    def search(
        self, template: Array, frame: np.ndarray, window: Window, box: Box
    ) -> Steps[Response]:
        features = yield Call(_features, (window.crop(frame),), on_device=True)
        xs, ys = (np.linspace(MARGIN, side - MARGIN, GRID) for side in window[3:])
        size = np.array(box[2:]) / window.step
        coarse = np.stack(np.broadcast_arrays(xs, ys[:, None], *size), 2)
        (similarity,) = yield Call(_match, (*features, _corners(coarse), template))
        grid = np.nan_to_num(similarity.reshape(GRID, GRID))
        centres = np.array([coarse[place][:2] for place in local_maxima(grid, MOST_PEAKS)])
        centres = centres[:, None] + FINE[:, :2] * (xs[1] - xs[0], ys[1] - ys[0])
        fine = np.concatenate(np.broadcast_arrays(centres, size * np.exp(FINE[:, 2:])), 2)
        (similarity,) = yield Call(_match, (*features, _corners(fine), template))
        peaks, (left, top, _, _) = [], window.region
        for samples, values in zip(fine, similarity.reshape(len(fine), -1), strict=True):
            if math.isfinite(best := float(values.max())):
                votes = np.exp(SHARPNESS * (values - best))
                x, y, w, h = (votes @ samples / votes.sum() * window.step).tolist()
                peaks.append(Peak(float(_to_score(best)), left + x, top + y, w, h))
        margin = round(MARGIN / (xs[1] - xs[0]) - 0.5)
        return Response(sorted(peaks, reverse=True), window, np.pad(_to_score(grid), margin))


def _to_score(similarity: float | np.ndarray) -> np.ndarray:
    return np.clip(similarity, 0, 1) ** 2
