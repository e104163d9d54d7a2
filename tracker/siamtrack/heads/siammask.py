"""SiamMask: the attention head finds the box, and a closer look at it gives the mask.

The look is guided by the last mask, and by a memory of the first mask and a recent one.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from siamtrack.crops import Window, step_for
from siamtrack.geometry import Box, overlap
from siamtrack.heads.attention import Attention, Memory
from siamtrack.heads.segments import Segment
from siamtrack.runtime.base import Array, Call, Runtime, Steps

ZOOM = 2.0  # times the scale of other crops
ROOM = 56  # crop pixels, that a look adds to the box's width and height
SIDE_UNIT = 32  # crop pixels; few shapes of crop let a GPU batch its targets
LONGEST_SIDE = 256  # crop pixels
MEMORY_SIDE = 208  # crop pixels
MEMORY_EVERY = 4  # looks between new recent masks in the memory
PROMPT_SHARE = 0.5  # of the prompt, from the last mask's box; the rest is the tracked box
CORRECTION = 0.3  # how far a whole object's mask moves the tracked box towards its own
LEAST_AGREEMENT = 0.4  # the overlap of those two boxes
TRIALS = 2  # further masks of the first frame, each prompted by the one before
WHOLE = 0.8  # the last trial's overlap with the drawn box, for a whole object
PART_MARGIN = 0.1  # of the box's size, on each side
# Keys, values and a colour table, for the first mask and the recent one.
_BLANK = tuple(np.zeros(shape, np.float32) for shape in [(1, 1, 32), (1, 1, 32), (1, 4096)] * 2)


def _segment(
    runtime: Runtime, pixels: Array, halved: Array, corners: Array, prior: Array, *known: Array
) -> Sequence[Array]:
    """`known` is the mask memory, then the attention head's."""
    stride4, stride8, stride16 = runtime.run("backbone", pixels)
    memory, exemplars = known[: len(_BLANK)], known[len(_BLANK) :]
    correlated = runtime.run("attention", stride16, *exemplars)[2]
    if not runtime.weights.has("siammask_read"):
        return runtime.run("siammask", stride4, stride8, correlated, corners, prior)
    maps = stride4, stride8, stride16, correlated
    return runtime.run("siammask_read", halved, *maps, corners, prior, *memory)


def _memorise(runtime: Runtime, pixels: Array, halved: Array, mask: Array) -> Sequence[Array]:
    if not runtime.weights.has("siammask_write"):
        return [mask] * 3  # weights without a memory never read it
    return runtime.run("siammask_write", halved, *runtime.run("backbone", pixels)[1:], mask)


def _window_on(box: Box) -> Window:
    step = step_for(box.w, box.h) / ZOOM
    width, height = (
        min(LONGEST_SIDE, SIDE_UNIT * round((side / step + ROOM) / SIDE_UNIT)) for side in box[2:]
    )
    return Window(*box.centre, step, width, height)


def _pictures(frame: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The crop, and the crop at stride 2."""
    pixels = window.crop(frame)
    return pixels, cv2.resize(pixels[0], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)[None]


def _soft_mask(segment: Segment | None, window: Window) -> np.ndarray:
    """From 0 to 1, at stride 4."""
    width, height = window.width // 4, window.height // 4
    if segment is None:
        return np.zeros((1, height, width, 1), np.float32)
    logits = segment.resampled(window.region, width, height)
    return (0.5 + 0.5 * np.tanh(logits / 2))[None, :, :, None]


class SiamMask(Attention):
    def segment(
        self, template: Memory, frame: np.ndarray, box: Box, last: Segment | None
    ) -> Steps[Segment | None]:
        """A `last` without a memory is the user's own mask of this frame."""
        if last is None or not last.memory:
            return (yield from self._begin(template, frame, box, last))
        last = last.moved_to(box)
        found = yield from self._refine(template, frame, self._prompt(box, last), last)
        found = found._replace(tracked=box)
        if not found.whole:
            found = found.confined(PART_MARGIN)
        elif (own := found.box) and overlap(own, box) > LEAST_AGREEMENT:
            found = found._replace(tracked=box.towards(own, CORRECTION))
        if last.memory_age + 1 < MEMORY_EVERY or found.box is None:
            return found._replace(memory=last.memory, memory_age=last.memory_age + 1)
        recent = yield from self._memory_of(frame, found)
        return found._replace(memory=(*last.memory[: len(recent)], *recent))

    def _prompt(self, box: Box, last: Segment) -> Box:
        return box.towards(last.box or box, PROMPT_SHARE) if last.whole else box

    def _memory_of(self, frame: np.ndarray, segment: Segment) -> Steps[Sequence[Array]]:
        window = _window_on(segment.tracked)._replace(width=MEMORY_SIDE, height=MEMORY_SIDE)
        inputs = *_pictures(frame, window), _soft_mask(segment, window)
        return (yield Call(_memorise, inputs, on_device=True))

    def _begin(
        self, template: Memory, frame: np.ndarray, box: Box, given: Segment | None
    ) -> Steps[Segment]:
        """A mask that is free to grow stays in a whole object's box, and leaves a part's."""
        first = grown = given or (yield from self._refine(template, frame, box, None))
        for _ in range(TRIALS):
            grown = yield from self._refine(template, frame, grown.box or box, grown)
        whole = grown.box is not None and bool(overlap(grown.box, box) > WHOLE)
        first = given or first.confined(PART_MARGIN)
        memory = yield from self._memory_of(frame, first)
        return first._replace(whole=whole, memory=(*memory, *memory))

    def _refine(
        self, template: Memory, frame: np.ndarray, prompt: Box, last: Segment | None
    ) -> Steps[Segment]:
        window = _window_on(prompt)
        known = *(last.memory if last and last.memory else _BLANK), *template.keys_and_values
        hints = window.corners_of(prompt), _soft_mask(last, window)
        (logits,) = yield Call(_segment, (*_pictures(frame, window), *hints, *known))
        cv2.patchNaNs(logits[0])
        return Segment.of(logits[0], window.region, prompt, last is None or last.whole)
