"""SiamMask: the attention head finds the box, and a closer look at it gives the mask."""

from collections.abc import Sequence

import numpy as np

from tracker.crops import MASK_SIDE, MASK_ZOOM, Window
from tracker.geometry import Box
from tracker.heads.attention import Attention, Memory
from tracker.heads.segments import Segment
from tracker.runtime.base import Array, Call, Runtime, Steps

MASK_BOX_SHARE = 0.5  # of the prompt, from the last mask's box; the rest is the tracked box


def _prompt(last: Segment) -> Box:
    """The tracked box, drawn towards the last mask's own."""
    if (own := Box.of_mask(last.logits > 0)) is None:
        return last.tracked
    own_box = np.multiply(own, last.region.w / last.logits.shape[1])
    own_box[:2] += last.region[:2]
    return Box(*(MASK_BOX_SHARE * (own_box - last.tracked) + last.tracked).tolist())


def _segment(
    runtime: Runtime, pixels: Array, corners: Array, prior: Array, *memory: Array
) -> Sequence[Array]:
    stride4, stride8, stride16 = runtime.run("backbone", pixels)
    correlated = runtime.run("attention", stride16, *memory)[2]
    return runtime.run("siammask", stride4, stride8, correlated, corners, prior)


class SiamMask(Attention):
    def segment(
        self, template: Memory, frame: np.ndarray, box: Box, last: Segment | None
    ) -> Steps[Segment | None]:
        last = last and last.moved_to(box)
        prompt = _prompt(last) if last else box
        window = Window.on(prompt, MASK_SIDE)
        window, side = window._replace(step=window.step / MASK_ZOOM), MASK_SIDE // 4
        prior = np.zeros((1, side, side, 1), np.float32)
        if last:
            prior[0, :, :, 0] = 0.5 + 0.5 * np.tanh(last.resampled(window.region, side, side) / 2)
        inputs = window.crop(frame), window.corners_of(prompt), prior, *template.keys_and_values
        (logits,) = yield Call(_segment, inputs)
        return Segment(np.nan_to_num(logits[0]), window.region, box)
