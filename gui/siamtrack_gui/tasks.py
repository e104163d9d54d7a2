"""Slow work on a thread, behind a progress dialog, written as a plain call."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from PyQt6.QtCore import QEventLoop, Qt, QTimer
from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QLabel, QProgressBar, QVBoxLayout, QWidget

from siamtrack.projects.progress import Progress

QUIET_MS = 300  # work that is quicker than this shows no dialog
POLL_MS = 15
WORK_SECONDS, REST_SECONDS = 0.01, 0.001


class Task(QDialog):
    """The work gets `progress`, to say how far it is and to hear of cancelling."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        cancellable: bool = False,
        counter: str = "frame {:,} of {:,}",
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("siamtrack")
        self.setMinimumWidth(400)
        self.title, self._counter = title, counter
        self._count: tuple[int, int | None] = (0, None)
        self._next_rest = 0.0
        self._cancellable, self._cancelled = cancellable, threading.Event()
        self.progress = Progress(self.advance, self._cancelled.is_set, self._set_stage)
        self._label, self._bar = QLabel(title), QProgressBar()
        self._label.setTextFormat(Qt.TextFormat.PlainText)
        self._bar.setTextVisible(False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(20, 20, 20, 20)
        layout.setSpacing(12)
        layout.addWidget(self._label)
        layout.addWidget(self._bar)
        if cancellable:
            buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
            buttons.rejected.connect(self.reject)
            layout.addWidget(buttons)

    def advance(self, done: int, total: int | None) -> None:
        self._count = done, total
        # Work that frees the GIL for each small write wins it straight back, starving the window.
        if time.monotonic() > self._next_rest:
            time.sleep(REST_SECONDS)
            self._next_rest = time.monotonic() + WORK_SECONDS

    def reject(self) -> None:
        """The dialog stays until the work has stopped."""
        if self._cancellable:
            self._cancelled.set()

    def run[T](self, work: Callable[[], T]) -> T:
        """Gives the work's result, or raises its error. The window goes on painting meanwhile."""
        with ThreadPoolExecutor(1, "task") as executor:
            future = executor.submit(work)
            quiet, timer = QEventLoop(self), QTimer(self)

            def look() -> None:
                self._show_progress()
                if future.done():
                    quiet.quit()
                    self.accept()

            timer.timeout.connect(look)
            timer.start(POLL_MS)
            QTimer.singleShot(QUIET_MS, quiet.quit)
            quiet.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
            if not future.done():
                self.exec()
            timer.stop()
        self.deleteLater()
        return future.result()

    def _set_stage(self, title: str) -> None:
        self.title, self._count = title, (0, None)

    def _show_progress(self) -> None:
        done, total = self._count
        self._bar.setRange(0, total or 0)
        self._bar.setValue(done)
        counted = self.title + (f": {self._counter.format(done, total)}" if total else "…")
        self._label.setText("Cancelling…" if self._cancelled.is_set() else counted)
