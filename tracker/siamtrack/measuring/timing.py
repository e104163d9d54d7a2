"""When each frame was captured, and how many frames the filter takes."""

from functools import lru_cache

import numpy as np

from siamtrack.projects.calibration import Calibration
from siamtrack.projects.video import Video

USUAL_SECONDS = 0.25  # of the filter's window,
USUAL_FRAMES = 5, 61  # within these limits


@lru_cache(maxsize=1)  # the app measures again after every edit
def timestamps(video: Video) -> np.ndarray:
    """As the file states them."""
    with video.open() as source:
        stamps = np.fromiter(map(source.time_of, range(video.length)), float)
    stamps.flags.writeable = False
    return stamps


def frame_interval(times: np.ndarray) -> float:
    """Dropped frames would spoil a mean, and times rounded to the millisecond a median."""
    steps = np.diff(times) if len(times) > 1 else np.ones(1)
    middle = np.quantile(steps, 0.5, method="lower")
    return float(steps[np.abs(steps - middle) <= middle / 2].mean())


def real_times(stamps: np.ndarray, calibration: Calibration) -> np.ndarray:
    rate = calibration.capture_fps
    return stamps / (rate * frame_interval(stamps)) if rate else stamps


def usual_window(interval: float) -> int:
    return int(np.clip(USUAL_SECONDS / interval, *USUAL_FRAMES)) | 1
