"""The thread that decodes and tracks, so that the window never waits."""

import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from siamtrack import Tracker
from siamtrack.geometry import Box
from siamtrack.media.sources import Frame
from siamtrack.projects.overlaps import Overlaps
from siamtrack.projects.project import Project
from siamtrack.settings import Settings
from siamtrack.tracking.result import HeatMap, Result
from siamtrack_gui.dialogs import describe

# Does a little work at each step, then yields the `time.monotonic` at which to go on.
Activity = Generator[float]


@dataclass
class Update:
    """All that happened since the window last looked. A slow window skips pictures, not results."""

    frame: Frame | None = None
    ticket: int = 0  # the request that `frame` answers
    project: Project | None = None
    revision: int = 0  # the document's, when the run that gave `project` began
    live_results: dict[int, Result] = field(default_factory=dict)
    exemplars: dict[int, list[np.ndarray]] = field(default_factory=dict)
    heat_maps: dict[tuple[int, int], tuple[Box, HeatMap]] = field(default_factory=dict)
    overlaps: tuple[int, Overlaps] | None = None  # with the revision that they belong to
    frames_done: int = 0
    progress: tuple[str, int, int] | None = None
    finished: int | None = None  # the request whose activity is over
    error: str | None = None

    def add_results(
        self,
        project: Project,
        revision: int,
        index: int,
        trackers: Mapping[int, Tracker],
    ) -> None:
        if revision != self.revision:
            self.exemplars, self.heat_maps = {}, {}
        self.project, self.revision = project, revision
        for key, tracker in trackers.items():
            self.exemplars[key] = tracker.exemplars
            result = self.live_results.get(key) or project.target(key).result(index, masks=False)
            if result and (heat_map := tracker.heat_map()):
                self.heat_maps[key, index] = result.box, heat_map


class Worker(QObject):
    """Runs commands in order and, between them, one activity."""

    updated = pyqtSignal()

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self._commands: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._activity: Activity | None = None
        self._due = 0.0
        self._update: Update | None = None
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    def send(self, command: Callable[[], None]) -> None:
        self._commands.put(command)

    def take_update(self) -> Update | None:
        with self._lock:
            update, self._update = self._update, None
        return update

    def stop(self) -> None:
        """Returns once the commands already sent have run."""
        self._commands.put(None)
        self._thread.join()

    @contextmanager
    def reporting(self) -> Iterator[Update]:
        with self._lock:
            first = self._update is None
            self._update = self._update or Update()
            yield self._update
        if first:
            self.updated.emit()

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            with self.reporting() as update:
                update.error = describe(error)

    def begin(self, activity: Activity | None) -> None:
        """Replaces the present activity. For commands only: it belongs to the worker's thread."""
        if self._activity:
            self._activity.close()
        self._activity, self._due = activity, 0.0

    def _run(self) -> None:
        while True:
            wait = max(0.0, self._due - time.monotonic()) if self._activity else None
            try:
                command = self._commands.get(timeout=wait)
            except queue.Empty:
                command = self._advance
            if command is None:
                return self.begin(None)
            with self.reporting_errors():
                command()

    def _advance(self) -> None:
        activity, self._activity = self._activity, None
        if activity and (due := next(activity, None)) is not None:
            self._activity, self._due = activity, due
