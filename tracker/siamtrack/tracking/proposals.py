"""Where in a whole frame a target may be, by its colours and its coarse pattern alone.

This costs about as much as one close-up by the network, and the target is first in its list three
times in four.
"""

import math

import cv2
import numpy as np

from siamtrack.crops import EXEMPLAR, step_for
from siamtrack.geometry import Box
from siamtrack.heads.base import Peak
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.pixels import best_mix

CELLS = 8  # across a square target
MOST_CELLS = 40_000  # in the whole frame
BLOB_SHARE = 0.8  # of the target's size, over which its colours are averaged
MARGIN = 1.2  # times the target's size, for its pattern
PATTERN_WEIGHT = 0.6  # beside the colours' 1


class Proposer:
    def __init__(self, appearance: Appearance, box: Box, width: int, height: int) -> None:
        self.colours, self.box = appearance.colours, box
        step = max(1.0, math.sqrt(box.w * box.h) / CELLS, math.sqrt(width * height / MOST_CELLS))
        self.size = max(1, round(width / step)), max(1, round(height / step))
        self.blob = [1 + 2 * int(side / step * BLOB_SHARE / 2) for side in box[2:]]
        cell = step / step_for(box.w, box.h)  # in crop pixels
        most = max(1, int(EXEMPLAR / cell - 1) // 2)
        cells = [1 + 2 * min(max(int(MARGIN * side / step / 2), 1), most) for side in box[2:]]
        crop = appearance.exemplars[-1].pixels[0, :, :, :3]
        part = cv2.getRectSubPix(
            np.ascontiguousarray(crop),
            [round(n * cell) or 1 for n in cells],
            [EXEMPLAR / 2 - 0.5] * 2,
        )
        pattern = cv2.resize(part.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
        self.mix = best_mix(pattern)
        grey = cv2.transform(pattern, self.mix)
        self.pattern = grey - grey.mean()

    def places(self, frame: np.ndarray, count: int) -> list[Peak]:
        """Best first."""
        picture, (across, down) = cv2.resize(frame, self.size), self.blob
        evidence = self.colours.evidence(picture)
        scores = cv2.blur(evidence, self.blob) - cv2.blur(evidence, (3 * across, 3 * down)) / 2
        scores += PATTERN_WEIGHT * self._pattern_fit(picture)
        scale_x, scale_y = frame.shape[1] / self.size[0], frame.shape[0] / self.size[1]
        places = []
        for _ in range(count):
            _, best, _, (x, y) = cv2.minMaxLoc(scores)
            places.append(Peak(best, (x + 0.5) * scale_x, (y + 0.5) * scale_y, *self.box[2:]))
            scores[max(0, y - down) : y + down + 1, max(0, x - across) : x + across + 1] = -9
        return places

    def _pattern_fit(self, picture: np.ndarray) -> np.ndarray:
        """A correlation that also falls with a change of contrast, so plain ground scores 0."""
        grey = cv2.GaussianBlur(cv2.transform(picture.astype(np.float32), self.mix), (3, 3), 0.6)
        pattern, size = self.pattern, self.pattern.shape[::-1]
        variance = cv2.sqrBoxFilter(grey, -1, size) - np.square(cv2.blur(grey, size))
        covariance = cv2.filter2D(grey, -1, pattern * (2 / pattern.size))
        return covariance / (np.abs(variance) + (float(pattern.var()) + 1))
