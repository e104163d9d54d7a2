"""The precise loop with no network: a test says what each tracker sees on each frame."""

from types import SimpleNamespace

import cv2
import numpy as np

from siamtrack.geometry import Box
from siamtrack.heads.base import Tuning
from siamtrack.precise.loop import PreciseLoop
from siamtrack.precise.patches import Patch, Window
from siamtrack.precise.sam import Proposal
from siamtrack.tracking.result import Result

SHAPE = 200, 400, 3
HOME, NEAR, FAR = Box(60, 80, 40, 40), Box(105, 80, 40, 40), Box(300, 80, 40, 40)


def texture(seed, size):
    coarse = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def disc(box):
    """The mask of the ellipse in a box."""
    y, x = np.mgrid[: SHAPE[0], : SHAPE[1]] + 0.5
    cx, cy = box.centre
    return np.hypot((x - cx) / box.w, (y - cy) / box.h) < 0.5


def picture(*boxes, seed=1, gain=1):
    """A textured disc in each box."""
    frame = texture(0, SHAPE[1::-1])
    for box in boxes:
        layer, (x, y, w, h) = frame.copy(), map(int, box)
        layer[y : y + h, x : x + w] = texture(seed, (w, h)) * gain
        frame[disc(box)] = layer[disc(box)]
    return frame


def patch_of(mask, around):
    return Patch.of(mask, Window.around(around, 2, SHAPE), 112)


class FakeSegmenter:
    """It sees the discs in `seen` that lie in its window."""

    def __init__(self):
        self.seen, self.presence = {}, 5.0  # boxes, with their qualities
        self.prompts, self.looks, self.memories = [], [], []

    def prompt(self, frame, box, mask=None):
        self.prompts.append(box)
        return patch_of(disc(box) if mask is None else mask, box)

    def look(self, frame, box, widening=1.0):
        self.looks.append(box)
        window = Window.around(box, 2.5 * widening, SHAPE)
        return [
            Proposal(patch_of(disc(own), own), quality, self.presence, None, None)
            for own, quality in self.seen.items()
            if window.holds(*own.centre)
        ]

    def remember(self, proposal):
        self.memories.append(proposal.quality)

    def forget_recent(self):
        self.memories.clear()


class Script:
    def __init__(self, box=HOME, mask=None, frame=None):
        self.sam, self.corrections, self.held = FakeSegmenter(), [], ()
        siamese = SimpleNamespace(tuning=Tuning(), correct=self._correct)
        self.loop = PreciseLoop(siamese, self.sam, box)
        self.frame = picture(box) if frame is None else frame
        self.first = self.loop.start(self.frame, mask)

    def show(self, siamese=HOME, sam=HOME, quality=0.9, frame=None, score=0.8, **flags):
        """`sam` is a box, None, or several boxes with their qualities."""
        self.sam.seen = sam if isinstance(sam, dict) else {sam: quality} if sam else {}
        self.frame = self.frame if frame is None else frame
        result = Result(siamese, score, **{"lost": False} | flags)
        try:
            next(self.loop.check(self.frame, result, self.held))
        except StopIteration as end:
            return end.value

    def repeat(self, count, *boxes, **options):
        return [self.show(*boxes, **options) for _ in range(count)]

    def _correct(self, box, frame):
        self.corrections.append(box)
        yield from ()


def shared(first, second):
    """The overlap of two masks."""
    return (first & second).sum() / (first | second).sum()
