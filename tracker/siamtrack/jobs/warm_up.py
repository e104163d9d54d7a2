"""Doing the loading and compiling of a first frame ahead of time."""

from functools import cache

import numpy as np

from siamtrack import Tracker
from siamtrack.settings import Settings


@cache
def warm_up(settings: Settings) -> None:
    image = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    tracker = Tracker.from_settings(settings)
    tracker.init(image, (140, 100, 40, 40))
    tracker.update(image)
