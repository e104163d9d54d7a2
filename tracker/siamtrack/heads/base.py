"""What the frame loop needs from a method."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from siamtrack.crops import Window
from siamtrack.geometry import Box
from siamtrack.heads.segments import Segment
from siamtrack.runtime.base import Steps


class Exemplar(NamedTuple):
    pixels: np.ndarray  # a crop, [1, 112, 112, 4]
    corners: np.ndarray  # the target's box in it, [1, 4]

    @classmethod
    def cut(cls, frame: np.ndarray, box: Box) -> Exemplar:
        window = Window.on(box)
        return cls(window.crop(frame), window.corners_of(box))


class Peak(NamedTuple):
    """One place where the target may be: its score, centre and size in frame pixels."""

    score: float
    cx: float
    cy: float
    w: float
    h: float

    @classmethod
    def on(cls, box: Box, score: float = 1.0) -> Peak:
        return cls(score, *box.centre, box.w, box.h)

    @property
    def box(self) -> Box:
        return Box.around(self.cx, self.cy, self.w, self.h)


class Response(NamedTuple):
    peaks: list[Peak]  # best first; empty if the network gave nothing finite
    window: Window
    scores: np.ndarray  # a map over the window, for people to look at


@dataclass(frozen=True)
class Tuning:
    """How the frame loop treats one head."""

    # The sides of the search windows, from the easiest frames to the hardest.
    narrowest: int = 96  # crop pixels
    narrow: int = 128  # crop pixels
    wide: int = 224  # crop pixels
    widest: int = 352  # crop pixels
    survey: int = 256  # crop pixels, for each quarter of the occasional search for lookalikes
    # A window k times as wide as the narrow one is sampled k ** coarseness times as sparsely.
    coarseness: float = 0.5

    unmistakable: float = 0.72  # a score; above it, the next frame starts in the narrowest window
    sure: float = 0.6  # a score; above it, the box can be trusted
    doubt: float = 0.5  # a score; under it, the search is repeated in a wider window
    lost: float = 0.38  # a score; under it, the target is lost
    regain: float = 0.48  # a score, that a lost target must reach near its last place
    rechecks: bool = True  # the search goes on after a re-detection

    refresh_every: int | None = 20  # frames; None keeps the first exemplar alone
    stale: float = 0.65  # a score; under it, no frame is skipped and the exemplar is renewed early
    refresh_score: float = 0.5  # a score; under it, never

    window_weight: float = 0.8  # the share of a peak's merit that the cosine window can take
    window_reach: float = 120.0  # crop pixels from the prediction, where that window ends
    shape_penalty: float = 0.05  # the fall in log merit for each unit of change in size and ratio
    size_rate: float = 0.625  # a peak's share of the log size, at a score of 1


class Head[Template](ABC):
    tuning = Tuning()

    @abstractmethod
    def embed(self, first: Exemplar) -> Steps[Template]:
        """All that `search` needs to know about a target."""

    @abstractmethod
    def search(
        self, template: Template, frame: np.ndarray, window: Window, box: Box
    ) -> Steps[Response]:
        """Look in the window for a target about the size of `box`."""

    def refresh(
        self, template: Template, recent: Exemplar, frame: np.ndarray, box: Box
    ) -> Steps[Template]:
        """The template after a confident match, of which `recent` is the crop."""
        yield from ()
        return template

    def segment(
        self, template: Template, frame: np.ndarray, box: Box, last: Segment | None
    ) -> Steps[Segment | None]:
        """The boxed target's mask, if this method makes them; `last` is the previous frame's."""
        yield from ()
        return None
