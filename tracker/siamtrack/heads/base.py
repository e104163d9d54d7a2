"""What the frame loop needs from a method."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from siamtrack.crops import Window
from siamtrack.geometry import Box
from siamtrack.heads.segments import Segment
from siamtrack.runtime.base import Steps

Template = TypeVar("Template")


class Exemplar(NamedTuple):
    pixels: np.ndarray  # a crop, [1, 112, 112, 4]
    corners: np.ndarray  # the target's box in it, [1, 4]

    @classmethod
    def cut(cls, frame: np.ndarray, box: Box) -> "Exemplar":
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
    def on(cls, box: Box, score: float = 1.0) -> "Peak":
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
    """How the frame loop treats one head's scores. Lengths are in crop pixels."""

    narrowest: int = 128  # the search windows, from the easiest frames to the hardest
    narrow: int = 160
    wide: int = 224
    widest: int = 352
    survey: int = 512  # the occasional look for lookalikes
    unmistakable: float = 0.72  # above this, the narrowest window will do
    sure: float = 0.6  # above this, the next frame starts with the narrow window
    doubt: float = 0.5  # under this, look again in a wider window
    lost: float = 0.38
    regain: float = 0.48  # what a lost target must score where it was last seen
    appeals: bool = True  # go on looking after a doubtful find
    refresh_every: int | None = 20
    stale: float = 0.65  # under this, refresh early
    refresh_score: float = 0.5
    window_weight: float = 0.8
    window_reach: float = 120.0  # where the cosine window ends
    shape_penalty: float = 0.05
    size_rate: float = 0.625


class Head(ABC, Generic[Template]):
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
        """The template after a confident sighting, of which `recent` is the crop."""
        yield from ()
        return template

    def segment(
        self, template: Template, frame: np.ndarray, box: Box, last: Segment | None
    ) -> Steps[Segment | None]:
        """The boxed target's mask, if this method makes them; `last` is the previous frame's."""
        yield from ()
        return None
