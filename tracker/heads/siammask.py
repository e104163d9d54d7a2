"""SiamMask: the attention head finds the box, and a second look at it gives the mask."""

from collections.abc import Sequence

import cv2
import numpy as np

from tracker.crops import Window
from tracker.geometry import Box
from tracker.heads.attention import Attention, Memory
from tracker.runtime.base import Array, Call, Runtime, Steps

SIDE = 160


def _segment(runtime: Runtime, pixels: Array, corners: Array, *memory: Array) -> Sequence[Array]:
    stride4, stride8, stride16 = runtime.run("backbone", pixels)
    correlated = runtime.run("attention", stride16, *memory)[2]
    return runtime.run("siammask", stride4, stride8, correlated, corners)


def paste(logits: np.ndarray, region: Box, height: int, width: int) -> np.ndarray:
    """A frame-sized mask from logits that cover `region`."""
    mask = np.zeros((height, width), bool)
    left, top, right, bottom = (round(edge) for edge in region.clipped(width, height).corners)
    if right > left and bottom > top:
        scale = logits.shape[1] / region.w
        x, y = (left + 0.5 - region.x) * scale - 0.5, (top + 0.5 - region.y) * scale - 0.5
        mask[top:bottom, left:right] = 0 < cv2.warpAffine(
            logits,
            np.array(((scale, 0, x), (0, scale, y))),
            (right - left, bottom - top),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
    return mask


class SiamMask(Attention):
    def segment(self, template: Memory, frame: np.ndarray, box: Box) -> Steps[np.ndarray | None]:
        window = Window.on(box, SIDE)
        inputs = window.crop(frame), window.corners_of(box), *template.keys_and_values
        (logits,) = yield Call(_segment, inputs)
        return paste(logits[0], window.region, *frame.shape[:2])
