"""Boxes, masks and trails, in the colours that the app shows."""

import numpy as np

from siamtrack.effects.base import Renderer
from siamtrack.formats.rows import ABSENT, Clip, Row
from siamtrack.media.drawing import PALETTE, Annotator


class Annotate(Renderer):
    def __init__(self, clip: Clip, crop: tuple[int, int] | None = None) -> None:
        super().__init__(clip)
        self._annotator = Annotator()
        # The annotator colours by place and the app by id, so gaps get names that no target can.
        self._names: list[str] = []
        for subject in clip.subjects:
            while (subject.id - 1 - len(self._names)) % len(PALETTE):
                self._names.append(f"\n{len(self._names)}")
            self._names.append(subject.name)

    def draw(self, image: np.ndarray, row: Row) -> np.ndarray:
        shown = {s.name: r for s, r in row.results.items() if not s.hidden and r is not ABSENT}
        return self._annotator.draw(image, {name: shown.get(name) for name in self._names})
