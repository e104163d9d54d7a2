"""What every effect is."""

import math

import numpy as np

from siamtrack.effects.style import PLAIN
from siamtrack.formats.rows import Clip, Row
from siamtrack.geometry import Box


class Renderer:
    """Makes one video's frames, in order."""

    style = PLAIN  # of an effect that hides; set before the first frame

    def __init__(self, clip: Clip, crop: tuple[int, int] | None = None) -> None:
        self.clip, self.size = clip, crop or clip.size

    def draw(self, image: np.ndarray, row: Row) -> np.ndarray:
        """An image of `size`. Other outputs share `image`, so it must not change."""
        raise NotImplementedError


def pixels_under(box: Box, image: np.ndarray) -> tuple[slice, slice]:
    """Every pixel that the box touches."""
    left, top, right, bottom = box.clipped(image.shape[1], image.shape[0]).corners
    return slice(math.floor(top), math.ceil(bottom)), slice(math.floor(left), math.ceil(right))
