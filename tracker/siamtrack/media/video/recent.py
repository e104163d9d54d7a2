"""The pictures last decoded from a file, kept while a writer wants them, to decode each once."""

import threading
from collections import deque
from pathlib import Path
from weakref import WeakSet

import av

from siamtrack.media.ahead import FRAMES_AHEAD

_lock = threading.Lock()
_listeners: WeakSet["RecentPictures"] = WeakSet()


class RecentPictures:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.pictures: deque[tuple[int, av.VideoFrame]] = deque(maxlen=FRAMES_AHEAD + 3)
        with _lock:
            _listeners.add(self)

    def get(self, index: int) -> av.VideoFrame | None:
        with _lock:
            return next((picture for number, picture in self.pictures if number == index), None)

    def close(self) -> None:
        with _lock:
            _listeners.discard(self)
            self.pictures.clear()


def offer(path: Path, index: int, picture: av.VideoFrame) -> None:
    """The caller has finished with the picture: converting one changes its tags for a moment."""
    with _lock:
        for listener in _listeners:
            if listener.path == path:
                listener.pictures.append((index, picture))
