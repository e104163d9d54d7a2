"""The selected target's position over time."""

import numpy as np
from PyQt6.QtCore import QPointF, QRect, QRectF, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter
from PyQt6.QtWidgets import QWidget

from siamtrack.projects.target import Target
from siamtrack.stretches import stretches
from siamtrack_gui.charts import Charts, buckets
from siamtrack_gui.document import Document
from siamtrack_gui.painting import pen, polygon_of
from siamtrack_gui.theme import colour_of, colours

LIVE_FRAMES = 300


class PositionPlot(QWidget):
    """The centre's x above its y, each scaled to the distance that it covers."""

    sought = pyqtSignal(int)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self._charts = Charts(self)
        self.setMinimumHeight(90)
        self.setToolTip("The box's centre over time, in pixels. Click to go to a frame.")
        for signal in (
            document.tracked,
            document.moved,
            document.selected_changed,
            document.edited,
        ):
            signal.connect(self.update)
        document.edited.connect(lambda: self._charts.keep_only(document.targets))

    def sizeHint(self) -> QSize:
        return QSize(200, 140)

    def paintEvent(self, _: object) -> None:
        c, target, frames, area = colours(), self.document.selected, self._frames(), self._area()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(c.line))
            painter.setBrush(QColor(c.base))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
            painter.drawLine(0, self.height() // 2, self.width(), self.height() // 2)
            if target is None:
                return
            picture = self._charts.picture(
                target, frames, self.size(), lambda p: self._paint_curves(p, target, frames)
            )
            if picture:
                painter.drawPixmap(0, 0, picture)
            x = (
                area.left()
                + (self.document.playhead + 0.5 - frames.start) / len(frames) * area.width()
            )
            painter.setPen(QColor(c.accent))
            painter.drawLine(QPointF(x, 1), QPointF(x, self.height() - 2))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        share = (event.position().x() - self._area().left()) / self._area().width()
        self.sought.emit(int(share * self.document.length))

    def _frames(self) -> range:
        if self.document.live:
            stop = max(self.document.playhead + 1, LIVE_FRAMES)
            return range(stop - LIVE_FRAMES, stop)
        return range(self.document.length)

    def _area(self) -> QRect:
        return self.rect().adjusted(self.fontMetrics().horizontalAdvance("0000") + 8, 0, -6, 0)

    def _paint_curves(self, painter: QPainter, target: Target, frames: range) -> None:
        area, half = self._area(), self.height() / 2
        starts, edges = buckets(len(frames), area.width())
        xs = area.left() + (edges[:-1] + edges[1:]) / 2
        boxes = target.columns(frames.start, frames.stop).boxes
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.85)
        painter.setFont(font)
        align = Qt.AlignmentFlag
        for axis, name in enumerate("xy"):
            centres = boxes[:, axis] + boxes[:, axis + 2] / 2
            lows, highs = np.fmin.reduceat(centres, starts), np.fmax.reduceat(centres, starts)
            margin = QRect(0, round(axis * half) + 2, area.left() - 6, round(half) - 4)
            painter.setPen(QColor(colours().text))
            painter.drawText(margin, align.AlignRight | align.AlignVCenter, name)
            if np.isnan(lows).all():
                continue
            low, high = np.nanmin(lows) - 1, np.nanmax(highs) + 1
            # As on the picture, x grows away from the origin and y grows downward.
            top, bottom = (low, high) if axis else (high, low)
            painter.setPen(QColor(colours().faint))
            painter.drawText(margin, align.AlignRight | align.AlignTop, f"{top:.0f}")
            painter.drawText(margin, align.AlignRight | align.AlignBottom, f"{bottom:.0f}")
            ys = (
                axis * half
                + 7
                + (np.column_stack([lows, highs]) - top) / (bottom - top) * (half - 14)
            )
            painter.setPen(pen(colour_of(target), 1))
            for run in stretches(~np.isnan(lows)):
                rows = slice(run.start, run.stop)
                painter.drawPolyline(
                    polygon_of(np.column_stack([xs[rows].repeat(2), ys[rows].ravel()]))
                )
