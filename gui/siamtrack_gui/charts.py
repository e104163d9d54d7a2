"""Pictures of a whole track, drawn at a cost that depends on the width rather than the length."""

import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, QSize, Qt, QTimer
from PyQt6.QtGui import QBrush, QColor, QPainter, QPixmap
from PyQt6.QtWidgets import QWidget

from siamtrack.projects.review import jumps
from siamtrack.projects.target import Target
from siamtrack.projects.track import State
from siamtrack.stretches import stretches
from siamtrack_gui.painting import pen, polygon_of
from siamtrack_gui.theme import colour_of, colours, faded

BUCKET = 2  # pixels
BAR = 5  # pixels
DIAMOND = (0, 6), (-6, 0), (0, -6), (6, 0)
TURN_SECONDS = 0.006
LEAST_REST_MS = 80

Paint = Callable[[QPainter], None]


class Charts:
    """Keeps each chart's picture. Stale ones are redrawn a few at a time, between other events."""

    def __init__(self, widget: QWidget) -> None:
        self._widget = widget
        self._pictures: dict[int, tuple[object, QPixmap]] = {}
        self._stale: dict[int, tuple[object, QSize, Paint]] = {}
        self._timer = QTimer(widget)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._redraw)
        self._free_at = 0.0

    def picture(self, target: Target, view: object, size: QSize, paint: Paint) -> QPixmap | None:
        """The latest picture, which may lag a little behind the target."""
        looks = size.width(), size.height(), self._widget.devicePixelRatioF(), colours()
        key = target.track, target.absent, target.interpolated, target.keyframes, view, looks
        drawn, picture = self._pictures.get(target.id, (None, None))
        if drawn == key:
            self._stale.pop(target.id, None)
        else:
            self._stale[target.id] = key, size, paint
            if not self._timer.isActive():
                self._timer.start(max(0, round(1000 * (self._free_at - time.monotonic()))))
        return picture

    def keep_only(self, targets: Iterable[Target]) -> None:
        ids = {target.id for target in targets}
        self._pictures = {key: value for key, value in self._pictures.items() if key in ids}
        self._stale = {key: value for key, value in self._stale.items() if key in ids}

    def _redraw(self) -> None:
        began, ratio = time.monotonic(), self._widget.devicePixelRatioF()
        while self._stale and time.monotonic() - began < TURN_SECONDS:
            target_id = next(iter(self._stale))
            key, size, paint = self._stale.pop(target_id)
            picture = QPixmap(size.expandedTo(QSize(1, 1)) * ratio)
            picture.setDevicePixelRatio(ratio)
            picture.fill(Qt.GlobalColor.transparent)
            with QPainter(picture) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                paint(painter)
            self._pictures[target_id] = key, picture
        self._free_at = (
            time.monotonic() + (LEAST_REST_MS / 4 if self._stale else LEAST_REST_MS) / 1000
        )
        self._widget.update()


def buckets(count: int, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Each bucket's first row, and the x of every bucket's edges."""
    starts = np.linspace(0, count, min(count, max(1, int(width / BUCKET))) + 1).astype(int)
    return starts[:-1], starts * (width / count)


def paint_lane(
    painter: QPainter, target: Target, frames: range, size: QSize, overlaps: Sequence[range] = ()
) -> None:
    """Confidence as a filled curve; lost stretches hatched; absent ones barred; and a bar along
    the top of doubtful ones, and along the bottom of `overlaps` with other targets.
    """
    columns = target.columns(frames.start, frames.stop)
    starts, edges = buckets(len(frames), size.width())
    c, colour, height = colours(), colour_of(target), size.height()

    def anywhere(flags: np.ndarray) -> np.ndarray:
        return np.logical_or.reduceat(flags, starts)

    def where(state: State) -> np.ndarray:
        return anywhere(columns.states == state)

    def spans(flags: np.ndarray) -> list[QRectF]:
        runs = stretches(flags)
        return [QRectF(edges[r.start], 0, edges[r.stop] - edges[r.start], height) for r in runs]

    for rect in spans(where(State.LOST)):
        painter.fillRect(rect, faded(c.alarm, 50))
        painter.fillRect(rect, QBrush(QColor(c.alarm), Qt.BrushStyle.BDiagPattern))
    for rect in spans(where(State.ABSENT)):
        painter.fillRect(rect, faded(c.faint, 70))
        painter.setPen(QColor(c.text))
        if rect.width() > painter.fontMetrics().horizontalAdvance("absent") + 8:
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, "absent")
        else:
            painter.drawLine(QPointF(rect.left(), height / 2), QPointF(rect.right(), height / 2))
    lowest = np.fmin.reduceat(columns.scores, starts)  # a dip must show at any zoom
    middles, levels = (edges[:-1] + edges[1:]) / 2, height - 1 - lowest * (height - 3)
    for run in stretches(~np.isnan(lowest)):
        left, right, ys = edges[run.start], edges[run.stop], levels[run.start : run.stop]
        curve = np.column_stack(
            [[left, *middles[run.start : run.stop], right], [ys[0], *ys, ys[-1]]]
        )
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(faded(colour, 70))
        painter.drawPolygon(polygon_of(np.vstack([curve, [(right, height), (left, height)]])))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen(colour, 0))
        painter.drawPolyline(polygon_of(curve))
    shared, jumping = np.zeros((2, len(frames)), bool)
    for run in overlaps:
        shared[max(run.start - frames.start, 0) : max(run.stop - frames.start, 0)] = True
    jumping[jumps(columns)] = True
    for rect in spans(anywhere(columns.doubtful)):
        painter.fillRect(rect, faded(c.caution, 70))
        painter.fillRect(rect.adjusted(0, 0, 0, BAR - height), QColor(c.caution))
    for rect in spans(anywhere(shared)):
        painter.fillRect(rect.adjusted(0, height - BAR, 0, 0), QColor(c.text))
    for rect in spans(where(State.INTERPOLATED)):
        painter.fillRect(rect.adjusted(0, height / 2 - 1, 0, 1 - height / 2), QColor(c.text))
    painter.setPen(pen(c.base))
    painter.setBrush(QColor(c.text))
    places = middles.clip(4, size.width() - 4)
    for run in stretches(where(State.KEYFRAME)):  # those side by side make a bar between two
        left, right = places[run[0]], places[run[-1]]
        painter.fillRect(QRectF(left, height / 2 - 3, right - left, 6), colour)
        for x in {left, right}:
            painter.drawPolygon(polygon_of(np.add(DIAMOND, (x, height / 2))))
    painter.setBrush(QColor(c.alarm))
    for flags, shape in (
        (anywhere(jumping), [(-5, height / 2), (5, height / 2), (0, height / 2 - 9)]),
        (where(State.REFOUND), [(-5, -height / 2), (5, -height / 2), (0, 8 - height / 2)]),
    ):
        for x in places[flags]:
            painter.drawPolygon(polygon_of(np.add(shape, (x, height / 2))))
