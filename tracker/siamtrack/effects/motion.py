"""How the camera and a target's pixels move from each frame to the next."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from siamtrack.formats.rows import Clip
from siamtrack.geometry import Box
from siamtrack.media.frames import Frame
from siamtrack.tracking.camera_motion.exact import FINE, Effort, ExactMotion, Pose, transform

WORKING_SIZE = 128  # pixels; a larger target is shrunk to this
_LINE = np.linspace(-0.3, 0.3, 5)
GRID = np.stack(np.meshgrid(_LINE, _LINE), -1).reshape(-1, 2)  # in box sizes, from its centre
WINDOW = 0.4  # of the box's shorter side, around each of those points
LEAST_WINDOW = 7  # pixels
MOST_RETURN_ERROR = 0.5  # working pixels, for a point followed forward and then back


class CameraSteps:
    """Give it a video's frames in order."""

    def __init__(self, effort: Effort) -> None:
        self._motion = ExactMotion(effort)
        self._pose: Pose | None = None

    def advance(self, image: np.ndarray, boxes: ArrayLike) -> np.ndarray:
        """The homography from the last frame to this one; NaN where that is unknown."""
        before, pose = self._pose, self._motion.advance(image, boxes)
        self._pose = pose
        if before is None or pose is None or before.shot != pose.shot:
            return np.full((3, 3), np.nan)
        return np.linalg.solve(pose.to_scene, before.to_scene)


class Motion:
    """A row for each frame of a video: the step from the frame before, or NaN if unknown."""

    def __init__(self, length: int, effort: Effort = FINE) -> None:
        self.effort = effort
        self.camera = np.full((length, 3, 3), np.nan)
        self.target = np.full((length, 2), np.nan)  # of the first that is shown
        self.restart()

    def restart(self) -> None:
        """Any frame may come next. Rows stand until they are measured again."""
        self._steps = CameraSteps(self.effort)
        self._before: np.ndarray | None = None

    def measure(self, frame: Frame, clip: Clip) -> None:
        """Takes consecutive frames. A row depends on no later box."""
        index, _, image = frame
        step = self._steps.advance(image, [track.boxes[index] for track in clip.tracks])
        self.camera[index], self.target[index] = step, np.nan
        if self._before is not None:
            boxes = clip.tracks[shown_places(clip)[0]].boxes[index - 1 : index + 1]
            self.target[index] = _target_step(self._before, image, boxes, step)
        self._before = image


def shown_places(clip: Clip) -> Sequence[int]:
    """Of the subjects that are not hidden; of all, if all are."""
    places = range(len(clip.subjects))
    return [place for place in places if not clip.subjects[place].hidden] or places


def _target_step(
    before: np.ndarray, after: np.ndarray, boxes: np.ndarray, camera: np.ndarray
) -> np.ndarray | float:
    """The median optical flow inside the box, which is far steadier than the box itself."""
    if np.isnan(boxes).any():
        return np.nan
    size, centres = boxes[0, 2:], boxes[:, :2] + boxes[:, 2:] / 2
    shrink = int(size.prod() ** 0.5 // WORKING_SIZE + 1)
    sides = np.minimum(size * 1.6, before.shape[1::-1]) // shrink + 4 * LEAST_WINDOW
    corners = (centres - sides * shrink / 2).round()
    first, second = (
        _grey_patch(image, Box(*corner, *sides * shrink), shrink)
        for image, corner in zip((before, after), corners, strict=True)
    )
    starts = (sides / 2 + GRID * size / shrink).astype(np.float32)
    window = (max(int(WINDOW * size.min() / shrink), LEAST_WINDOW),) * 2
    ends, there, _ = cv2.calcOpticalFlowPyrLK(first, second, starts, starts.copy(), winSize=window)
    returns, back, _ = cv2.calcOpticalFlowPyrLK(second, first, ends, ends.copy(), winSize=window)
    returned = np.hypot(*(returns - starts).T) < MOST_RETURN_ERROR
    found = np.logical_and(there, back).ravel() & returned
    if found.mean() < 0.25:
        return np.nan
    # The camera's roll moves each point by another amount than it moves the centre.
    offsets = GRID * size
    roll = transform(camera, centres[0] + offsets) - transform(camera, centres[0]) - offsets
    flow = (ends - starts) * shrink - np.nan_to_num(roll)
    return np.median(flow[found], 0) + corners[1] - corners[0]


def _grey_patch(image: np.ndarray, box: Box, shrink: int) -> np.ndarray:
    """`box` is on whole pixels, and may overhang the image."""
    size = int(box.w), int(box.h)
    patch = cv2.getRectSubPix(image, size, (box.centre[0] - 0.5, box.centre[1] - 0.5))
    grey = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
