"""From a decoded picture to the image that a player would show."""

from copy import copy

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter


class Converter:
    """Applies a video's colour matrix, range, pixel shape and rotation tag."""

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame) -> None:
        self.stored_size = first.width, first.height
        self._width = max(1, round(first.width * (stream.sample_aspect_ratio or 1)))
        self._transposed, self._flip = _orientation(first)
        self._reformatter = VideoReformatter()

    def for_another_thread(self) -> "Converter":
        twin = copy(self)
        twin._reformatter = VideoReformatter()
        return twin

    @property
    def size(self) -> tuple[int, int]:
        width, height = self._width, self.stored_size[1]
        return (height, width) if self._transposed else (width, height)

    def __call__(self, picture: av.VideoFrame) -> np.ndarray:
        # One thread: the decoder's threads already fill the cores.
        bgr = self._reformatter.reformat(
            picture, self._width, self.stored_size[1], "bgr24", threads=1
        )
        image: np.ndarray = bgr.to_ndarray()
        if bgr is picture:  # the decoder may still refer to it, and callers draw on images
            image = image.copy()
        if self._transposed:
            image = cv2.transpose(image)
        if self._flip is not None:
            image = cv2.flip(image, self._flip)
        return np.ascontiguousarray(image)


def _orientation(picture: av.VideoFrame) -> tuple[bool, int | None]:
    """Whether to swap the axes, then OpenCV's flip code: any quarter turn, mirrored or not."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, None
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    mirrored = (c < 0, b < 0) if transposed else (a < 0, d < 0)
    return transposed, {(True, False): 1, (False, True): 0, (True, True): -1}.get(mirrored)
