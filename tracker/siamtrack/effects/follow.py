"""A steady crop that keeps the targets in view."""

import cv2
import numpy as np

from siamtrack.effects.base import Renderer
from siamtrack.effects.smoothing import smooth
from siamtrack.formats.rows import Clip, Row
from siamtrack.geometry import Box

ROOM = 2.5  # the view is this many times the target's size
LEAST_SHARE = 1 / 3  # of the frame's width and height
STEADYING_SECONDS = (0.5, 0.25, 0.12, 0.06)


class Follow(Renderer):
    """The view keeps one size. While no target is seen, it glides to where one is seen next."""

    def __init__(self, clip: Clip, crop: tuple[int, int] | None = None) -> None:
        shown = [t for s, t in zip(clip.subjects, clip.tracks, strict=True) if not s.hidden]
        boxes = np.stack([track.smoothed for track in shown or clip.tracks])
        low = np.fmin.reduce(boxes[..., :2])
        high = np.fmax.reduce(boxes[..., :2] + boxes[..., 2:])
        seen = np.flatnonzero(~np.isnan(low[:, 0]))
        frames = np.arange(len(low))
        low, high = (
            np.stack([np.interp(frames, seen, axis[seen]) for axis in edge.T], 1)
            for edge in (low, high)
        )
        whole = np.array(clip.size)
        if crop is None:
            share = np.max(ROOM * np.percentile((high - low)[seen], 90, 0) / whole)
            width, height = np.maximum(whole * np.clip(share, LEAST_SHARE, 1) // 2 * 2, 2)
            crop = int(width), int(height)
        super().__init__(clip, crop)
        # A view larger than the frame keeps its shape and is enlarged.
        self._view = np.array(crop) * min(1, *(whole / crop))
        centres = (low + high) / 2
        slack = np.maximum(self._view - (high - low), 0) * 0.4
        path = centres
        for seconds in STEADYING_SECONDS:  # each pass eases the bends that the last limit made
            path = smooth(path.clip(centres - slack, centres + slack), seconds * clip.source.fps)
        path = path.clip(centres - 1.25 * slack, centres + 1.25 * slack)
        self._corners = (path - self._view / 2).clip(0, np.maximum(whole - self._view, 0))

    def view(self, frame: int) -> Box:
        return Box(*self._corners[frame].tolist(), *self._view.tolist())

    def draw(self, image: np.ndarray, row: Row) -> np.ndarray:
        return crop_view(image, self.view(row.index), self.size)


def crop_view(image: np.ndarray, view: Box, size: tuple[int, int]) -> np.ndarray:
    """This part of the image at this size, placed to a fraction of a pixel so that pans glide."""
    sx, sy = view.w / size[0], view.h / size[1]
    matrix = np.array([[sx, 0, view.x + (sx - 1) / 2], [0, sy, view.y + (sy - 1) / 2]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
