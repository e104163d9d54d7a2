"""The precise mode: SAM looks at some frames, gives masks, and corrects the Siamese tracker."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from siamtrack.geometry import Box, overlap, rotated_box
from siamtrack.precise.flow import CarriedMask
from siamtrack.precise.segmenter import Segmenter
from siamtrack.runtime.base import Steps
from siamtrack.tracking.loop import FrameLoop
from siamtrack.tracking.neighbours import Claim
from siamtrack.tracking.result import Result


class PreciseLoop:
    def __init__(self, siamese: FrameLoop, segmenter: Segmenter) -> None:
        self.siamese, self.segmenter, self.age = siamese, segmenter, 0

    def start(self, frame: np.ndarray, box: Box, mask: np.ndarray | None = None) -> np.ndarray:
        patch = self.segmenter.prompt(frame, box, mask)
        self.carried = CarriedMask(frame, patch, box)
        return patch.mask(frame.shape)

    def correct(self, box: Box, frame: np.ndarray | None) -> None:
        if frame is not None:
            self.start(frame, box)

    def check(self, frame: np.ndarray, result: Result, held: Sequence[Claim]) -> Steps[Result]:
        self.age += 1
        self.carried.advance(frame, (0, 0))
        if self.age % 3 == 0:
            box = self.carried.patch.box or result.box
            best = max(self.segmenter.look(frame, box), key=lambda proposal: proposal.quality)
            if best.presence > 0 and (own := best.patch.box):
                self.segmenter.remember(best)
                self.carried = CarriedMask(frame, best.patch, own)
                if overlap(own, result.box) < 0.2:
                    yield from self.siamese.correct(own, frame)
                    result = replace(result, box=own, lost=False, doubtful=True)
        if result.lost:
            return result
        mask = self.carried.patch.mask(frame.shape)
        return replace(result, mask=mask, rotated_box=rotated_box(mask, result.box))
