"""The pictures that readers last decoded, so that a writer need not decode them again."""

import threading
from collections import deque
from pathlib import Path
from weakref import WeakSet

import av

from siamtrack.media.ahead import FRAMES_AHEAD

_lock = threading.Lock()
_readers: WeakSet[RecentPictures] = WeakSet()


class RecentPictures:
    """One reader's: those that wait in its queue, and one at each end of that."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.pictures: deque[tuple[int, av.VideoFrame]] = deque(maxlen=FRAMES_AHEAD + 2)
        with _lock:
            _readers.add(self)

    def add(self, index: int, picture: av.VideoFrame) -> None:
        """The reader has finished with it: converting a picture changes its tags for a moment."""
        with _lock:
            self.pictures.append((index, picture))

    def close(self) -> None:
        with _lock:
            _readers.discard(self)
            self.pictures.clear()


def recent_picture(path: Path, index: int) -> av.VideoFrame | None:
    with _lock:
        held = (item for reader in _readers if reader.path == path for item in reader.pictures)
        return next((picture for number, picture in held if number == index), None)
