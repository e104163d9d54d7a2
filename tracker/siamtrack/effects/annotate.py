"""Boxes, masks and trails, in the colours that the app shows."""

import numpy as np

from siamtrack.effects.base import Renderer
from siamtrack.effects.motion import CameraSteps, Motion
from siamtrack.formats.rows import ABSENT, Row
from siamtrack.geometry import Box
from siamtrack.media.drawing import TRAIL_LENGTH, Annotator, target_colour
from siamtrack.tracking.camera_motion.exact import ROUGH


class Annotate(Renderer):
    """Trails stay on the scenery when the camera moves."""

    effort = ROUGH

    def prepare(self) -> None:
        self._colours = {s.name: target_colour(s.id - 1) for s in self.clip.subjects}
        self._annotator, self._camera = Annotator(colours=self._colours), CameraSteps(ROUGH)

    def draw(self, image: np.ndarray, row: Row) -> np.ndarray:
        if self.motion:
            self._replay(self.motion, row.index)
            step = self.motion.camera[row.index]
        else:
            step = self._camera.advance(image, [box for _, _, box in row.visible(self.clip)])
        shown = {s.name: r for s, r in row.results.items() if not s.hidden and r is not ABSENT}
        return self._annotator.draw(image, {name: shown.get(name) for name in self._colours}, step)

    def _replay(self, motion: Motion, index: int) -> None:
        """Rebuilds the trails that lead up to this frame."""
        self._annotator = Annotator(colours=self._colours)
        tracks = dict(zip(self._colours, self.clip.tracks, strict=True))
        for frame in range(max(index - TRAIL_LENGTH, 0), index):
            boxes = {name: Box(*track.smoothed[frame]) for name, track in tracks.items()}
            self._annotator.extend_trails(boxes, motion.camera[frame])
