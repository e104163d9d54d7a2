"""Plainer methods that a head has to beat to be worth its code."""

from unittest.mock import patch

from siamtrack import Tracker
from siamtrack.heads.dsiam import DSiam
from siamtrack.heads.registry import REGISTRY
from siamtrack.heads.siamfc import SiamFC


class RunningAverage(SiamFC):
    """SiamFC whose exemplar is a running average, updated on the frames that DSiam learns from."""

    tuning = DSiam.tuning
    rate = 0.03

    def refresh(self, template, recent, frame, box):
        now = yield from self.embed(recent)
        return [old + self.rate * (new - old) for old, new in zip(template, now, strict=True)]


class RunningAverageTracker(Tracker):
    def __init__(self, **options) -> None:
        super().__init__("siamfc", **options)

    def init(self, frame, box):
        with patch.dict(REGISTRY, siamfc=RunningAverage()):
            return super().init(frame, box)
