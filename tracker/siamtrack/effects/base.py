"""What every effect is."""

import math
from typing import NamedTuple

import numpy as np

from siamtrack.effects.crop import Crop
from siamtrack.effects.motion import Motion
from siamtrack.effects.style import PLAIN, Style
from siamtrack.formats.rows import Clip, Row
from siamtrack.geometry import Box
from siamtrack.tracking.camera_motion.exact import Effort


class Options(NamedTuple):
    crop: Crop | None = None  # of an effect that crops
    style: Style = PLAIN  # of one that hides
    alpha: bool = False  # whether to draw BGRA, for one that can
    masked: frozenset[int] = frozenset()  # the ids of subjects that are known to have masks


USUAL = Options()


class Renderer:
    """Makes one video's frames."""

    effort: Effort | None = None  # with which it measures motion, if it uses any

    def __init__(self, clip: Clip, options: Options = USUAL, motion: Motion | None = None) -> None:
        """With `motion`, frames may be drawn in any order. An effect that `steadies` needs it."""
        self.clip, self.options, self.motion, self.size = clip, options, motion, clip.size
        self.prepare()

    def prepare(self) -> None:
        """What comes before the first frame, such as choosing another `size`."""

    def draw(self, image: np.ndarray, row: Row) -> np.ndarray:
        """An image of `size`. Other outputs share `image`, so it must not change."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """What the user should know about the frames that it has drawn."""
        return []


def pixels_under(box: Box, image: np.ndarray) -> tuple[slice, slice]:
    """Every pixel that the box touches."""
    left, top, right, bottom = box.clipped(image.shape[1], image.shape[0]).corners
    return slice(math.floor(top), math.ceil(bottom)), slice(math.floor(left), math.ceil(right))
