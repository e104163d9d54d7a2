"""Where the target is, how it moves, and so how plausible a peak's place and shape are."""

import math

from siamtrack.crops import Window, step_for
from siamtrack.geometry import Box
from siamtrack.heads.base import Peak, Tuning
from siamtrack.tracking.kalman import Kalman

SMALLEST = 4.0  # frame pixels
LEAST_VISIBLE = 0.1  # of a box's area
GATE = 3.0  # deviations of the prediction
SLACK = 1.5  # crop pixels, added to that deviation
MOST_UNSIZED = 4  # frames whose change of size one measurement makes up for
JOLT_MEMORY = 0.8  # of the evidence on the camera's jolts, kept each frame
JOLT_TRUST = 3.0  # crop pixels: jolts are believed as if one of this size had proved right
COASTING = 0.9  # of the velocity, kept through each lost frame
CELL = 16  # crop pixels, of which a window's sides are multiples
STRETCHED_UNDER = 160  # crop pixels: the side under which a window follows the target's shape
STRETCH = 0.25  # the power of the target's ratio that widens such a window, and lowers it
MOST_STRETCH = 1.4


class Motion:
    def __init__(self, box: Box, width: int, height: int, tuning: Tuning) -> None:
        self.width, self.height, self.tuning = width, height, tuning
        if box.w > width or box.h > height:
            box = box.clipped(width, height)
        self.cx, self.cy = self.predicted = box.centre
        self._resize(box.w, box.h)
        self.filter = Kalman(complex(self.cx, self.cy), self.step)
        self.unsized = 0  # frames since the size was measured
        self.jolt = self.push = 0j  # the camera's, and as much of it as was believed
        self.jolt_power = self.jolt_followed = 0.0  # in frame pixels squared

    @property
    def box(self) -> Box:
        return Box(self.cx - self.w / 2, self.cy - self.h / 2, self.w, self.h)

    @property
    def expected(self) -> Peak:
        return Peak(1.0, *self.predicted, self.w, self.h)

    @property
    def gate(self) -> float:
        """Crop pixels from the prediction, within which the target's own motion keeps it."""
        return GATE * math.sqrt(self.filter.place_variance + SLACK**2)

    def predict(self, jolt: complex) -> None:
        """The camera's jolts count as far as the target has been seen to move with them.

        They can be wrong, on water for instance, and a target that the camera follows has none.
        """
        trust = (JOLT_TRUST * self.step) ** 2
        gain = (self.jolt_followed + trust) / (self.jolt_power + trust)
        self.jolt, self.push = jolt, min(max(gain, 0.0), 1.0) * jolt
        self.filter.step, self.unsized = self.step, min(self.unsized + 1, MOST_UNSIZED)
        self.filter.predict(self.push)
        self.predicted = self._inside(self.filter.place.real, self.filter.place.imag)

    def window(self, side: int, centre: tuple[float, float] | None = None) -> Window:
        """Of about `side` crop pixels, around the prediction unless another `centre` is given."""
        zoom = max(1.0, side / self.tuning.narrow) ** self.tuning.coarseness
        # A small window must hold the whole of a long target.
        stretch = (self.w / self.h) ** STRETCH if side < STRETCHED_UNDER else 1.0
        stretch = min(max(stretch, 1 / MOST_STRETCH), MOST_STRETCH)
        width, height = (CELL * round(side / zoom * k / CELL) for k in (stretch, 1 / stretch))
        return Window(*(centre or self.predicted), self.step * zoom, width, height)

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

    def move(self, peak: Peak, noise: float = 0.0) -> None:
        """`noise` is in crop pixels, for a peak that may blend two objects."""
        self.cx, self.cy = self._inside(peak.cx, peak.cy)
        place = complex(self.cx, self.cy)
        followed = (place - self.filter.place + self.push) * self.jolt.conjugate()
        self.jolt_followed = JOLT_MEMORY * self.jolt_followed + followed.real
        self.jolt_power = JOLT_MEMORY * self.jolt_power + abs(self.jolt) ** 2
        self.filter.update(place, noise)

    def follow(self, peak: Peak, noise: float = 0.0) -> None:
        """Moves to the peak, and part of the way to its size."""
        self.move(peak, noise)
        kept = 1 - self.tuning.size_rate * self.shape_fit(peak) * peak.score
        rate, self.unsized = 1 - kept**self.unsized, 0
        self._resize(self.w * (peak.w / self.w) ** rate, self.h * (peak.h / self.h) ** rate)

    def take(self, match: Peak) -> None:
        """Moves to the match, and all the way to its size."""
        self.move(match)
        self._resize(match.w, match.h)

    def coast(self, peak: Peak | None = None) -> None:
        """While lost: go to a faint peak, or else to the prediction. The size is frozen."""
        self.cx, self.cy = self._inside(peak.cx, peak.cy) if peak else self.predicted
        self.filter.place = complex(self.cx, self.cy)

    def slow_down(self, scene: complex) -> None:
        """Towards the scene's own velocity."""
        self.filter.velocity = scene + COASTING * (self.filter.velocity - scene)

    def correct(self, box: Box) -> None:
        self.cx, self.cy = self._inside(*box.centre)
        self._resize(box.w, box.h)

    def restart(self, peak: Peak, velocity: complex = 0j) -> None:
        self.correct(peak.box)
        self.filter = Kalman(complex(self.cx, self.cy), self.step, velocity)

    def _inside(self, x: float, y: float) -> tuple[float, float]:
        return min(max(x, 0.0), self.width), min(max(y, 0.0), self.height)

    def _resize(self, w: float, h: float) -> None:
        self.w, self.h = max(min(w, self.width), SMALLEST), max(min(h, self.height), SMALLEST)
        self.step = step_for(self.w, self.h)
