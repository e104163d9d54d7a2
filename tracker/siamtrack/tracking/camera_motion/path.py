"""The camera's motion over a whole video."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from siamtrack.tracking.camera_motion.exact import ExactMotion, transform

UNKNOWN = -1  # the shot of a frame that has no estimate
DOUBT_FRAMES, DOUBT_SHARE = 15, 0.85  # how many frames in a row, and how many of them renewed


@dataclass(frozen=True, eq=False)
class CameraPath:
    """A row for each frame of the video. Only frames of one shot can be related to each other."""

    shots: np.ndarray
    to_scene: np.ndarray  # [n, 3, 3], from a frame's pixels to those of its shot's first frame
    # Where no reference frame lasts, the background is not one rigid picture: it is water, say, or
    # a street that the camera travels down.
    doubtful: np.ndarray

    def between(self, frames: ArrayLike, others: ArrayLike) -> np.ndarray:
        """[..., 3, 3] homographies from `frames` to `others`; NaN where the motion is unknown."""
        frames, others = np.asarray(frames), np.asarray(others)
        linked = (self.shots[frames] == self.shots[others]) & (self.shots[frames] != UNKNOWN)
        matrices = np.linalg.inv(self.to_scene[others]) @ self.to_scene[frames]
        return np.where(linked[..., None, None], matrices, np.nan)

    def carry(self, points: ArrayLike, frames: ArrayLike, others: ArrayLike) -> np.ndarray:
        """Where the scenery at [..., 2] points of `frames` is in `others`; NaN where unknown."""
        return transform(self.between(frames, others), points)


def estimate_path(
    frames: Iterable[tuple[int, float, np.ndarray]], length: int, tracks: Sequence[np.ndarray] = ()
) -> CameraPath:
    """From some of a source's frames, in order. Each of `tracks` is a target's [length, 4] boxes,
    with NaN where it has none; what is in them is ignored.
    """
    motion = ExactMotion()
    shots, to_scene = np.full(length, UNKNOWN), np.tile(np.eye(3), (length, 1, 1))
    renewed = np.zeros(length)
    for index, _, image in frames:
        if pose := motion.advance(image, [boxes[index] for boxes in tracks]):
            shots[index], to_scene[index], renewed[index] = pose
    # A shot of one frame lined up with nothing.
    numbers, counts = np.unique(shots, return_counts=True)
    shots[np.isin(shots, numbers[counts == 1])] = UNKNOWN
    window = np.ones((DOUBT_FRAMES, 1), np.uint8)
    share = cv2.blur(renewed[:, None], (1, DOUBT_FRAMES))
    return CameraPath(shots, to_scene, cv2.dilate(share, window)[:, 0] > DOUBT_SHARE)
