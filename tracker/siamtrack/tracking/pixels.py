"""Match the target's own pixels by zero-mean NCC: cheap, exact, and blind to what they show."""

import math
from functools import cache, cached_property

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
MOST_STEPS = 3  # of Lucas-Kanade
SETTLED = 0.2  # samples: a step this short is the last
PROMISE = 0.1  # the correlation that placing a match between samples may add
DAMPING = 0.01  # of the slopes' energy, so that a match cannot slide along an edge
ZOOM_DAMPING = 0.5  # likewise: a pose that changes can look like a change of size
_NEIGHBOURHOOD = np.ones((9, 9), np.uint8)


class PixelTemplate:
    def __init__(self, frame: np.ndarray, box: Box) -> None:
        self.w, self.h, self.step = box.w, box.h, MARGIN * math.sqrt(box.w * box.h) / SIDE
        self.size = [min(max(round(MARGIN * s / self.step), FEWEST), MOST) for s in box[2:]]
        # Twice as fine as the template, for the slopes at its samples.
        width, height = self.size
        fine = _sample(frame, *box.centre, self.step / 2, 2 * width + 1, 2 * height + 1)
        self.mix = best_mix(fine[1::2, 1::2])
        self._fine = cv2.transform(fine, self.mix)
        self.grey = self._fine[1::2, 1::2].copy()
        self.usable = cv2.meanStdDev(self.grey)[1].item() > FLAT

    @cached_property
    def solver(self) -> np.ndarray:
        """Least squares for a sample as gain * (template + slopes . (shift, zoom)) + bias."""
        fine, (xs, ys) = self._fine, _offsets(*self.size)
        across, down = fine[1::2, 2::2] - fine[1::2, :-1:2], fine[2::2, 1::2] - fine[:-1:2, 1::2]
        basis = np.array([self.grey, across, down, across * xs + down * ys]).reshape(4, -1)
        basis -= cv2.reduce(basis, 1, cv2.REDUCE_AVG)
        normal = basis @ basis.T
        damping = DAMPING * (normal.item(1, 1) + normal.item(2, 2)) + 1
        normal.flat[::5] += (1, damping, damping, damping + ZOOM_DAMPING * normal.item(3, 3))
        inverse = np.vstack([cv2.invert(normal)[1], [normal.item(0, 0) ** -0.5, 0, 0, 0]])
        return inverse.astype(np.float32) @ basis

    def best_match(
        self, frame: np.ndarray, x: float, y: float, reach: float, least: float
    ) -> Peak | None:
        """At (x, y) or within `reach` frame pixels, scoring a correlation of at least `least`.

        The next match starts from this one's size.
        """
        if not self.usable:
            return None
        match = self._descend(frame, x, y)
        if reach and (match is None or match.score < least):  # too far out to descend to
            scores = self._correlate(frame, x, y, reach)
            _, _, _, (column, row) = cv2.minMaxLoc(scores)
            match = self._peak(scores, row, column, x, y)
            if match and match.score > least - PROMISE:
                match = self._descend(frame, match.cx, match.cy) or match
        if match is None or match.score < least:
            return None
        self.step, self.w, self.h = self.step * match.w / self.w, match.w, match.h
        return match

    def _descend(self, frame: np.ndarray, x: float, y: float) -> Peak | None:
        """Lucas-Kanade steps to the nearest match, if that is within about a sample."""
        for _ in range(MOST_STEPS):
            grey = self._grey(frame, x, y)
            gain, dx, dy, shrink, product = self.solver.dot(grey.ravel()).tolist()
            length = math.hypot(dx, dy)
            if max(length, abs(shrink) * SIDE / 4) >= gain:  # too far for slopes to tell
                break
            x, y = x - dx / gain * self.step, y - dy / gain * self.step
            if length < SETTLED * gain:
                spread = cv2.meanStdDev(grey)[1].item() * math.sqrt(grey.size)
                zoom = math.exp(-shrink / gain)
                return Peak(product / (spread + 1e-6), x, y, self.w * zoom, self.h * zoom)
        return None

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
        around = self._grey(frame, x, y, math.ceil(reach / self.step))
        return cv2.matchTemplate(around, self.grey, cv2.TM_CCOEFF_NORMED)

    def _grey(self, frame: np.ndarray, x: float, y: float, border: int = 0) -> np.ndarray:
        width, height = self.size
        pixels = _sample(frame, x, y, self.step, width + 2 * border, height + 2 * border)
        return cv2.transform(pixels, self.mix)

    def _peak(self, scores: np.ndarray, row: int, column: int, x: float, y: float) -> Peak | None:
        """None on the border, where the true peak may lie beyond."""
        last, at = len(scores) - 1, scores.item
        if not (self.usable and 0 < row < last and 0 < column < last):
            return None
        score = at(row, column)
        dx = column - last / 2 + summit_offset(at(row, column - 1), score, at(row, column + 1))
        dy = row - last / 2 + summit_offset(at(row - 1, column), score, at(row + 1, column))
        return Peak(score, x + dx * self.step, y + dy * self.step, self.w, self.h)


@cache
def _offsets(width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Of a template's columns and rows from its centre."""
    xs, ys = (np.arange(count, dtype=np.float32) - (count - 1) / 2 for count in (width, height))
    return xs, ys[:, None]


def best_mix(pixels: np.ndarray) -> np.ndarray:
    """One channel is three times quicker, and this mix of the three shows the most contrast."""
    return cv2.PCACompute(pixels.reshape(-1, 3), np.empty(0), maxComponents=1)[1]


def _sample(
    frame: np.ndarray, x: float, y: float, step: float, width: int, height: int
) -> np.ndarray:
    left, top = x - 0.5 + step * (0.5 - width / 2), y - 0.5 + step * (0.5 - height / 2)
    pixels = cv2.warpAffine(
        frame,
        np.array(((step, 0.0, left), (0.0, step, top))),
        (width, height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return pixels.astype(np.float32)
