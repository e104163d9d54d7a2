"""Where the picture lies in the canvas, and where the mouse is on the picture."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from PyQt6.QtCore import QPointF, QRectF, QSizeF
from PyQt6.QtGui import QImage

from siamtrack.geometry import Box
from siamtrack_gui.painting import image_of

MOST_ZOOM = 64.0
MARGIN = 10
CRISP_ZOOM = 4  # from here on, pixels show as squares


@dataclass(frozen=True)
class Viewport:
    """A picture point p is at `origin + p * zoom` in the canvas, in Qt's logical pixels."""

    zoom: float
    origin: QPointF

    @classmethod
    def fitting(cls, picture: tuple[int, int], canvas: QSizeF) -> Viewport:
        room = max(canvas.width() - 2 * MARGIN, 1), max(canvas.height() - 2 * MARGIN, 1)
        zoom = min(room[0] / picture[0], room[1] / picture[1])
        return cls(zoom, QPointF()).kept_in_view(picture, canvas)

    def to_picture(self, point: QPointF) -> QPointF:
        return (point - self.origin) / self.zoom

    def to_canvas(self, point: QPointF) -> QPointF:
        return self.origin + point * self.zoom

    def rect(self, box: Box) -> QRectF:
        corner = self.to_canvas(QPointF(box.x, box.y))
        return QRectF(corner, QSizeF(box.w * self.zoom, box.h * self.zoom))

    def points(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(points, float) * self.zoom + (self.origin.x(), self.origin.y())

    def zoomed(self, zoom: float, anchor: QPointF) -> Viewport:
        return Viewport(zoom, anchor - self.to_picture(anchor) * zoom)

    def kept_in_view(self, picture: tuple[int, int], canvas: QSizeF) -> Viewport:
        """Centred along a side where the picture fits, and otherwise covering the canvas."""

        def place(origin: float, size: int, room: float) -> float:
            spare = room - size * self.zoom
            return spare / 2 if spare >= 0 else min(max(origin, spare - MARGIN), MARGIN)

        x = place(self.origin.x(), picture[0], canvas.width())
        return Viewport(self.zoom, QPointF(x, place(self.origin.y(), picture[1], canvas.height())))

    def render(self, pixels: np.ndarray, canvas: QSizeF, ratio: float) -> tuple[QPointF, QImage]:
        """The visible part at the screen's resolution. OpenCV scales it far quicker than Qt."""
        low = self.to_picture(QPointF())
        high = self.to_picture(QPointF(canvas.width(), canvas.height()))
        left, top = max(0, math.floor(low.x())), max(0, math.floor(low.y()))
        part = pixels[
            top : max(top + 1, math.ceil(high.y())), left : max(left + 1, math.ceil(high.x()))
        ]
        corners = self.points(np.array([(left, top), (left + part.shape[1], top + part.shape[0])]))
        start, end = np.rint(corners * ratio).astype(int)
        width, height = np.maximum(end - start, 1).tolist()
        while part.shape[1] >= 2 * width and part.shape[0] >= 2 * height:
            half = part.shape[1] // 2, part.shape[0] // 2
            part = cv2.resize(part, half, interpolation=cv2.INTER_LINEAR)
        method = cv2.INTER_NEAREST_EXACT if self.zoom >= CRISP_ZOOM else cv2.INTER_LINEAR
        image = image_of(cv2.resize(part, (width, height), interpolation=method))
        image.setDevicePixelRatio(ratio)
        return QPointF(*(start / ratio)), image
