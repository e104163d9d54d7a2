"""The path of a steady crop that keeps the targets in view."""

from collections.abc import Sequence

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import Box
from siamtrack.media.effects import crop_view
from siamtrack.projects.smoothing import smooth
from siamtrack.projects.target import Target
from siamtrack.projects.video import Video

ROOM = 2.5  # the view is this many times the target's size
LEAST_SHARE = 1 / 3  # of the frame's width and height
STEADYING_SECONDS = (0.5, 0.25, 0.12, 0.06)


class Follow:
    """The view keeps one size. While no target is seen, it glides to where one is seen next."""

    def __init__(
        self, targets: Sequence[Target], video: Video, size: tuple[int, int] | None = None
    ) -> None:
        boxes = np.stack([target.columns(0, video.length).boxes for target in targets])
        low = np.fmin.reduce(boxes[..., :2])
        high = np.fmax.reduce(boxes[..., :2] + boxes[..., 2:])
        seen = np.flatnonzero(~np.isnan(low[:, 0]))
        frames = np.arange(video.length)
        low, high = (
            np.stack([np.interp(frames, seen, axis[seen]) for axis in edge.T], 1)
            for edge in (low, high)
        )
        whole = np.array(video.size)
        if size is None:
            share = np.max(ROOM * np.percentile((high - low)[seen], 90, 0) / whole)
            width, height = np.maximum(whole * np.clip(share, LEAST_SHARE, 1) // 2 * 2, 2)
            size = int(width), int(height)
        check_crop(size)
        self.size = size
        # A view larger than the frame keeps its shape and is enlarged.
        self._view = np.array(size) * min(1, *(whole / size))
        centres = (low + high) / 2
        slack = np.maximum(self._view - (high - low), 0) * 0.4
        path = centres
        for seconds in STEADYING_SECONDS:  # each pass eases the bends that the last limit made
            path = smooth(path.clip(centres - slack, centres + slack), seconds * video.fps)
        path = path.clip(centres - 1.25 * slack, centres + 1.25 * slack)
        self._corners = (path - self._view / 2).clip(0, np.maximum(whole - self._view, 0))

    def view(self, frame: int) -> Box:
        return Box(*self._corners[frame].tolist(), *self._view.tolist())

    def apply(self, image: np.ndarray, frame: int) -> np.ndarray:
        return crop_view(image, self.view(frame), self.size)


def check_crop(size: tuple[int, int]) -> None:
    if not all(2 <= side <= 8192 for side in size):
        raise InputError("a crop's sides must be from 2 to 8192 pixels, not {}x{}".format(*size))
