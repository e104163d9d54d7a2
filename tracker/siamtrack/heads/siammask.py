"""SiamMask: the attention head finds the box, and a closer look at it gives the mask.

The look is guided by the last mask, and by a memory of the first mask and a recent one.
"""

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
MEMORY_EVERY = 4  # frames between new recent masks in the memory
_NO_PRIOR = np.zeros((1, MASK_SIDE // 4, MASK_SIDE // 4, 1), np.float32)
_BLANK = (np.zeros((1, (MASK_SIDE // 8) ** 2, 32), np.float32),) * 4  # keys and values, twice


def _segment(
    runtime: Runtime, pixels: Array, corners: Array, prior: Array, *known: Array
) -> Sequence[Array]:
    """`known` is the mask memory, then the attention head's."""
    stride4, stride8, stride16 = runtime.run("backbone", pixels)
    correlated = runtime.run("attention", stride16, *known[4:])[2]
    if runtime.weights.has("siammask_read"):
        inputs = stride8, stride16, correlated, corners, prior, *known[:4]
        stride8, correlated = runtime.run("siammask_read", *inputs)
    return runtime.run("siammask", stride4, stride8, correlated, corners, prior)


def _memorise(runtime: Runtime, pixels: Array, mask: Array) -> Sequence[Array]:
    if not runtime.weights.has("siammask_write"):
        return [mask, mask]  # weights without a memory never read it
    return runtime.run("siammask_write", *runtime.run("backbone", pixels)[1:], mask)


def _soft_mask(segment: Segment, region: Box) -> np.ndarray:
    """From 0 to 1, at stride 4."""
    logits = segment.resampled(region, MASK_SIDE // 4, MASK_SIDE // 4)
    return (0.5 + 0.5 * np.tanh(logits / 2))[None, :, :, None]


class SiamMask(Attention):
    def segment(
        self, template: Memory, frame: np.ndarray, box: Box, last: Segment | None
    ) -> Steps[Segment | None]:
        if last is None:
            found = yield from self._first_segment(template, frame, box)
            return (yield from self._remembering(frame, found, ()))
        found = yield from self._refine(template, frame, box, last.moved_to(box))
        if not found.whole:
            found = found.confined(PART_MARGIN)
        elif (own := found.box) and overlap(own, box) > LEAST_AGREEMENT:
            found = found._replace(tracked=box.towards(own, CORRECTION))
        if last.memory_age + 1 < MEMORY_EVERY or found.box is None:
            return found._replace(memory=last.memory, memory_age=last.memory_age + 1)
        return (yield from self._remembering(frame, found, last.memory[:2]))

    def _remembering(
        self, frame: np.ndarray, segment: Segment, first: Sequence[Array]
    ) -> Steps[Segment]:
        """With this mask as the recent one, and as the first if there is none."""
        region = segment.region
        pixels = Window(*region.centre, region.w / MASK_SIDE, MASK_SIDE, MASK_SIDE).crop(frame)
        recent = yield Call(_memorise, (pixels, _soft_mask(segment, region)), on_device=True)
        return segment._replace(memory=(*(first or recent), *recent))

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
        window = window._replace(step=window.step / MASK_ZOOM)
        prior = _soft_mask(last, window.region) if last else _NO_PRIOR
        known = *(last.memory if last and last.memory else _BLANK), *template.keys_and_values
        inputs = window.crop(frame), window.corners_of(prompt), prior, *known
        (logits,) = yield Call(_segment, inputs)
        return Segment.of(np.nan_to_num(logits[0]), window.region, box, last is None or last.whole)
