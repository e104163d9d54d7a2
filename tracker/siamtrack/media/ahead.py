"""Reading on a thread of its own, so that decoding overlaps with tracking."""

import queue
import threading
from contextlib import closing

import numpy as np

from siamtrack.media.frames import Frame, Frames

FRAMES_AHEAD = 2
LARGEST_REUSED = 30 << 20  # bytes


def read_ahead(frames: Frames) -> Frames:
    """The same frames, then the same error if any. Closing it stops the thread."""
    # Once it has freed a block this large, glibc reuses frames' memory. Otherwise it gives each one
    # back to the system, and the page faults cost as much as tracking does.
    np.empty(LARGEST_REUSED, np.uint8)
    ready: queue.Queue[Frame | Exception | None] = queue.Queue(FRAMES_AHEAD)
    stopped = threading.Event()

    def produce() -> None:
        ending = None
        try:
            with closing(frames):
                for frame in frames:
                    ready.put(frame)
                    if stopped.is_set():
                        break
        except Exception as error:
            ending = error
        ready.put(ending)

    thread = threading.Thread(target=produce, name="read-ahead", daemon=True)
    thread.start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        stopped.set()
        while not ready.empty():  # makes room for the thread's last two items
            ready.get()
        thread.join()
