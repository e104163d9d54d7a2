"""Keeps the selected targets' measurements up to date, on a thread."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from operator import attrgetter

import numpy as np
from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from siamtrack.errors import InputError
from siamtrack.measuring.camera import PathCache
from siamtrack.measuring.coordinates import Coordinates
from siamtrack.measuring.kinematics import Kinematics
from siamtrack.measuring.report import Report
from siamtrack.projects.calibration import FIXED, MOVING
from siamtrack.projects.progress import CancelledError, Progress
from siamtrack.projects.project import Project
from siamtrack.projects.target import Target
from siamtrack.projects.video import Video
from siamtrack.tracking.camera_motion.path import CameraPath
from siamtrack_gui import dialogs
from siamtrack_gui.document import STILL_SECONDS, Document

POLL_MS = 30
REST = 10  # times as long as measuring took, before the next: tracking outdates it every frame
MOST_PLOTTED = 10  # targets
WAITING = "Measures when the picture is still, as the camera must be checked first."

_measured = attrgetter("id", "name", "track", "keyframes", "absent", "interpolated")


class Measurer(QObject):
    """Works only while it is `watched`, or while the trails need the camera's motion."""

    changed = pyqtSignal()

    def __init__(self, parent: QObject, document: Document, busy: Callable[[], bool]) -> None:
        """The video is not read while the user seeks or the session is `busy`: it slows both."""
        super().__init__(parent)
        self._document, self._session_busy = document, busy
        self.report: Report | None = None
        self.message = ""  # why there is no report
        self._watched = self._lent = False
        self._video: Video | None = None
        self._cache = PathCache()
        self._path: CameraPath | None = None  # of a camera that moves
        self._executor = ThreadPoolExecutor(1, "measuring")
        self._future: Future[Report] | None = None
        self._wanted: tuple | None = None  # what a report would be made from now,
        self._begun: tuple | None = None  # and what the latest was made from
        self._share: float | None = None  # of the frames to read, once that has begun
        self._seconds = self._free_at = self._still_at = 0.0
        self._timer = QTimer(self)
        self._timer.setInterval(POLL_MS)
        self._timer.timeout.connect(self._poll)
        for signal in (document.edited, document.tracked, document.selected_changed):
            signal.connect(self._compare)
        document.moved.connect(self._note_move)

    @property
    def working(self) -> bool:
        return self._timer.isActive()

    def watch(self, watched: bool) -> None:
        self._watched = watched
        self._compare()

    def carry(self, points: np.ndarray, frames: np.ndarray, index: int) -> np.ndarray:
        """Points, each on its own frame, moved to where their scenery is on frame `index`."""
        if self._path is None or not self._path.links(index, index):
            return points
        return self._path.carry(points, frames, index)

    def coordinates(self, index: int) -> Coordinates | None:
        """For drawing on this frame; None if the scene cannot be placed on it."""
        project, path = self._document.project, self._path
        assert project is not None
        calibration = project.calibration
        if path and not path.links([index, *calibration.frames], index).all():
            if index not in calibration.frames:
                return None
            path = None
        try:
            return Coordinates(calibration, project.video.size[1], path, range(index, index + 1))
        except InputError:  # the view says why
            return None

    @contextmanager
    def lending(self) -> Iterator[PathCache]:
        """Stands still, so that other work can use and extend the camera's path."""
        self._lent = True
        try:
            wait([self._future] if self._future else [])
            yield self._cache
        finally:
            self._lent = False

    def _note_move(self) -> None:
        self._still_at = time.monotonic() + STILL_SECONDS

    def _busy(self) -> bool:
        return self._session_busy() or time.monotonic() < self._still_at

    def _compare(self) -> None:
        document, project = self._document, self._document.project
        video = project.video if project and not document.live else None
        if video != self._video:
            self._video, self._cache, self._path = video, PathCache(), None
            self._show(None, "")
        self._wanted = None
        if video and project and (self._watched or project.calibration.camera == MOVING):
            targets = list(map(_measured, project.targets))
            self._wanted = video, project.calibration, document.range, document.chosen_ids, targets
        if not (project and self._wanted) or project.calibration.camera == FIXED:
            self._path = None
        if not self._wanted:
            self._begun = None
            self._show(None, "")
        if self._wanted != self._begun and not self.working:
            self._timer.start()

    def _poll(self) -> None:
        if self._future and self._future.done():
            future, self._future = self._future, None
            self._take(future)
        if self._future:
            if self._share is not None and not self._should_stop():
                self._show(None, f"Estimating the camera's motion: {self._share:.0%}")
        elif self._wanted in (None, self._begun):
            self._timer.stop()
        elif not self._lent and not (self._busy() and time.monotonic() < self._free_at):
            document, self._begun, self._share = self._document, self._wanted, None
            assert document.project is not None
            given = document.project, document.range, document.chosen, self._cache
            self._future = self._executor.submit(self._measure, *given)

    def _should_stop(self) -> bool:
        return self._lent or not self._wanted or self._wanted != self._begun or self._busy()

    def _measure(
        self, project: Project, frames: range | None, chosen: Sequence[Target], cache: PathCache
    ) -> Report:
        """On the thread."""
        began = time.thread_time()
        progress = Progress(
            lambda done, total: setattr(self, "_share", done / (total or 1)), self._should_stop
        )
        try:
            kinematics = Kinematics(project, frames, progress, cache)
            return Report(kinematics, (chosen or project.targets)[-MOST_PLOTTED:], groups(chosen))
        finally:
            self._seconds = time.thread_time() - began

    def _take(self, future: Future[Report]) -> None:
        self._free_at = time.monotonic() + REST * min(max(self._seconds, 0.01), 0.3)
        error = future.exception()
        if not (self._wanted and self._begun and self._wanted[:2] == self._begun[:2]):
            self._begun = None  # it was for another video or calibration
        elif isinstance(error, CancelledError):
            self._begun = None
            self._show(None, WAITING if self._busy() else self.message)
        elif error:
            text = dialogs.describe(error)
            self._path = None
            self._show(None, f"{text[:1].upper()}{text[1:]}.")
        else:
            self._path = future.result().kinematics.coordinates.path
            self._show(future.result(), "")

    def _show(self, report: Report | None, message: str) -> None:
        if (report, message) != (self.report, self.message):
            self.report, self.message = report, message
            self.changed.emit()


def groups(chosen: Sequence[Target]) -> list[Sequence[Target]]:
    """Two selected targets have a distance, and three an angle."""
    return [chosen] if len(chosen) in (2, 3) else []
