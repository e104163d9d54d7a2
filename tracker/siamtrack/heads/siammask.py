"""SiamMask: the attention head finds the box, and a closer look at it gives the mask."""

from collections.abc import Sequence

import numpy as np

from siamtrack.crops import MASK_SIDE, MASK_ZOOM, Window
from siamtrack.geometry import Box, overlap
from siamtrack.heads.attention import Attention, Memory
from siamtrack.heads.segments import Segment
from siamtrack.runtime.base import Array, Call, Runtime, Steps

PROMPT_SHARE = 0.5  # of the prompt, from the last mask's box; the rest is the tracked box
CORRECTION = 0.3  # how far a whole object's mask moves the tracked box towards its own
LEAST_AGREEMENT = 0.4  # the overlap of those two boxes
TRIALS = 3  # masks of the first frame, each prompted by the one before
WHOLE = 0.8  # the last trial's overlap with the drawn box, for a whole object
PART_MARGIN = 0.1  # of the box's size, on each side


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
        if last is None:
            return (yield from self._first_segment(template, frame, box))
        found = yield from self._refine(template, frame, box, last.moved_to(box))
        if not found.whole:
            return found.confined(PART_MARGIN)
        own = found.box
        if own and overlap(own, box) > LEAST_AGREEMENT:
            return found._replace(tracked=box.towards(own, CORRECTION))
        return found

    def _first_segment(self, template: Memory, frame: np.ndarray, box: Box) -> Steps[Segment]:
        """A mask that is free to grow stays in a whole object's box, and leaves a part's."""
        first = grown = yield from self._refine(template, frame, box, None)
        for _ in range(TRIALS - 1):
            grown = yield from self._refine(template, frame, grown.box or box, grown)
        whole = grown.box is not None and bool(overlap(grown.box, box) > WHOLE)
        return first._replace(whole=whole).confined(PART_MARGIN)

    def _refine(
        self, template: Memory, frame: np.ndarray, box: Box, last: Segment | None
    ) -> Steps[Segment]:
        prompt = box.towards(last.box or box, PROMPT_SHARE) if last and last.whole else box
        window = Window.on(prompt, MASK_SIDE)
        window, side = window._replace(step=window.step / MASK_ZOOM), MASK_SIDE // 4
        prior = np.zeros((1, side, side, 1), np.float32)
        if last:
            prior[0, :, :, 0] = 0.5 + 0.5 * np.tanh(last.resampled(window.region, side, side) / 2)
        inputs = window.crop(frame), window.corners_of(prompt), prior, *template.keys_and_values
        (logits,) = yield Call(_segment, inputs)
        return Segment.of(np.nan_to_num(logits[0]), window.region, box, last is None or last.whole)
