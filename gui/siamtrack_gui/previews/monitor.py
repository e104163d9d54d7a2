"""The effect's picture, beside the source's."""

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, QSize, QSizeF, Qt
from PyQt6.QtGui import QBrush, QColor, QPainter
from PyQt6.QtWidgets import QWidget

from siamtrack_gui.painting import image_of
from siamtrack_gui.theme import colours
from siamtrack_gui.viewport import Viewport

BACKGROUNDS = {  # two grey levels each, in alternate squares
    "checkerboard": (150, 200),
    "black": (0, 0),
    "white": (255, 255),
}
SQUARE = 8


class Monitor(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image: np.ndarray | None = None
        self._text = ""
        self._zoom, self._middle = 1.0, QPointF()
        self.set_background(next(iter(BACKGROUNDS)))
        self.setMinimumSize(160, 120)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Effect preview")

    def sizeHint(self) -> QSize:
        return QSize(440, 300)

    def set_background(self, name: str) -> None:
        """It shows where the picture is transparent."""
        squares = (np.indices((2 * SQUARE, 2 * SQUARE)) // SQUARE).sum(0) % 2
        grey = np.array(BACKGROUNDS[name], np.uint8)[squares]
        self._background = QBrush(image_of(np.dstack([grey] * 3)))
        self.update()

    def look_at(self, zoom: float, middle: QPointF) -> None:
        """`zoom` is in times the zoom that fits, and `middle` is on the picture."""
        if (zoom, middle) != (self._zoom, self._middle):
            self._zoom, self._middle = zoom, middle
            self.update()

    def display(self, image: np.ndarray | None, otherwise: str) -> None:
        self.image, self._text = image, otherwise
        self.update()

    def paintEvent(self, _: object) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().stage))
            if self.image is None:
                painter.setPen(QColor(colours().faint))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(20, 0, -20, 0), flags, self._text)
                return
            room, size = QSizeF(self.size()), (self.image.shape[1], self.image.shape[0])
            zoom = self._zoom * Viewport.fitting(size, room).zoom
            origin = QRectF(self.rect()).center() - self._middle * zoom
            view = Viewport(zoom, origin).kept_in_view(size, room)
            corner, picture = view.render(self.image, room, self.devicePixelRatioF())
            if picture.hasAlphaChannel():
                painter.fillRect(QRectF(corner, picture.deviceIndependentSize()), self._background)
            painter.drawImage(corner, picture)
