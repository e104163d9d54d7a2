"""DSiam: SiamFC with two transforms that are learned from each confident frame.

Both are circular convolutions, one a channel, solved in the frequency domain. One turns the first
exemplar into the target as it now looks. The other fades the background of the search map.
"""

import dataclasses
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from siamtrack.crops import Window
from siamtrack.geometry import Box
from siamtrack.heads.base import Exemplar, Response
from siamtrack.heads.siamfc import ScalePyramid, exemplar_kernels, responses
from siamtrack.runtime.base import Array, Call, Runtime, Steps

SIDE = 160  # crop pixels
APPEARANCE_LAMBDA = 8.0  # times a channel's mean power
BACKGROUND_LAMBDA = 10.0  # times a channel's mean power
APPEARANCE_RATE = 0.15  # a refresh's share of the kernels
FADE_SIGMA = 48.0  # crop pixels


class Dynamic(NamedTuple):
    """Each field holds the shallow layer's array and the deep one's."""

    first: Sequence[Array]
    kernels: Sequence[Array]
    suppression: Sequence[Array]  # spectra


def solve_transform(xp: Any, source: Array, wanted: Array, strength: float) -> Array:
    """The spectrum of R that minimises |R * source - wanted|² + λ|R - identity|².

    λ is `strength` times the channel's mean power, so a large one gives plain SiamFC.
    """
    x, y = xp.fft.rfft2(source, None, (1, 2)), xp.fft.rfft2(wanted, None, (1, 2))
    power = x.real**2 + x.imag**2
    regulariser = strength * power.mean((1, 2))[:, None, None] + 1e-12
    return (x.conj() * y + regulariser) / (power + regulariser)


def apply_transform(xp: Any, spectrum: Array, maps: Array) -> Array:
    return xp.fft.irfft2(spectrum * xp.fft.rfft2(maps, None, (-3, -2)), maps.shape[-3:-1], (-3, -2))


@cache
def _fade() -> np.ndarray:
    line = np.exp(-0.5 * ((np.arange(SIDE) + 0.5 - SIDE / 2) / FADE_SIGMA) ** 2)
    return np.outer(line, line).astype(np.float32)[..., None]


def _embed(runtime: Runtime, pixels: Array) -> Sequence[Array]:
    return runtime.run("siamfc_embed", *runtime.run("backbone", pixels)[1:])


def _learn(
    runtime: Runtime, pixels: Array, corners: Array, scene: Array, faded: Array, *known: Array
) -> Sequence[Array]:
    xp, kernels = runtime.xp, []
    for first, old, now in zip(
        known[:2], known[2:], exemplar_kernels(runtime, pixels, corners), strict=True
    ):
        varied = apply_transform(xp, solve_transform(xp, first, now, APPEARANCE_LAMBDA), first)
        kernels.append(old + APPEARANCE_RATE * (varied - old))
    pairs = zip(_embed(runtime, scene), _embed(runtime, faded), strict=True)
    return *kernels, *(solve_transform(xp, *pair, BACKGROUND_LAMBDA) for pair in pairs)


def _search(runtime: Runtime, pyramid: Array, *known: Array) -> Sequence[Array]:
    maps = list(_embed(runtime, pyramid.reshape(-1, *pyramid.shape[2:])))
    for layer, spectrum in enumerate(known[2:]):
        levels = maps[layer].reshape(len(pyramid), -1, *maps[layer].shape[1:])
        maps[layer] = apply_transform(runtime.xp, spectrum[:, None], levels).reshape(
            maps[layer].shape
        )
    (logits,) = runtime.run("dsiam_fuse", *responses(runtime, maps, known[:2]))
    return [logits.reshape(len(pyramid), -1, *logits.shape[1:])]


class DSiam(ScalePyramid[Dynamic]):
    # An exemplar that follows the target's looks scores higher, and so does its drift.
    tuning = dataclasses.replace(
        ScalePyramid.tuning,
        sure=0.74,
        doubt=0.65,
        lost=0.56,
        regain=0.66,
        refresh_every=6,
        refresh_score=0.7,
    )

    def embed(self, first: Exemplar) -> Steps[Dynamic]:
        kernels = yield Call(exemplar_kernels, first, on_device=True)
        return Dynamic(kernels, kernels, ())

    def refresh(
        self, template: Dynamic, recent: Exemplar, frame: np.ndarray, box: Box
    ) -> Steps[Dynamic]:
        scene = Window.on(box, SIDE).crop(frame)
        mean = scene.mean((1, 2), np.float32, keepdims=True)
        faded = (mean + (scene - mean) * _fade()).astype(np.uint8)
        inputs = *recent, scene, faded, *template.first, *template.kernels
        learned = yield Call(_learn, inputs, on_device=True)
        return Dynamic(template.first, learned[:2], learned[2:])

    def search(
        self, template: Dynamic, frame: np.ndarray, window: Window, box: Box
    ) -> Steps[Response]:
        # The background transform fits only the window that it was learned on.
        suppression = template.suppression if window.width == window.height == SIDE else ()
        (logits,) = yield Call(
            _search, (self.crops(frame, window), *template.kernels, *suppression)
        )
        return self.decode(logits[0], window, box)
