"""The camera's motion over a whole video."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
from numpy.typing import ArrayLike

from siamtrack.tracking.camera_motion.exact import ExactMotion, Pose, transform

UNKNOWN = -1  # the shot of a frame that has no estimate
STILL_FRAMES = 5  # a camera at rest is looked at once in this many
DOUBT_FRAMES, DOUBT_SHARE = 15, 0.85  # how many frames in a row, and how many of them renewed


@dataclass(frozen=True, eq=False)
class CameraPath:
    """A row for each frame of the video. Only frames of one shot can be related to each other."""

    shots: np.ndarray
    to_scene: np.ndarray  # [n, 3, 3], from a frame's pixels to those of its shot's first frame
    # Where no reference frame lasts, the background is not one rigid picture: it is water, say, or
    # a street that the camera travels down.
    doubtful: np.ndarray
    spread: np.ndarray  # the share of the picture between the corners that show the motion

    def links(self, frames: ArrayLike, others: ArrayLike) -> np.ndarray:
        """Whether the motion from each of `frames` to each of `others` is known."""
        shots = self.shots[np.asarray(frames)]
        return (shots == self.shots[np.asarray(others)]) & (shots != UNKNOWN)

    def between(self, frames: ArrayLike, others: ArrayLike) -> np.ndarray:
        """[..., 3, 3] homographies from `frames` to `others`; NaN where the motion is unknown."""
        frames, others = np.asarray(frames), np.asarray(others)
        matrices = np.linalg.inv(self.to_scene[others]) @ self.to_scene[frames]
        return np.where(self.links(frames, others)[..., None, None], matrices, np.nan)

    def carry(self, points: ArrayLike, frames: ArrayLike, others: ArrayLike) -> np.ndarray:
        """Where the scenery at [..., 2] points of `frames` is in `others`; NaN where unknown."""
        return transform(self.between(frames, others), points)

    def stretch(self, points: np.ndarray, frames: np.ndarray, other: int) -> np.ndarray:
        """Length over width, on the `other` frame, of a small circle at each of [n, 2] points."""
        around = points + np.array([(0, 0), (1, 0), (0, 1)])[:, None]
        centre, right, below = self.carry(around, frames, other) @ (1, 1j)
        # A linear map is a rotation plus a reflection, each with a scale of its own.
        turn, mirror = (np.abs(right - centre + sign * (below - centre)) for sign in (-1j, 1j))
        return (turn + mirror) / np.abs(turn - mirror)


class PathEstimator:
    """Give it a video's frames in order, in one call or in many."""

    def __init__(self, length: int) -> None:
        self.stop = 0  # after the last frame that it has taken in
        self._motion = ExactMotion()
        self._pose: Pose | None = None
        self._shots, self._to_scene = np.full(length, UNKNOWN), np.tile(np.eye(3), (length, 1, 1))
        self._renewed, self._spread = np.zeros((2, length))

    def extend(
        self, frames: Iterable[tuple[int, float, np.ndarray]], tracks: Sequence[np.ndarray] = ()
    ) -> None:
        """Each of `tracks` is a target's [length, 4] boxes, with NaN where it has none; what is in
        them is ignored.
        """
        queue = ((image, [boxes[index] for boxes in tracks], index) for index, _, image in frames)
        while batch := list(islice(queue, STILL_FRAMES)):
            rest = self._pose and self._motion.is_still(*batch[-1][:2])
            for image, boxes, index in batch:
                if not rest:
                    self._pose = self._motion.advance(image, boxes)
                if pose := self._pose:
                    self._shots[index], self._to_scene[index] = pose.shot, pose.to_scene
                    self._renewed[index] = pose.renewed and not rest
                    self._spread[index] = pose.spread
                self.stop = index + 1

    def path(self) -> CameraPath:
        """As far as it is known now."""
        share = cv2.blur(self._renewed[:, None], (1, DOUBT_FRAMES))
        doubtful = cv2.dilate(share, np.ones((DOUBT_FRAMES, 1), np.uint8))[:, 0] > DOUBT_SHARE
        # A shot of one frame has detail, and yet lined up with nothing.
        numbers, counts = np.unique(self._shots[self._shots != UNKNOWN], return_counts=True)
        alone = np.isin(self._shots, numbers[counts == 1])
        shots = np.where(alone, UNKNOWN, self._shots)
        return CameraPath(shots, self._to_scene.copy(), doubtful | alone, self._spread.copy())
