"""The default method: pixel-wise correlation with the first exemplar and a recent one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from siamtrack.crops import TARGET, Window
from siamtrack.geometry import Box
from siamtrack.heads.base import Exemplar, Head, Response
from siamtrack.heads.peaks import merge, strongest
from siamtrack.runtime.base import Array, Call, Runtime, Steps


class Memory(NamedTuple):
    first: tuple[Array, Array]  # its features and its box, so that it is embedded once
    keys_and_values: Sequence[Array]


def _remember_first(runtime: Runtime, pixels: Array, corners: Array) -> Sequence[Array]:
    first = runtime.run("backbone", pixels)[2], corners
    return *first, *runtime.run("attention_memory", *first, *first)


def _remember_recent(
    runtime: Runtime, pixels: Array, corners: Array, *first: Array
) -> Sequence[Array]:
    return runtime.run("attention_memory", *first, runtime.run("backbone", pixels)[2], corners)


def _search(runtime: Runtime, pixels: Array, *memory: Array) -> Sequence[Array]:
    return runtime.run("attention", runtime.run("backbone", pixels)[2], *memory)[:2]


class Attention(Head[Memory]):
    def embed(self, first: Exemplar) -> Steps[Memory]:
        features, corners, *memory = yield Call(_remember_first, first, on_device=True)
        return Memory((features, corners), memory)

    def refresh(
        self, template: Memory, recent: Exemplar, frame: np.ndarray, box: Box
    ) -> Steps[Memory]:
        memory = yield Call(_remember_recent, (*recent, *template.first), on_device=True)
        return Memory(template.first, memory)

    def search(
        self, template: Memory, frame: np.ndarray, window: Window, box: Box
    ) -> Steps[Response]:
        scores, edges = yield Call(_search, (window.crop(frame), *template.keys_and_values))
        flat, columns, unit = scores.ravel(), scores.shape[2], TARGET / 2
        best = strongest(flat)
        cells = (
            (
                score,
                index % columns * 16 + 0.5 + (right - left) * unit / 2,
                index // columns * 16 + 0.5 + (below - above) * unit / 2,
                (left + right) * unit,
                (above + below) * unit,
            )
            for index, score, (left, above, right, below) in zip(
                best.tolist(), flat[best].tolist(), edges.reshape(-1, 4)[best].tolist(), strict=True
            )
        )
        return Response(merge(cells, window), window, scores[0, :, :, 0])
