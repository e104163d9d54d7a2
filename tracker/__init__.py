"""siamtrack: draw a box on one frame, and follow the object in real time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracker.geometry import Box
    from tracker.tracking.finder import Finder
    from tracker.tracking.opencv import OpenCVTracker
    from tracker.tracking.result import Result
    from tracker.tracking.tracker import Tracker, update_all

__all__ = ["Box", "Finder", "OpenCVTracker", "Result", "Tracker", "update_all"]

# Imported on first use, so that `siamtrack --help` loads no numerical library.
_HOMES = {
    "Box": "geometry",
    "Finder": "tracking.finder",
    "OpenCVTracker": "tracking.opencv",
    "Result": "tracking.result",
    "Tracker": "tracking.tracker",
    "update_all": "tracking.tracker",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tracker' has no attribute {name!r}")
    return getattr(import_module(f"tracker.{_HOMES[name]}"), name)
