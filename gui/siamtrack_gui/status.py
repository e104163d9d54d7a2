"""The status bar, and the hints that say what to do next."""

import time

from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar

from siamtrack.projects.target import Target
from siamtrack_gui.document import Document
from siamtrack_gui.sessions.base import Session
from siamtrack_gui.sessions.camera import CameraSession
from siamtrack_gui.sessions.video import VideoSession
from siamtrack_gui.widgets import label

RATE_MS = 500
MESSAGE_MS = 6000


class Status(QStatusBar):
    def __init__(self) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self.doing, self.pointer = label("", "faint"), label("", "faint")
        self.video, self.rate = label("", "faint"), label()
        self.doing.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.rate.setFixedWidth(self.fontMetrics().horizontalAdvance("0000 fps") + 16)
        self.rate.setToolTip("Frames played or tracked each second")
        self._bar = QProgressBar()
        self._bar.setFixedWidth(160)
        self._bar.setTextVisible(False)
        self.addWidget(self.doing, 1)
        for widget in (self._bar, self.pointer, self.video, self.rate):
            self.addPermanentWidget(widget)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._show_rate)
        self._timer.start(RATE_MS)
        self.watch(None)

    def say(self, message: str) -> None:
        self.showMessage(message, MESSAGE_MS)

    def watch(self, session: Session | None) -> None:
        self._session, self._counted = session, (time.monotonic(), 0)
        source = session.source if session else None
        self.video.setText(
            f"{source.size[0]}x{source.size[1]} at {source.fps:.4g} fps" if source else ""
        )
        self.pointer.clear()
        self.refresh()

    def refresh(self, advice: str = "") -> None:
        progress = self._session.progress if self._session else None
        self._bar.setVisible(progress is not None)
        if progress:
            title, done, total = progress
            self._bar.setRange(0, total)
            self._bar.setValue(done)
            self.doing.setText(f"{title}: {done:,} of {total:,} frames. Esc stops.")
        else:
            self.doing.setText(advice or (_advice(self._session) if self._session else ""))

    def _show_rate(self) -> None:
        then, before = self._counted
        self._counted = now, done = (
            time.monotonic(),
            self._session.frames_done if self._session else 0,
        )
        self.rate.setText(f"{(done - before) / (now - then):.0f} fps" if done > before else "")


def banner(document: Document, session: Session | None) -> str:
    """Said over the picture, only while the user cannot go on without it."""
    target = document.selected
    if isinstance(session, CameraSession) and session.ended:
        return f"{session.source.name} has stopped"
    if target and not target.keyframes:
        return f"Drag a box around {target.name}"
    if not document.targets:
        return "Drag a box around the object to follow"
    idle = isinstance(session, VideoSession) and not session.playing
    if idle and all(len(t.keyframes) <= 1 and _untracked(document, t) for t in document.targets):
        return "Press Space to track"
    return ""


def _untracked(document: Document, target: Target) -> bool:
    beside = (key + way for key in target.keyframes for way in (-1, 1))
    return not any(0 <= frame < document.length and target.result(frame, False) for frame in beside)


def _advice(session: Session) -> str:
    document = session.document
    if isinstance(session, CameraSession):
        if session.frozen:
            return "The picture is frozen. Tracking catches up when you let go."
        return (
            "Recording"
            if session.recording
            else ""
            if session.ended
            else "Live. Press on the picture to freeze it and draw."
        )
    if isinstance(session, VideoSession) and session.playing:
        return "Space pauses."
    if chosen := document.range:
        return f"Frames {chosen[0]} to {chosen[-1]}: A marks the target absent, Esc clears."
    if len(document.chosen_ids) == 2:
        return "X swaps these two from this frame on, and J merges them."
    if (target := document.wants_box()) and target.keyframes:
        return f"Drag a box to say where {target.name} is, or press N for a new target."
    return (
        "Drag a box to correct it, or drag elsewhere for a new target." if document.targets else ""
    )
