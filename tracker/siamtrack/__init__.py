"""siamtrack: draw a box on one frame, and follow the object in real time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from siamtrack.geometry import Box
    from siamtrack.jobs.records import track_video
    from siamtrack.tracking.finder import Finder
    from siamtrack.tracking.opencv import OpenCVTracker
    from siamtrack.tracking.result import Result
    from siamtrack.tracking.tracker import Tracker, update_all, update_together

__version__ = "0.1.0"
__all__ = [
    "Box",
    "Finder",
    "OpenCVTracker",
    "Result",
    "Tracker",
    "track_video",
    "update_all",
    "update_together",
]

# Imported on first use, so that `siamtrack --help` loads no numerical library.
_HOMES = {
    "Box": "geometry",
    "Finder": "tracking.finder",
    "OpenCVTracker": "tracking.opencv",
    "Result": "tracking.result",
    "Tracker": "tracking.tracker",
    "track_video": "jobs.records",
    "update_all": "tracking.tracker",
    "update_together": "tracking.tracker",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'siamtrack' has no attribute {name!r}")
    return getattr(import_module(f"siamtrack.{_HOMES[name]}"), name)
