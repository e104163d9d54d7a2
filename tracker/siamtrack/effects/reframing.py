"""What the effects that move a view over the picture share."""

import cv2
import numpy as np

from siamtrack.effects.base import Renderer
from siamtrack.effects.motion import Motion
from siamtrack.effects.smoothing import smooth
from siamtrack.errors import InputError
from siamtrack.formats.rows import Row
from siamtrack.geometry import Box
from siamtrack.tracking.camera_motion.exact import FINE, transform

ROOM = 2.5  # a view is at least this many times the target's size
LEAST_SHARE = 1 / 3  # of the frame's width and height
STEADYING_SECONDS = (0.5, 0.25, 0.12, 0.06)
SHAKE_SECONDS = STEADYING_SECONDS[0]  # the camera's motion is shake if it is quicker than this
CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
MOST_ROLL = 0.1  # radians; more is meant, and stays


class Reframing(Renderer):
    """A view of one size, with a centre and a turn for each of the clip's frames."""

    border, effort = cv2.BORDER_REPLICATE, FINE
    motion: Motion
    _extent: np.ndarray  # the view's width and height in the source
    _centres: np.ndarray
    _turns: np.ndarray  # complex: the camera's roll and zoom, which the view copies

    def view(self, frame: int) -> Box:
        """Before it is turned."""
        centre = self._centres[frame - self.clip.frames.start]
        return Box.around(*centre.tolist(), *self._extent.tolist())

    def outline(self, frame: int) -> np.ndarray:
        """The view's four corners on the source."""
        at = frame - self.clip.frames.start
        corners = (CORNERS * self._extent) @ (1, 1j) * self._turns[at]
        return self._centres[at] + np.column_stack([corners.real, corners.imag])

    def draw(self, image: np.ndarray, row: Row) -> np.ndarray:
        turn = self._turns[row.index - self.clip.frames.start]
        return crop_view(image, self.view(row.index), self.size, turn, self.border)

    def _of_clip(self, values: np.ndarray) -> np.ndarray:
        return values[self.clip.frames.start : self.clip.frames.stop]

    def _shake(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far the camera's shake has moved the scenery at each place, and how it has turned."""
        steps, before = self._of_clip(self.motion.camera), np.roll(places, 1, 0)
        moved = transform(steps, before)
        across = (transform(steps, before + np.array([1, 0])) - moved) @ (1, 1j)
        with np.errstate(invalid="ignore"):
            changes = np.column_stack([moved - before, np.log(np.abs(across)), np.angle(across)])
        # The worst jolts blur the scenery past matching. The target shows them, less its own pace.
        seen, frames = self._of_clip(self.motion.target), SHAKE_SECONDS * self.clip.source.fps
        if np.isfinite(pace := seen - changes[:, :2]).any():
            jolts = seen - smooth(bridged(pace), frames)
            changes[:, :2] = np.where(np.isnan(changes[:, :2]), jolts, changes[:, :2])
        path = np.nan_to_num(changes).cumsum(0)
        shake = path - smooth(path, frames)
        return shake[:, :2], np.exp(shake[:, 2:].clip(-MOST_ROLL, MOST_ROLL) @ (1, 1j))

    def _steadied(self, centres: np.ndarray, slack: np.ndarray) -> np.ndarray:
        """A smooth path that stays within about `slack` of the centres."""
        path = centres
        for seconds in STEADYING_SECONDS:  # each pass eases the bends that the last limit made
            limited = path.clip(centres - slack, centres + slack)
            path = smooth(limited, seconds * self.clip.source.fps)
        return path.clip(centres - 1.25 * slack, centres + 1.25 * slack)


def bridged(values: np.ndarray) -> np.ndarray:
    """With straight lines across the rows of NaN."""
    seen = np.flatnonzero(~np.isnan(values[:, 0]))
    if not len(seen):
        raise InputError("no target is in view on those frames, so there is nothing to follow")
    return np.stack([np.interp(np.arange(len(values)), seen, axis[seen]) for axis in values.T], 1)


def fitted(shape: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The largest size of this shape that fits."""
    return shape * np.min(room / shape)


def roomy_view(sizes: np.ndarray, largest: np.ndarray) -> np.ndarray:
    """A part of the `largest` view that suits a target of these sizes."""
    share = np.max(ROOM * np.nanpercentile(sizes, 90, 0) / largest)
    return largest * np.clip(share, LEAST_SHARE, 1)


def swing(extent: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """For each turn, how much further than without it a view's corners reach, across and down."""
    reach = np.outer(np.abs(turns.real), extent) + np.outer(np.abs(turns.imag), extent[::-1])
    return (reach - extent) / 2


def even(extent: np.ndarray) -> tuple[int, int]:
    width, height = np.maximum((extent + 0.75) // 2 * 2, 2).astype(int).tolist()
    return width, height


def crop_view(
    image: np.ndarray,
    view: Box,
    size: tuple[int, int],
    turn: complex = 1,
    border: int = cv2.BORDER_REPLICATE,
) -> np.ndarray:
    """This part of the image at this size, placed to a fraction of a pixel so that pans glide."""
    axes = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]]) * view[2:] / size
    origin = np.subtract(view.centre, 0.5) - axes @ np.subtract(size, 1) / 2
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    matrix = np.column_stack([axes, origin])
    return cv2.warpAffine(image, matrix, size, flags=flags, borderMode=border)
