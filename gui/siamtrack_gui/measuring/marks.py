"""The scale and the axes, drawn on the picture."""

from collections.abc import Sequence

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor

from siamtrack.measuring.coordinates import Coordinates
from siamtrack.measuring.units import format_length
from siamtrack.projects.calibration import METRES, Calibration
from siamtrack_gui.overlay import DARK_INK, Overlay
from siamtrack_gui.painting import polygon_of

SCALE_INK, AXES_INK = QColor("#ffe45c"), QColor("white")
TICK, AXIS, BARB = 6, 44, 7  # on screen


def scale_on(calibration: Calibration, coordinates: Coordinates, index: int) -> np.ndarray:
    """The scale's points on this frame."""
    return coordinates.carry(np.reshape(calibration.points, (-1, 2)), calibration.frame, index)


def paint_calibration(
    overlay: Overlay, calibration: Calibration, coordinates: Coordinates, index: int, scale: bool
) -> None:
    """With `scale`, the line or rectangle as well as the axes."""
    if scale:
        lengths = [format_length(metres, calibration.unit) for metres in calibration.lengths]
        paint_scale(overlay, scale_on(calibration, coordinates, index), lengths)
    if calibration.frames:
        step = 1e-3 * (
            calibration.lengths[0] / METRES[calibration.unit] if calibration.points else 1
        )
        origin, *ends = coordinates.in_picture([(0, 0), (step, 0), (0, step)], index)
        for name, end in zip("xy", ends, strict=True):
            paint_axis(overlay, origin, end, name)


def paint_scale(overlay: Overlay, points: np.ndarray, lengths: Sequence[str] = ()) -> None:
    """A line with ticks at its ends, or the sides of a rectangle so far."""
    places = overlay.view.points(points) @ (1, 1j) if len(points) else np.empty(0)
    if len(places) < 2 or not np.isfinite(places).all():
        return
    _stroke(overlay, [*places, *places[: len(places) == 4]], SCALE_INK)
    if len(places) == 2 and (along := places[1] - places[0]):
        for place in places:
            _stroke(overlay, place + np.array([-1j, 1j]) * TICK * along / abs(along), SCALE_INK)
    for middle, text in zip((places[:-1] + places[1:]) / 2, lengths, strict=False):
        half = overlay.painter.fontMetrics().horizontalAdvance(text) / 2 + 5
        overlay.label(
            text, QRectF(middle.real - half, middle.imag, 2 * half, 1), DARK_INK, SCALE_INK
        )


def paint_axis(overlay: Overlay, origin: np.ndarray, towards: np.ndarray, name: str) -> None:
    start, end = overlay.view.points(np.array([origin, towards])) @ (1, 1j)
    if not np.isfinite(end - start) or end == start:
        return
    way = (end - start) / abs(end - start)
    tip = start + AXIS * way
    _stroke(overlay, [start - TICK * way, tip], AXES_INK)
    _stroke(overlay, tip - BARB * way * np.array([1 + 0.5j, 0, 1 - 0.5j]), AXES_INK)
    centre, rect = tip + 10 * way, QRectF(0, 0, 20, 20)
    for ink, shift in ((DARK_INK, 1), (AXES_INK, 0)):
        rect.moveCenter(QPointF(centre.real + shift, centre.imag + shift))
        overlay.painter.setPen(ink)
        overlay.painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, name)


def _stroke(overlay: Overlay, places: Sequence[complex] | np.ndarray, ink: QColor) -> None:
    line = polygon_of(np.column_stack([np.real(places), np.imag(places)]))
    overlay.outline(line, ink, width=1.5)
