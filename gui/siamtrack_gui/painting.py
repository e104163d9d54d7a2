"""From arrays to things that Qt paints."""

import cv2
import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QImage, QPen, QPolygonF


def image_of(pixels: np.ndarray) -> QImage:
    """From BGR or BGRA. The image owns its pixels."""
    height, width, channels = pixels.shape
    image = QImage(
        width, height, QImage.Format.Format_RGB32 if channels == 3 else QImage.Format.Format_ARGB32
    )
    view = _view(image.bits(), image.sizeInBytes(), np.uint8).reshape(height, width, 4)
    if channels == 3:
        cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA, view)
    else:
        view[:] = pixels
    return image


def polygon_of(points: np.ndarray) -> QPolygonF:
    polygon = QPolygonF()
    if len(points):
        polygon.resize(len(points))
        _view(polygon.data(), 16 * len(points), np.float64)[:] = points.ravel()
    return polygon


def pen(
    colour: QColor | str, width: float = 1.0, style: Qt.PenStyle = Qt.PenStyle.SolidLine
) -> QPen:
    return QPen(QColor(colour), width, style, Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.RoundJoin)


def clock(seconds: float, decimals: int = 3) -> str:
    """Such as 1:23.500, as `--frame` takes it."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    text = f"{rest:0{decimals + 2 + (decimals > 0)}.{decimals}f}"
    hours, minutes = divmod(int(minutes), 60)
    return f"{hours}:{minutes:02}:{text}" if hours else f"{minutes}:{text}"


def _view(pointer: object, size: int, kind: type) -> np.ndarray:
    pointer.setsize(size)  # type: ignore[attr-defined]
    return np.frombuffer(pointer, kind)  # type: ignore[call-overload]
