"""A plot with labelled axes, and a mark that follows the playhead."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPixmap
from PyQt6.QtWidgets import QWidget

from siamtrack.measuring.quantities import PLOTS, TIME, Series, axis_label, limits
from siamtrack.measuring.report import number
from siamtrack.stretches import stretches
from siamtrack_gui.charts import buckets
from siamtrack_gui.document import Document
from siamtrack_gui.painting import pen, polygon_of
from siamtrack_gui.theme import colour_of, colours

Align = Qt.AlignmentFlag
MARGIN = 12
TICK_ROOM = 70, 36  # the least pixels between ticks, across and up
MOST_POINTS = 1000  # of a path that are drawn, and of any curve that a click can go to


class Panel(NamedTuple):
    names: tuple[str, str]  # the quantities across and up
    rect: QRectF
    low: np.ndarray  # their values at the bottom left,
    high: np.ndarray  # and at the top right

    def place(self, values: np.ndarray) -> np.ndarray:
        """[..., 2] values on the widget."""
        shares, rect = (values - self.low) / (self.high - self.low), self.rect
        return shares * (rect.width(), -rect.height()) + (rect.left(), rect.bottom())

    def values(self, series: Series, rows: slice | int = slice(None)) -> np.ndarray:
        return np.stack([series.values[name][rows] for name in self.names], -1)


class Chart(QWidget):
    """The axes and curves are drawn once, and kept as a picture."""

    sought = pyqtSignal(int)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.series: list[Series] = []
        self.panels: list[Panel] = []
        self._plot, self._unit, self.message = "position", "px", ""
        self._picture, self._looks = QPixmap(), object()
        self.setMinimumHeight(180)
        self.setAccessibleName("Plot")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        document.moved.connect(self.update)

    def show_plot(self, plot: str, series: Sequence[Series], unit: str, message: str) -> None:
        """The message stands in for a plot with nothing in it."""
        self.series = [each for each in series if each.has(PLOTS[plot][0][1])]
        self._plot, self._unit, self._looks = plot, unit, None
        self.message = "" if self.series else message
        self.update()

    def readings(self, panel: Panel) -> list[tuple[Series, np.ndarray]]:
        """The values at the playhead."""
        frame = self._document.playhead
        here = (each for each in self.series if frame in each.frames)
        return [(each, panel.values(each, frame - each.frames.start)) for each in here]

    def paintEvent(self, _: object) -> None:
        if (looks := (self.size(), self.devicePixelRatioF(), colours())) != self._looks:
            self._looks = looks
            self._redraw()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for panel in self.panels:
                self._paint_readings(painter, panel)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        """Goes to the nearest time, or to the nearest point of a path."""
        if not (event and self.panels and self.series):
            return
        panel, place, nearest = self.panels[0], event.position(), []
        for each in self.series:
            rows = slice(None, None, len(each.frames) // MOST_POINTS + 1)
            offsets = panel.place(panel.values(each, rows)) - (place.x(), place.y())
            gaps = np.abs(offsets[:, 0]) if panel.names[0] == TIME else np.hypot(*offsets.T)
            gaps = np.nan_to_num(gaps, nan=np.inf)
            nearest.append((gaps.min(), each.frames[rows][gaps.argmin()]))
        self.sought.emit(min(nearest)[1])

    def _redraw(self) -> None:
        self._picture = QPixmap(self.size() * self.devicePixelRatioF())
        self._picture.setDevicePixelRatio(self.devicePixelRatioF())
        self._picture.fill(QColor(colours().base))
        self.panels = self._lay_out() if self.series else []
        with QPainter(self._picture) as painter:
            painter.setFont(self.font())
            painter.setPen(QColor(colours().faint))
            room = QRectF(self.rect()).adjusted(28, 0, -28, 0)
            painter.drawText(room, Align.AlignCenter | Qt.TextFlag.TextWordWrap, self.message)
            for panel in self.panels:
                self._paint_axes(painter, panel, panel is self.panels[-1])
                for each in self.series:
                    self._paint_curve(painter, panel, each)

    def _lay_out(self) -> list[Panel]:
        metrics, plots = self.fontMetrics(), PLOTS[self._plot]
        line = metrics.height() + 6
        height = (self.height() - 2 * line - 6) / len(plots)
        ends = [np.array([limits(name, self.series) for name in names]).T for names in plots]
        texts = [text for low, high in ends for _, text in ticks(low[1], high[1], height - line, 1)]
        left = MARGIN + 6 + max(map(metrics.horizontalAdvance, ["-00", *texts]))
        panels = []
        for row, (names, (low, high)) in enumerate(zip(plots, ends, strict=True)):
            size = np.array([self.width() - left - MARGIN, height - line - 6])
            if names[0] != TIME:  # a path keeps its shape
                spare = size * ((high - low) / size).max() - (high - low)
                low, high = low - spare / 2, high + spare / 2
            panels.append(Panel(names, QRectF(left, row * height + line + 6, *size), low, high))
        return panels

    def _paint_axes(self, painter: QPainter, panel: Panel, last: bool) -> None:
        c, rect, line = colours(), panel.rect, self.fontMetrics().height() + 6
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for axis, room in enumerate((rect.width(), rect.height())):
            for value, text in ticks(panel.low[axis], panel.high[axis], room, axis):
                at = panel.place(np.array([value, value]))[axis]
                painter.setPen(QColor(c.window if value else c.line))
                if axis:
                    painter.drawLine(QPointF(rect.left(), at), QPointF(rect.right(), at))
                    box, align = QRectF(0, at - line / 2, rect.left() - 6, line), Align.AlignRight
                else:
                    painter.drawLine(QPointF(at, rect.top()), QPointF(at, rect.bottom()))
                    box, align = QRectF(at - 40, rect.bottom(), 80, line), Align.AlignHCenter
                painter.setPen(QColor(c.faint))
                if (at > rect.top() + 4) if axis else last:  # clear of the heading
                    painter.drawText(box, align | Align.AlignVCenter, text)
        painter.setPen(QColor(c.line))
        painter.drawRect(rect)
        painter.setPen(QColor(c.text))
        across, up = (axis_label(name, self._unit) for name in panel.names)
        painter.drawText(self._heading(panel), Align.AlignVCenter, up)
        if last:
            below = QRectF(rect.left(), rect.bottom() + line - 2, rect.width(), line)
            painter.drawText(below, Align.AlignCenter, across)

    def _paint_curve(self, painter: QPainter, panel: Panel, series: Series) -> None:
        """At a cost that depends on the width rather than the length."""
        (x, y), count = (series.values[name] for name in panel.names), len(series.frames)
        starts, _ = buckets(
            count, panel.rect.width() if panel.names[0] == TIME else 2 * MOST_POINTS
        )
        if len(starts) == count:
            values = np.column_stack([x, y])
        elif panel.names[0] == TIME:  # a peak must show however long the track is
            ends = np.column_stack([np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)])
            values = np.column_stack([x[starts].repeat(2), ends.ravel()])
        else:
            values = np.column_stack([x[starts], y[starts]])
        places = panel.place(values)
        # Qt is many times slower with a wide pen, and with smooth edges.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, count <= MOST_POINTS)
        painter.setPen(pen(self._ink(series), 1.6 if count <= panel.rect.width() / 2 else 0))
        for run in stretches(~np.isnan(places[:, 1])):
            line = polygon_of(places[run.start : run.stop])
            (painter.drawPolyline if len(run) > 1 else painter.drawPoints)(line)

    def _paint_readings(self, painter: QPainter, panel: Panel) -> None:
        room, metrics, readings = self._heading(panel), self.fontMetrics(), self.readings(panel)
        timed = panel.names[0] == TIME
        room.setLeft(
            room.left() + metrics.horizontalAdvance(axis_label(panel.names[1], self._unit))
        )
        if timed and readings:
            x = panel.place(readings[0][1])[0]
            painter.setPen(QColor(colours().accent))
            painter.drawLine(QPointF(x, panel.rect.top()), QPointF(x, panel.rect.bottom()))
        for series, values in reversed(readings):
            if np.isnan(values).any():
                continue
            painter.setPen(pen(colours().base, 1.5))
            painter.setBrush(self._ink(series))
            painter.drawEllipse(QPointF(*panel.place(values)), 4, 4)
            text = ", ".join(number(value, 4) for value in values[timed:])
            if (width := metrics.horizontalAdvance(text) + MARGIN) <= room.width():
                painter.setPen(self._ink(series))
                painter.drawText(room, Align.AlignRight | Align.AlignVCenter, text)
                room.setRight(room.right() - width)

    def _heading(self, panel: Panel) -> QRectF:
        line = self.fontMetrics().height() + 6
        return QRectF(MARGIN, panel.rect.top() - line, panel.rect.right() - MARGIN, line)

    def _ink(self, series: Series) -> QColor:
        owner = (target for target in self._document.targets if target.id == series.target_id)
        return next(map(colour_of, owner), QColor(colours().faint))


def ticks(low: float, high: float, pixels: float, axis: int) -> list[tuple[float, str]]:
    """Round values, and their labels."""
    least = (high - low) / max(pixels / TICK_ROOM[axis], 3)
    power = math.floor(math.log10(least))
    step = next(step for n in (1, 2, 5, 10) if (step := n * 10.0**power) >= 0.8 * least)
    decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
    numbers = range(math.ceil(low / step), math.floor(high / step) + 1)
    return [(n * step, f"{n * step:.{decimals}f}") for n in numbers]
