"""The frame loop for one target, the same for every head."""

import math
from typing import Any

import numpy as np

from tracker.crops import Window, step_for
from tracker.geometry import Box, rotated_box
from tracker.heads.base import Exemplar, Head, Peak, Response
from tracker.runtime.base import Steps
from tracker.settings import Settings
from tracker.tracking.cuts import CutDetector
from tracker.tracking.recovery import Sweep
from tracker.tracking.result import Result

SMALLEST = 4.0  # frame pixels
LEAST_VISIBLE = 0.1
SMALL_JUMP, LARGE_JUMP = 16.0, 32.0  # crop pixels
SWEEP_AFTER = 2


class Follower:
    def __init__(self, head: Head[Any], settings: Settings, frame: np.ndarray, box: Box) -> None:
        self.head, self.tuning, self.settings = head, head.tuning, settings
        self.shape, (self.height, self.width, _) = frame.shape, frame.shape
        if box.w > self.width or box.h > self.height:
            box = box.clipped(self.width, self.height)
        self.cx, self.cy = box.centre
        self.w, self.h = max(box.w, SMALLEST), max(box.h, SMALLEST)
        self.exemplars = [Exemplar.cut(frame, self.box)]
        self.cuts = CutDetector(frame)
        self.response: Response | None = None
        self.sweep: Sweep | None = None
        self.easy, self.since_refresh, self.lost_for = False, 0, 0

    @property
    def box(self) -> Box:
        return Box(self.cx - self.w / 2, self.cy - self.h / 2, self.w, self.h)

    def start(self, frame: np.ndarray, box: Box) -> Steps[Result]:
        self.template = yield from self.head.embed(self.exemplars[0])
        return (yield from self._tracked(frame, box, 1.0, False))

    def advance(self, frame: np.ndarray) -> Steps[Result]:
        tuning, cut = self.tuning, self.cuts.is_cut(frame)
        peak = yield from self._look(frame, tuning.narrow if self.easy else tuning.wide)
        if self.easy and (peak.score < tuning.doubt or self._jump(peak) > LARGE_JUMP):
            peak = yield from self._look(frame, tuning.wide)
        self.easy = peak.score > tuning.sure and self._jump(peak) < SMALL_JUMP
        if (
            cut
            or peak.score < (tuning.regain if self.lost_for else tuning.lost)
            or not self._visible(peak)
        ):
            self.lost_for += 1
            self.easy = False
            found = None
            if self.settings.redetect == "on" and self.lost_for > SWEEP_AFTER:
                self.sweep = self.sweep or Sweep(self.exemplars, self.box, self.width, self.height)
                found = yield from self.sweep.step(frame)
            if found is None:
                if peak.score > 0.1:
                    self._move(peak, 0.0)
                return Result(self.box, peak.score, True)
            peak = found
            self._move(peak, 1.0)
        else:
            self._move(peak, tuning.size_rate * self._penalty(peak) * peak.score)
        refound, self.lost_for, self.sweep = self.lost_for > 0, 0, None
        self.since_refresh += 1
        box = self.box
        due = tuning.refresh_every and self.since_refresh >= tuning.refresh_every
        if due and peak.score > tuning.refresh_score and self.settings.update == "auto":
            self.template = yield from self.head.refresh(self.template, frame, box)
            self.exemplars, self.since_refresh = [self.exemplars[0], Exemplar.cut(frame, box)], 0
        return (yield from self._tracked(frame, box, peak.score, refound))

    def _tracked(self, frame: np.ndarray, box: Box, score: float, refound: bool) -> Steps[Result]:
        mask = yield from self.head.segment(self.template, frame, self.box)
        return Result(
            box, score, False, refound, mask, None if mask is None else rotated_box(mask, box)
        )

    def _look(self, frame: np.ndarray, side: int) -> Steps[Peak]:
        window = Window(self.cx, self.cy, step_for(self.w, self.h), side, side)
        self.response = yield from self.head.search(self.template, frame, window, self.box)
        peaks = self.response.peaks
        return max(peaks, key=self._merit) if peaks else Peak(0.0, self.cx, self.cy, self.w, self.h)

    def _jump(self, peak: Peak) -> float:
        return math.hypot(peak.cx - self.cx, peak.cy - self.cy) / step_for(self.w, self.h)

    def _penalty(self, peak: Peak) -> float:
        wider, taller = math.log(peak.w / self.w), math.log(peak.h / self.h)
        change = abs(wider + taller) / 2 + abs(wider - taller)
        return math.exp(-self.tuning.shape_penalty * math.expm1(min(change, 10)))

    def _merit(self, peak: Peak) -> float:
        tuning = self.tuning
        near = math.exp(-0.5 * (self._jump(peak) / tuning.window_sigma) ** 2)
        return peak.score * self._penalty(peak) * (1 - tuning.window_weight * (1 - near))

    def _visible(self, peak: Peak) -> bool:
        inside = peak.box.clipped(self.width, self.height)
        return inside.w * inside.h > LEAST_VISIBLE * min(peak.w * peak.h, self.width * self.height)

    def _move(self, peak: Peak, size_rate: float) -> None:
        self.cx, self.cy = min(max(peak.cx, 0.0), self.width), min(max(peak.cy, 0.0), self.height)
        self.w = max(min(self.w * (peak.w / self.w) ** size_rate, self.width), SMALLEST)
        self.h = max(min(self.h * (peak.h / self.h) ** size_rate, self.height), SMALLEST)
