"""Between the pixels of any frame and the scene's axes."""

import numpy as np
from numpy.typing import ArrayLike

from siamtrack.errors import InputError
from siamtrack.projects.calibration import Calibration
from siamtrack.tracking.camera_motion.exact import transform
from siamtrack.tracking.camera_motion.path import UNKNOWN, CameraPath


class Coordinates:
    """With no `path`, the camera is fixed. Points that cannot be placed come out as NaN."""

    def __init__(
        self, calibration: Calibration, height: int, path: CameraPath | None, frames: range
    ) -> None:
        self.path = path
        # The frame whose pixels the axes are fixed to.
        self.reference = next(
            iter(calibration.frames), _main_shot_start(path, frames) if path else 0
        )
        to_plane = calibration.to_plane(height)
        origin = np.zeros(2)
        if calibration.origin:
            drawn = self.carry(calibration.origin, calibration.origin_frame, self.reference)
            if np.isnan(drawn).any() and calibration.origin_frame != self.reference:
                raise InputError(
                    f"the camera's motion is unknown between the scale's frame {self.reference} "
                    f"and the origin's frame {calibration.origin_frame}: put both on one frame"
                )
            origin = transform(to_plane, calibration.origin if np.isnan(drawn).any() else drawn)
            if np.isnan(origin).any():
                raise InputError("the origin lies beyond the horizon of the rectangle's plane")
        cos, sin = np.cos(np.radians(calibration.tilt)), np.sin(np.radians(calibration.tilt))
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        self._to_scene = turn @ [[1, 0, -origin[0]], [0, 1, -origin[1]], [0, 0, 1]] @ to_plane

    def carry(self, points: ArrayLike, frames: ArrayLike, other: int) -> np.ndarray:
        """Where the scenery at these points of `frames` is on the `other` frame."""
        return self.path.carry(points, frames, other) if self.path else np.asarray(points, float)

    def in_scene(self, points: ArrayLike, frames: ArrayLike) -> np.ndarray:
        return transform(self._from(frames), points)

    def in_picture(self, points: ArrayLike, frame: int) -> np.ndarray:
        return transform(np.linalg.inv(self._from(frame)), points)

    def _from(self, frames: ArrayLike) -> np.ndarray:
        if self.path is None:
            return self._to_scene
        return self._to_scene @ self.path.between(frames, self.reference)


def _main_shot_start(path: CameraPath, frames: range) -> int:
    shots = path.shots[frames.start : frames.stop]
    longest = np.bincount(shots[shots != UNKNOWN], minlength=1).argmax()
    return frames.start + int((shots == longest).argmax())
