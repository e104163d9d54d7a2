"""A ruler to scrub along, above a lane for each target."""

import math
from functools import partial

import numpy as np
from PyQt6.QtCore import QPoint, QPointF, QRect, QRectF, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QWheelEvent
from PyQt6.QtWidgets import QAbstractScrollArea, QFrame, QScrollBar, QWidget

from siamtrack.projects.target import Target
from siamtrack_gui.charts import Charts, paint_lane
from siamtrack_gui.document import Document
from siamtrack_gui.painting import pen, polygon_of
from siamtrack_gui.theme import colour_of, colours, faded

RULER, LANE, NAMES, RIGHT = 26, 30, 120, 22  # RIGHT has room for a scroll bar
LANES_ASKED = 3  # however many there are, so that a new one does not move the picture
LEAST_SPAN = 20  # frames
SNAP = 6  # pixels within which a click means the keyframe
HELP = (
    "Drag to scrub. Shift-drag selects a stretch. Ctrl+wheel zooms.\n"
    "Drag the line above the controls for more room.\n"
    "Curve: confidence.  ◆ keyframe.  ▼ found again.  Hatched: lost.\n"
    "Amber: doubtful.  Bar below: overlaps another target.  ▲ jumps at a correction."
)


class Timeline(QAbstractScrollArea):
    sought = pyqtSignal(int)
    menu_asked = pyqtSignal(QPoint)  # on the screen

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.surface: QWidget = self.viewport()  # type: ignore[assignment]
        self._across: QScrollBar = self.horizontalScrollBar()  # type: ignore[assignment]
        self._down: QScrollBar = self.verticalScrollBar()  # type: ignore[assignment]
        self._span: int | None = None  # None: the whole video
        self._range_from: int | None = None
        self._scrubbing = False
        self._charts = Charts(self.surface)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip(HELP)
        self.setAccessibleName("Timeline")
        document.edited.connect(self._lay_out)
        document.moved.connect(self._follow_playhead)
        document.tracked.connect(self.surface.update)
        document.compared.connect(self.surface.update)
        document.selected_changed.connect(self._follow_selection)

    @property
    def frames(self) -> range:
        start = self._across.value()
        return range(start, start + max(1, self._span or self.document.length))

    def x_of(self, frame: float) -> float:
        """The middle of the frame."""
        return NAMES + (frame + 0.5 - self.frames.start) * self._width() / len(self.frames)

    def frame_at(self, x: float) -> int:
        frame = self.frames.start + math.floor((x - NAMES) * len(self.frames) / self._width())
        return min(max(frame, 0), self.document.length - 1)

    def zoom_by(self, factor: float, x: float | None = None) -> None:
        x = self.x_of(self.document.playhead) if x is None else max(x, NAMES)
        anchor, span = self.frame_at(x), max(round(len(self.frames) / factor), LEAST_SPAN)
        self._span = span if span < self.document.length else None
        self._lay_out()
        self._across.setValue(round(anchor + 0.5 - (x - NAMES) * span / self._width()))

    def fit(self) -> None:
        self._span = None
        self._lay_out()

    def sizeHint(self) -> QSize:
        return QSize(600, RULER + LANES_ASKED * LANE)

    def minimumSizeHint(self) -> QSize:
        return QSize(300, RULER + LANE)

    def resizeEvent(self, _: object) -> None:
        self._lay_out()

    def paintEvent(self, _: object) -> None:
        c, document, whole = colours(), self.document, self.surface.rect()
        with QPainter(self.surface) as painter:
            painter.fillRect(whole, QColor(c.base))
            for row, target in enumerate(document.targets):
                top = RULER + row * LANE - self._down.value()
                if RULER - LANE < top < whole.height():
                    self._paint_row(painter, target, top)
            if not document.targets:
                painter.setPen(QColor(c.faint))
                text = "Each target's confidence will show here"
                painter.drawText(whole.adjusted(0, RULER, 0, 0), Qt.AlignmentFlag.AlignCenter, text)
            self._paint_ruler(painter)
            painter.setClipRect(whole.adjusted(NAMES - 6, 0, 0, 0))
            if chosen := document.range:
                left, right = self.x_of(chosen.start - 0.5), self.x_of(chosen.stop - 0.5)
                area = QRectF(left, 0, max(right - left, 2), whole.height())
                painter.fillRect(area, faded(c.accent, 60))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            x = self.x_of(document.playhead)
            painter.setPen(pen(c.accent, 2))
            painter.drawLine(QPointF(x, RULER - 6), QPointF(x, whole.height()))
            painter.setBrush(QColor(c.accent))
            painter.drawPolygon(polygon_of(np.add([(-4, -10), (4, -10), (0, -4)], (x, RULER))))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        document, x, y = self.document, event.position().x(), event.position().y()
        frame, row = self.frame_at(x), int((y - RULER + self._down.value()) // LANE)
        for_menu = event.button() == Qt.MouseButton.RightButton
        self._range_from, self._scrubbing = None, False
        if y >= RULER and row < len(document.targets):
            target = document.targets[row]
            if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                document.toggle(target.id)
                return
            if not (for_menu and target.id in document.chosen_ids):
                document.select(target.id)
            close = range(self.frame_at(x - SNAP), self.frame_at(x + SNAP) + 1)
            near = filter(target.keyframes.__contains__, close)
            frame = min(near, key=lambda key: abs(key - frame), default=frame)
        if x >= NAMES - SNAP:
            self._scrubbing = event.button() == Qt.MouseButton.LeftButton
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                self._range_from = frame
            self._go_to(frame)
        if for_menu:
            self.menu_asked.emit(event.globalPosition().toPoint())

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        if self._scrubbing and event.buttons() & Qt.MouseButton.LeftButton:
            self._go_to(self.frame_at(event.position().x()))

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event is not None
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_by(1.4 ** (event.angleDelta().y() / 120), event.position().x())
        else:
            super().wheelEvent(event)

    def _go_to(self, frame: int) -> None:
        if self._range_from is not None:
            first, last = sorted((self._range_from, frame))
            self.document.set_range(range(first, last + 1))
        self.sought.emit(frame)

    def _width(self) -> int:
        return max(1, self.width() - NAMES - RIGHT)

    def _lay_out(self) -> None:
        self._charts.keep_only(self.document.targets)
        span = len(self.frames)
        self._across.setRange(0, max(0, self.document.length - span))
        self._across.setPageStep(span)
        self._across.setSingleStep(max(1, span // 30))
        room = self.surface.height() - RULER
        self._down.setRange(0, max(0, len(self.document.targets) * LANE - room))
        self._down.setPageStep(room)
        self._down.setSingleStep(LANE // 3)
        self.surface.update()

    def _follow_playhead(self) -> None:
        frames, playhead = self.frames, self.document.playhead
        if playhead not in frames:
            ahead = playhead >= frames.stop
            self._across.setValue(playhead - len(frames) * (1 if ahead else 9) // 10)
        self.surface.update()

    def _follow_selection(self) -> None:
        self._lay_out()  # a new target is selected before the edit is announced
        if target := self.document.selected:
            top, room = self.document.targets.index(target) * LANE, self.surface.height() - RULER
            self._down.setValue(min(max(self._down.value(), top + LANE - room), top))

    def _paint_row(self, painter: QPainter, target: Target, top: int) -> None:
        c, frames = colours(), self.frames
        if target.id in self.document.chosen_ids:
            painter.fillRect(0, top, NAMES - 6, LANE, QColor(c.chosen))
        painter.fillRect(0, top + 4, 4, LANE - 8, colour_of(target))
        painter.setPen(QColor(c.faint if target.hidden else c.text))
        name = painter.fontMetrics().elidedText(
            target.name, Qt.TextElideMode.ElideRight, NAMES - 24
        )
        painter.drawText(QRect(12, top, NAMES - 18, LANE), Qt.AlignmentFlag.AlignVCenter, name)
        painter.setPen(faded(c.line, 130))
        painter.drawLine(0, top + LANE - 1, self.surface.width(), top + LANE - 1)
        lane = QRect(NAMES, top + 3, self._width(), LANE - 7)
        shared = self.document.overlaps.involving(target.id)
        paint = partial(paint_lane, target=target, frames=frames, size=lane.size(), overlaps=shared)
        if picture := self._charts.picture(target, (frames, shared), lane.size(), paint):
            painter.drawPixmap(lane.topLeft(), picture)

    def _paint_ruler(self, painter: QPainter) -> None:
        c, frames, width = colours(), self.frames, self.surface.width()
        painter.fillRect(0, 0, width, RULER, QColor(c.window))
        painter.setPen(QColor(c.line))
        painter.drawLine(0, RULER - 1, width, RULER - 1)
        least = 80 * len(frames) / self._width()
        step = next(
            n * 10**power for power in range(12) for n in (1, 2, 5) if n * 10**power >= least
        )
        painter.setPen(QColor(c.faint))
        painter.drawText(QRect(12, 0, NAMES, RULER), Qt.AlignmentFlag.AlignVCenter, "Frame")
        for frame in range(-(-frames.start // step) * step, frames.stop, step):
            x = round(self.x_of(frame))
            painter.drawLine(x, RULER - 6, x, RULER - 1)
            if x + painter.fontMetrics().horizontalAdvance(str(frame)) / 2 < width:
                painter.drawText(
                    QRect(x - 40, 0, 80, RULER - 8), Qt.AlignmentFlag.AlignCenter, str(frame)
                )
