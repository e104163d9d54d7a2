"""Where the target is, how it moves, and so how plausible a peak's place and shape are."""

import math

from siamtrack.crops import Window, step_for
from siamtrack.geometry import Box
from siamtrack.heads.base import Peak, Tuning

SMALLEST = 4.0  # frame pixels
LEAST_VISIBLE = 0.1  # of a box's area
MOMENTUM = 0.7  # of the velocity, in a prediction
VELOCITY_RATE = 0.5  # the newest step's share of the velocity
COASTING = 0.9  # of the velocity, kept through each lost frame


class Motion:
    def __init__(self, box: Box, width: int, height: int, tuning: Tuning) -> None:
        self.width, self.height, self.tuning = width, height, tuning
        if box.w > width or box.h > height:
            box = box.clipped(width, height)
        self.cx, self.cy = self.predicted = box.centre
        self.vx = self.vy = 0.0
        self._resize(box.w, box.h)

    @property
    def box(self) -> Box:
        return Box(self.cx - self.w / 2, self.cy - self.h / 2, self.w, self.h)

    def predict(self) -> None:
        self.predicted = self._inside(self.cx + MOMENTUM * self.vx, self.cy + MOMENTUM * self.vy)

    def window(self, side: int) -> Window:
        return Window(*self.predicted, self.step, side, side)

    def offset(self, peak: Peak) -> float:
        """How far the peak is from where the target was predicted, in crop pixels."""
        return math.hypot(peak.cx - self.predicted[0], peak.cy - self.predicted[1]) / self.step

    def shape_fit(self, peak: Peak) -> float:
        """1 for a peak of the target's size and ratio, falling towards 0."""
        wider, taller = math.log(peak.w / self.w), math.log(peak.h / self.h)
        change = abs(wider + taller) / 2 + abs(wider - taller)
        return math.exp(-self.tuning.shape_penalty * math.expm1(min(change, 10)))

    def prior(self, peak: Peak) -> float:
        """A raised cosine over the distance, times the fit of the shape."""
        angle = math.pi * min(1.0, self.offset(peak) / self.tuning.window_reach)
        return self.shape_fit(peak) * (1 - self.tuning.window_weight * (1 - math.cos(angle)) / 2)

    def in_view(self, peak: Peak) -> bool:
        if 0 <= peak.cx <= self.width and 0 <= peak.cy <= self.height:
            return True
        inside = peak.box.clipped(self.width, self.height)
        return inside.w * inside.h > LEAST_VISIBLE * peak.w * peak.h

    def follow(self, peak: Peak) -> None:
        x, y = self._inside(peak.cx, peak.cy)
        self.vx += VELOCITY_RATE * (x - self.cx - self.vx)
        self.vy += VELOCITY_RATE * (y - self.cy - self.vy)
        self.cx, self.cy = x, y
        rate = self.tuning.size_rate * self.shape_fit(peak) * peak.score
        self._resize(self.w * (peak.w / self.w) ** rate, self.h * (peak.h / self.h) ** rate)

    def coast(self, peak: Peak | None) -> None:
        """While lost: go to a faint peak, or else to the prediction. The size is frozen."""
        self.cx, self.cy = self._inside(peak.cx, peak.cy) if peak else self.predicted
        self.vx, self.vy = COASTING * self.vx, COASTING * self.vy

    def correct(self, box: Box) -> None:
        self.cx, self.cy = self._inside(*box.centre)
        self._resize(box.w, box.h)

    def restart(self, peak: Peak) -> None:
        self.correct(peak.box)
        self.vx = self.vy = 0.0

    def _inside(self, x: float, y: float) -> tuple[float, float]:
        return min(max(x, 0.0), self.width), min(max(y, 0.0), self.height)

    def _resize(self, w: float, h: float) -> None:
        self.w, self.h = max(min(w, self.width), SMALLEST), max(min(h, self.height), SMALLEST)
        self.step = step_for(self.w, self.h)
