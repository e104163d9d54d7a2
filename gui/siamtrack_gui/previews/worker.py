"""Planning, drawing and measuring for a preview, on a thread and a short step at a time."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import QObject, Qt, QTimer, pyqtSignal

from siamtrack.effects.base import Options
from siamtrack.media.frames import Frame
from siamtrack.projects.previewing import Plan, Previewer
from siamtrack.projects.target import Target
from siamtrack.projects.video import Video
from siamtrack_gui import dialogs
from siamtrack_gui.document import STILL_SECONDS

REST = 3  # times as long as planning took, before the next plan: tracking changes it every frame
MEASURING_SECONDS = 1.0  # between plans, while only the known motion grows


class Wish(NamedTuple):
    video: Video
    kind: str
    targets: list[Target]
    options: Options


class Outcome(NamedTuple):
    wish: Wish | None = None
    plan: Plan | None = None
    frame: Frame | None = None
    image: np.ndarray | None = None  # of that frame, unless the export leaves it out
    unmeasured: range = range(0)
    problem: str = ""


class PreviewWorker(QObject):
    """Only the latest wish and frame are served, so playing never waits for the preview."""

    changed = pyqtSignal()
    _stepped = pyqtSignal(Future)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.outcome = Outcome()
        self._wish: Wish | None = None
        self._frame: Frame | None = None
        self._stepping, self._still_at = False, 0.0
        self._thread = ThreadPoolExecutor(1, "preview")
        self._rest = QTimer(self)
        self._rest.setSingleShot(True)
        self._rest.timeout.connect(self._go_on)
        self._stepped.connect(self._take, Qt.ConnectionType.QueuedConnection)
        self._previewer: Previewer | None = None  # these three are the thread's
        self._planned_at = self._free_at = 0.0

    @property
    def settled(self) -> bool:
        """Whether the outcome is the last that the wish and the frame will have."""
        outcome = self.outcome
        return (
            outcome.wish is self._wish and outcome.frame is self._frame and not outcome.unmeasured
        )

    def ask(self, wish: Wish | None, frame: Frame | None) -> None:
        """Without a frame it only plans. Without a wish it lets go of the video."""
        if frame and self._frame and abs(frame.index - self._frame.index) > 1:
            self._still_at = time.monotonic() + STILL_SECONDS
        self._wish, self._frame = self._wish if wish == self._wish else wish, frame
        self._go_on()

    def _go_on(self) -> None:
        if self._stepping or self.settled:
            return
        if (wait := self._next_step_at() - time.monotonic()) > 0:
            self._rest.start(round(1000 * wait) + 1)
            return
        self._stepping = True
        step = self._thread.submit(self._step, self.outcome, self._wish, self._frame)
        step.add_done_callback(self._hand_over)

    def _next_step_at(self) -> float:
        """Planning and measuring may have to wait. Drawing a new frame never does."""
        if self._wish is not self.outcome.wish:
            return self._free_at
        return self._still_at if self._frame is self.outcome.frame else 0.0

    def _hand_over(self, step: Future[Outcome]) -> None:
        with suppress(RuntimeError):  # the window has gone
            self._stepped.emit(step)

    def _take(self, step: Future[Outcome]) -> None:
        before, self.outcome, self._stepping = self.outcome, step.result(), False
        self._go_on()
        if self.outcome is not before:
            self.changed.emit()

    def _step(self, last: Outcome, wish: Wish | None, frame: Frame | None) -> Outcome:
        if self._previewer and (wish is None or wish.video != self._previewer.video):
            self._previewer.close()
            self._previewer = None
        if wish is None or (wish is last.wish and last.problem):
            return Outcome(wish, frame=frame, problem=last.problem if wish else "")
        try:
            self._previewer = self._previewer or Previewer(wish.video)
            return self._advance(self._previewer, last, wish, frame)
        except Exception as error:
            return Outcome(wish, frame=frame, problem=dialogs.describe(error))

    def _advance(
        self, previewer: Previewer, last: Outcome, wish: Wish, frame: Frame | None
    ) -> Outcome:
        began, plan, unmeasured = time.monotonic(), last.plan, last.unmeasured
        overdue = began > max(self._planned_at + MEASURING_SECONDS, self._free_at)
        if (
            not plan
            or wish is not last.wish
            or (unmeasured and (overdue or not previewer.unmeasured))
        ):
            plan = previewer.plan(wish.kind, wish.targets, wish.options)
            self._planned_at, unmeasured = time.monotonic(), previewer.unmeasured
            self._free_at = self._planned_at + REST * (self._planned_at - began)
        elif frame is last.frame:
            previewer.measure()
            return last
        return Outcome(wish, plan, frame, frame and plan.draw(frame), unmeasured)
