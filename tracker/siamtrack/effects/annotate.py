"""Boxes, masks and trails, in the colours that the app shows."""

import numpy as np

from siamtrack.effects.base import Renderer
from siamtrack.formats.rows import ABSENT, Clip, Row
from siamtrack.media.drawing import Annotator, target_colour


class Annotate(Renderer):
    def __init__(self, clip: Clip, crop: tuple[int, int] | None = None) -> None:
        super().__init__(clip)
        self._colours = {subject.name: target_colour(subject.id - 1) for subject in clip.subjects}
        self._annotator = Annotator(colours=self._colours)

    def draw(self, image: np.ndarray, row: Row) -> np.ndarray:
        shown = {s.name: r for s, r in row.results.items() if not s.hidden and r is not ABSENT}
        return self._annotator.draw(image, {name: shown.get(name) for name in self._colours})
