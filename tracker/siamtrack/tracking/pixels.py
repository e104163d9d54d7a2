"""Match the target's own pixels by zero-mean NCC: cheap, exact, and blind to what they show."""

import math

import cv2
import numpy as np

from siamtrack.geometry import Box
from siamtrack.heads.base import Peak
from siamtrack.heads.peaks import summit_offset

SIDE = 26  # samples across a square target
FEWEST = 8  # samples along a side
MOST = 64  # samples along a side
MARGIN = 1.1  # times the box, so that the target's edges are in the template
FLAT = 3.0  # grey levels of deviation; a plainer template would match anywhere
MOST_MATCHES = 6
_NEIGHBOURHOOD = np.ones((9, 9), np.uint8)


class PixelTemplate:
    def __init__(self, frame: np.ndarray, box: Box) -> None:
        self.w, self.h, self.step = box.w, box.h, MARGIN * math.sqrt(box.w * box.h) / SIDE
        self.size = [min(max(round(MARGIN * s / self.step), FEWEST), MOST) for s in box[2:]]
        pixels = self._sample(frame, *box.centre, 0)
        # One channel is three times quicker, and this mix of the three shows the most contrast.
        _, self.mix = cv2.PCACompute(pixels.reshape(-1, 3), np.empty(0), maxComponents=1)
        self.grey = cv2.transform(pixels, self.mix)
        self.usable = cv2.meanStdDev(self.grey)[1].item() > FLAT

    def best_match(self, frame: np.ndarray, x: float, y: float, reach: float) -> Peak | None:
        """Within `reach` frame pixels of (x, y). The score is the correlation."""
        scores = self._correlate(frame, x, y, reach)
        _, _, _, (column, row) = cv2.minMaxLoc(scores)
        return self._peak(scores, row, column, x, y)

    def matches(
        self, frame: np.ndarray, x: float, y: float, reach: float, least: float
    ) -> list[Peak]:
        scores = self._correlate(frame, x, y, reach)
        rows, columns = np.nonzero(
            (scores >= cv2.dilate(scores, _NEIGHBOURHOOD)) & (scores > least)
        )
        best = np.argsort(-scores[rows, columns])[:MOST_MATCHES]
        peaks = (self._peak(scores, int(rows[at]), int(columns[at]), x, y) for at in best)
        return [peak for peak in peaks if peak]

    def _correlate(self, frame: np.ndarray, x: float, y: float, reach: float) -> np.ndarray:
        around = self._sample(frame, x, y, math.ceil(reach / self.step))
        return cv2.matchTemplate(cv2.transform(around, self.mix), self.grey, cv2.TM_CCOEFF_NORMED)

    def _peak(self, scores: np.ndarray, row: int, column: int, x: float, y: float) -> Peak | None:
        """None on the border, where the true peak may lie beyond."""
        last, at = len(scores) - 1, scores.item
        if not (self.usable and 0 < row < last and 0 < column < last):
            return None
        score = at(row, column)
        dx = column - last / 2 + summit_offset(at(row, column - 1), score, at(row, column + 1))
        dy = row - last / 2 + summit_offset(at(row - 1, column), score, at(row + 1, column))
        return Peak(score, x + dx * self.step, y + dy * self.step, self.w, self.h)

    def _sample(self, frame: np.ndarray, x: float, y: float, border: int) -> np.ndarray:
        step, (width, height) = self.step, (side + 2 * border for side in self.size)
        left, top = x - 0.5 + step * (0.5 - width / 2), y - 0.5 + step * (0.5 - height / 2)
        pixels = cv2.warpAffine(
            frame,
            np.array(((step, 0.0, left), (0.0, step, top))),
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return pixels.astype(np.float32)
