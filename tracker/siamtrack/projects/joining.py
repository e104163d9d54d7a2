"""Fitting the track between two keyframes to both, for a target that `joins` them.

A leg goes on to the next keyframe's own frame, and its error there is spread over the frames
before. If it does not arrive, that keyframe stays pending, and a leg from it mends the stretch.
"""

from dataclasses import dataclass, replace

import numpy as np

from siamtrack.geometry import Box, overlap
from siamtrack.projects.legs import Leg
from siamtrack.projects.review import JOINING_OVERLAP
from siamtrack.projects.target import Target
from siamtrack.tracking.result import Result

MOST_FRAMES = 30  # that share an error; it says little about earlier ones


@dataclass
class JoinLeg(Leg):
    """Its `last` frame is the next keyframe."""

    arrival: Box | None = None

    def accepts(self, frame: int, result: Result) -> bool:
        if frame != self.last:
            return super().accepts(frame, result)
        self.arrival = None if result.lost else result.box
        return False

    def concluded(self, target: Target, frame: int) -> Target:
        target = super().concluded(target, frame)
        if self.arrival is None or overlap(self.arrival, target.keyframes[frame]) < JOINING_OVERLAP:
            return target
        low, high = sorted((self.origin, frame))
        between, frames = target.columns(low + 1, high), np.arange(low + 1, high)
        if not (between.visible & ~between.doubtful & (between.origins == self.origin)).all():
            return target
        shares = (1 - abs(frames - frame) / min(high - low, MOST_FRAMES)).clip(0)
        boxes = _corrected(between.boxes, shares[:, None], self.arrival, target.keyframes[frame])
        pending = target.pending - {(frame, -self.direction)}
        return replace(target, track=target.track.with_boxes(frames, boxes), pending=pending)


def joining(leg: Leg) -> Leg:
    """The leg, made to join if it can. Masks cannot be moved as boxes can: they are tracked from
    both ends instead.
    """
    target, beyond = leg.target, (leg.last or 0) + leg.direction
    if target.joins and not target.gives_masks and leg.whole and beyond in target.keyframes:
        return JoinLeg(**vars(replace(leg, last=beyond)))
    return leg


def _corrected(boxes: np.ndarray, shares: np.ndarray, found: Box, true: Box) -> np.ndarray:
    centres = boxes[:, :2] + boxes[:, 2:] / 2 + shares * np.subtract(true.centre, found.centre)
    sizes = boxes[:, 2:] * np.divide(true[2:], found[2:]) ** shares
    return np.hstack([centres - sizes / 2, sizes])
