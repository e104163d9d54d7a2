"""The blur, shown on the picture, with a lane under the timeline for where it hides more."""

import time

import numpy as np
from PyQt6.QtCore import QEvent, QObject, QRect, QRectF, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter
from PyQt6.QtWidgets import QCheckBox, QHBoxLayout, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from siamtrack.effects.blur import Cover
from siamtrack.effects.style import LOOKS, PLAIN, Style
from siamtrack.media.sources import Frame
from siamtrack.projects.exporting import trajectory_of
from siamtrack.projects.privacy import Advice, best_keyframe
from siamtrack.projects.target import CAREFUL, Target
from siamtrack.projects.track import stretches
from siamtrack_gui.charts import buckets
from siamtrack_gui.document import Document
from siamtrack_gui.theme import colours, faded
from siamtrack_gui.timeline import NAMES, Timeline
from siamtrack_gui.widgets import label

LANE = 20
REST = 5  # times as long as planning took, before the next plan: tracking changes it every frame


class StyleChoice(QWidget):
    changed = pyqtSignal()

    def __init__(self, style: Style = PLAIN) -> None:
        super().__init__()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        self.boxes = {name: QCheckBox(name.title()) for name in LOOKS}
        for name, box in self.boxes.items():
            box.setChecked(getattr(style, name))
            box.setToolTip(LOOKS[name])
            box.toggled.connect(self.changed)
            layout.addWidget(box)
        layout.addStretch()

    @property
    def chosen(self) -> Style:
        return Style(**{name: box.isChecked() for name, box in self.boxes.items()})


class BlurPreview(QWidget):
    """Plans only while it is switched on."""

    changed = pyqtSignal()
    sought = pyqtSignal(int)

    def __init__(self, document: Document, timeline: Timeline) -> None:
        super().__init__()
        self._document = document
        self._targets: list[Target] = []
        self._cover: Cover | None = None
        self._advice: Advice | None = None
        self._sharp: int | None = None  # the advised frame, while the user is there to draw
        self._free_at = 0.0
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._plan)
        self.lane, self.looks = _Lane(timeline), StyleChoice()
        self.summary, self.go = label(), QPushButton()
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.summary.setWordWrap(True)
        self.summary.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 4)
        for control in (self.go, *self.looks.boxes.values()):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # Space must go on playing
        row = QHBoxLayout()
        row.setContentsMargins(12, 4, 12, 4)
        row.setSpacing(12)
        for widget in (self.summary, self.go, self.looks):
            row.addWidget(widget, widget is self.summary)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.lane)
        layout.addLayout(row)
        self.hide()
        document.edited.connect(self._plan)
        document.moved.connect(self._on_moved)
        document.tracked.connect(self._plan_soon)
        self.looks.changed.connect(self.changed)
        self.lane.sought.connect(self.sought)
        self.go.clicked.connect(self._go_to_advice)

    def switch(self, on: bool) -> None:
        self.setVisible(on)
        self._plan()
        self.changed.emit()

    def picture(self, frame: Frame) -> np.ndarray:
        if self._cover is None or frame.index == self._sharp:
            return frame.image
        results = [target.result(frame.index, masks=False) for target in self._targets]
        return self._cover.draw(frame.image, frame.index, results, self.looks.chosen)

    def _plan_soon(self) -> None:
        if (wait := self._free_at - time.monotonic()) <= 0:
            self._plan()
        elif not self._timer.isActive():
            self._timer.start(round(1000 * wait))

    def _plan(self) -> None:
        document, began = self._document, time.monotonic()
        wanted = not (self.isHidden() or document.live)
        targets = [target for target in document.targets if wanted and target.keyframes]
        if targets != self._targets:
            self._targets, self._cover, self._advice, self._sharp = targets, None, None, None
            if targets and document.project:
                tracks = [trajectory_of(target, document.length) for target in targets]
                self._cover = Cover(tracks, document.project.video.size)
                self._advice = best_keyframe(self._cover)
            self._free_at = time.monotonic() + REST * (time.monotonic() - began)
            self.lane.show_cover(self._cover)
            self.changed.emit()
        self._describe()

    def _describe(self) -> None:
        cover, advice = self._cover, self._advice
        self.go.setVisible(advice is not None)
        if cover is None:
            self.summary.setText("Draw a box around what to blur.")
            return
        text = f"Blurred whole: {cover.whole.sum():,} frames. Widened: {cover.widened.sum():,}."
        if advice:
            name = self._targets[advice.track].name
            text += f" A box around {name} on frame {advice.frame} should clear the most."
            self.go.setText(f"Go to {advice.frame}")
        if self._sharp is not None:
            text += " This frame is shown sharp, for drawing."
        elif any(target.mode != CAREFUL for target in self._targets):
            text += " The export tracks again in careful mode, and may differ."
        self.summary.setText(text)

    def _on_moved(self) -> None:
        if self._sharp not in (None, self._document.playhead):
            self._sharp = None
            self._describe()

    def _go_to_advice(self) -> None:
        if self._advice:
            self._document.select(self._targets[self._advice.track].id)
            self.sought.emit(self._advice.frame)
            self._sharp = self._advice.frame
            self._describe()
            self.changed.emit()


class _Lane(QWidget):
    sought = pyqtSignal(int)

    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._timeline = timeline
        self._cover: Cover | None = None
        self.setFixedHeight(LANE)
        self.setAccessibleName("Blur lane")
        self.setToolTip("Full bar: the whole frame is blurred.  Half bar: the blur is widened.")
        timeline.surface.installEventFilter(self)

    def show_cover(self, cover: Cover | None) -> None:
        self._cover = cover
        self.update()

    def eventFilter(self, _: QObject | None, event: QEvent | None) -> bool:
        """Follows the timeline's zoom and scrolling."""
        if event and event.type() == QEvent.Type.Paint:
            self.update()
        return False

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and event.position().x() >= NAMES:
            self.sought.emit(self._timeline.frame_at(event.position().x()))

    def paintEvent(self, _: object) -> None:
        c, frames, cover = colours(), self._timeline.frames, self._cover
        left, right = (self._timeline.x_of(edge - 0.5) for edge in (frames.start, frames.stop))
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(c.base))
            painter.setPen(QColor(c.text))
            painter.drawText(QRect(12, 0, NAMES, LANE), Qt.AlignmentFlag.AlignVCenter, "Blur")
            if cover is None:
                return
            marks = (cover.widened, faded(c.alarm, 130), LANE / 2), (cover.whole, c.alarm, 2)
            for flags, colour, top in marks:
                shown = flags[frames.start : frames.stop]
                starts, edges = buckets(len(shown), right - left)
                for run in stretches(np.logical_or.reduceat(shown, starts)):
                    x, width = left + edges[run.start], edges[run.stop] - edges[run.start]
                    painter.fillRect(QRectF(x, top, width, LANE - 2 - top), QColor(colour))
