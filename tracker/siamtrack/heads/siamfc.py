"""SiamFC and SA-Siam: NCC of two embeddings over a scale pyramid."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from siamtrack.crops import Window
from siamtrack.geometry import Box
from siamtrack.heads.base import Exemplar, Head, Peak, Response, Tuning
from siamtrack.heads.peaks import local_maxima
from siamtrack.runtime.base import Array, Call, Runtime, Steps

SCALES = (1.0, 1 / 1.05, 1.05)  # of the last size
SCALE_PENALTY = 0.1  # in logits
UPSAMPLE = 8  # samples a cell
STRIDE = 8  # crop pixels a cell
MOST_PEAKS = 4  # from one window
SOFTNESS = 2.5  # logits in one unit of the score's sigmoid


def exemplar_kernels(
    runtime: Runtime, pixels: Array, corners: Array, graphs: str = "siamfc"
) -> Sequence[Array]:
    return runtime.run(f"{graphs}_kernels", *runtime.run("backbone", pixels)[1:], corners)


def responses(runtime: Runtime, maps: Sequence[Array], kernels: Sequence[Array]) -> list[Array]:
    return [
        runtime.slide("normalised_correlate", layer, kernel)[..., None]
        for layer, kernel in zip(maps, kernels, strict=True)
    ]


def to_score(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / (2 * SOFTNESS))


def upsampled_peak(logits: np.ndarray, row: int, column: int) -> tuple[float, float, float]:
    """The height, and the crop coordinates, of the bicubic surface's top near this cell."""
    around = cv2.getRectSubPix(logits, (5, 5), (column, row))
    fine = cv2.resize(around, None, fx=UPSAMPLE, fy=UPSAMPLE, interpolation=cv2.INTER_CUBIC)
    _, height, _, top = cv2.minMaxLoc(fine[UPSAMPLE:-UPSAMPLE, UPSAMPLE:-UPSAMPLE])
    x, y = (
        (cell - 1.5 + (at + 0.5) / UPSAMPLE) * STRIDE + 0.5
        for cell, at in zip((column, row), top, strict=True)
    )
    return height, x, y


class ScalePyramid[Template](Head[Template]):
    """Decoding for the methods whose network gives a response and no box."""

    tuning = Tuning(
        narrowest=112,
        narrow=160,
        widest=288,
        survey=176,
        coarseness=0.0,  # the target must have the kernel's size
        doubt=0.6,
        sure=0.7,
        unmistakable=0.85,
        lost=0.5,
        regain=0.6,
        rechecks=False,  # boxes of a fixed ratio make poor exemplars for the detector
        refresh_every=None,
        window_reach=80,
        size_rate=0.6,
    )
    scales: Sequence[float] = SCALES

    def windows(self, window: Window) -> list[Window]:
        """A wide window only tells where to look, so it has one scale."""
        wide = min(window.width, window.height) > self.tuning.narrow
        scales = self.scales[:1] if wide else self.scales
        return [window._replace(step=window.step * scale) for scale in scales]

    def crops(self, frame: np.ndarray, window: Window) -> np.ndarray:
        """[1, scales, height, width, 4]."""
        return np.stack([level.crop(frame) for level in self.windows(window)], 1)

    def decode(self, logits: np.ndarray, window: Window, box: Box) -> Response:
        logits, windows, peaks = np.nan_to_num(logits, nan=-99), self.windows(window), []
        for row, column in local_maxima(logits.max(0), MOST_PEAKS):
            tops = [upsampled_peak(level, row, column) for level in logits]
            level = max(range(len(tops)), key=lambda at: tops[at][0] - SCALE_PENALTY * (at > 0))
            (height, x, y), (left, top, _, _) = tops[level], windows[level].region
            step, scale = windows[level].step, self.scales[level]
            score = 0.5 + 0.5 * math.tanh(height / (2 * SOFTNESS))
            peaks.append(Peak(score, left + x * step, top + y * step, box.w * scale, box.h * scale))
        return Response(sorted(peaks, reverse=True), window, to_score(logits[0]))


class SiamFC(ScalePyramid[Sequence[Array]]):
    graphs = "siamfc"

    def _kernels(self, runtime: Runtime, pixels: Array, corners: Array) -> Sequence[Array]:
        return exemplar_kernels(runtime, pixels, corners, self.graphs)

    def _search(self, runtime: Runtime, pyramid: Array, *kernels: Array) -> Sequence[Array]:
        features = runtime.run("backbone", pyramid.reshape(-1, *pyramid.shape[2:]))
        maps = runtime.run(f"{self.graphs}_embed", *features[1:])
        (logits,) = runtime.run(f"{self.graphs}_fuse", *responses(runtime, maps, kernels))
        return [logits.reshape(len(pyramid), -1, *logits.shape[1:])]

    def embed(self, first: Exemplar) -> Steps[Sequence[Array]]:
        return (yield Call(self._kernels, first, on_device=True))

    def search(
        self, template: Sequence[Array], frame: np.ndarray, window: Window, box: Box
    ) -> Steps[Response]:
        (logits,) = yield Call(self._search, (self.crops(frame, window), *template))
        return self.decode(logits[0], window, box)


class SASiam(SiamFC):
    """Its two embeddings are the appearance and the semantic branch."""

    graphs = "sasiam"
