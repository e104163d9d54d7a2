"""A lane under the timeline, for where a blur hides more than its targets."""

import numpy as np
from PyQt6.QtCore import QEvent, QObject, QRect, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter
from PyQt6.QtWidgets import QWidget

from siamtrack.effects.blur import Cover
from siamtrack.stretches import stretches
from siamtrack_gui.charts import buckets
from siamtrack_gui.theme import colours, faded
from siamtrack_gui.timeline import NAMES, Timeline

LANE = 20


class BlurLane(QWidget):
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
