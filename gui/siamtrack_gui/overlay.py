"""Painting results over the picture, in lines that stay thin at any zoom."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import cv2
import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPolygonF

from siamtrack.geometry import Box
from siamtrack.media.drawing import INK, MASK_OPACITY, TRAIL_LENGTH, heat_colours
from siamtrack.projects.target import DEFAULT_LABEL, Target
from siamtrack.tracking.result import HeatMap, Result
from siamtrack_gui.painting import image_of, pen, polygon_of
from siamtrack_gui.theme import colour_of, faded
from siamtrack_gui.viewport import CRISP_ZOOM, Viewport

DARK_INK = QColor(*INK[::-1])
SHADOW = faded(DARK_INK, 150)
TRAIL_SHADE = 12  # frames drawn in each shade
LABEL_ROWS = 3  # any further from its box, a label would seem to be another's
HEAT_DETAIL = 6  # scores are smoothed before they are coloured

Carry = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


class Overlay:
    """Qt's points and rectangles are on the canvas; boxes and arrays are on the picture."""

    def __init__(self, painter: QPainter, view: Viewport, bounds: QRectF) -> None:
        self.painter, self.view, self._bounds = painter, view, bounds
        self.labels: list[QRectF] = []
        self.keep_clear: list[QRectF] = []  # of labels, where there is a choice
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def heat_map(self, heat_map: HeatMap, picture: Box) -> None:
        scores = heat_map.scores.astype(np.float32)
        smooth = cv2.resize(scores, None, None, HEAT_DETAIL, HEAT_DETAIL, cv2.INTER_CUBIC)
        self.painter.save()
        self.painter.setClipRect(self.view.rect(picture))
        self.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.painter.drawImage(self.view.rect(heat_map.region), image_of(heat_colours(smooth)))
        self.painter.restore()

    def mask(self, colour: QColor, mask: np.ndarray, corner: Sequence[int] = (0, 0)) -> None:
        """Tinted, with its outermost pixels solid, so that the edge shows on any picture."""
        x, y, w, h = cv2.boundingRect(mask.view(np.uint8))
        if w and h:
            inside = mask[y : y + h, x : x + w].view(np.uint8)
            reach = 2 * math.ceil(1 / self.view.zoom) + 1
            core = cv2.erode(inside, np.ones((reach, reach), np.uint8), borderValue=0)
            edge = 255 if self.view.zoom < CRISP_ZOOM else 150
            opacities = 0, edge, round(255 * MASK_OPACITY)
            shades = np.array([faded(colour, alpha).rgba() for alpha in opacities], np.uint32)
            pixels = shades.take(np.add(inside, core)).view(np.uint8).reshape(h, w, 4)
            place = self.view.rect(Box(x + corner[0], y + corner[1], w, h))
            self.painter.drawImage(place, image_of(pixels))

    def trail(self, target: Target, index: int, carry: Carry) -> None:
        frames = np.arange(max(0, index - TRAIL_LENGTH), index + 1)
        boxes = target.columns(int(frames[0]), index + 1).boxes
        centres = carry(boxes[:, :2] + boxes[:, 2:] / 2, frames, index)
        gaps = np.flatnonzero(np.isnan(centres[:, 0]))
        points = self.view.points(centres[gaps[-1] + 1 :] if len(gaps) else centres)[::-1]
        for age in range(0, len(points) - 1, TRAIL_SHADE):
            alpha = round(255 * (1 - 0.8 * age / TRAIL_LENGTH))
            self.painter.setPen(pen(faded(colour_of(target, True), alpha), 2.5))
            self.painter.drawPolyline(polygon_of(points[age : age + TRAIL_SHADE + 1]))

    def result(self, target: Target, result: Result, chosen: bool) -> QRectF:
        """Gives the room that it took."""
        colour, rect = colour_of(target, True), self.view.rect(result.box)
        if chosen:
            self.painter.fillRect(rect, faded(colour, 60))
        if result.lost:
            self.outline(QPolygonF(rect), QColor("white"), Qt.PenStyle.DashLine)
            for line in (
                [rect.topLeft(), rect.bottomRight()],
                [rect.topRight(), rect.bottomLeft()],
            ):
                self.outline(QPolygonF(line), QColor("white"), width=1.2)
            return rect
        if result.rotated_box is None:
            self.outline(QPolygonF(rect), colour)
        else:
            self.painter.setPen(pen(colour, 1, Qt.PenStyle.DotLine))
            self.painter.drawPolyline(QPolygonF(rect))
            turned = polygon_of(self.view.points(result.rotated_box)[[0, 1, 2, 3, 0]])
            self.outline(turned, colour)
            rect |= turned.boundingRect()
        if result.doubtful:
            for box in result.alternatives:
                self.outline(QPolygonF(self.view.rect(box)), colour, Qt.PenStyle.DotLine, 1.2)
        return rect

    def plain_box(self, target: Target, result: Result, chosen: bool) -> None:
        """One of hundreds. Unsmoothed lines take Qt a fraction of the time."""
        colour, rect = colour_of(target, True), self.view.rect(result.box).toRect()
        if chosen:
            self.painter.fillRect(rect, faded(colour, 60))
        left, top, width, height = rect.getRect()
        for x in (left - 1, left + width - 1):
            self.painter.fillRect(x, top - 1, 2, height + 2, colour)
        for y in (top - 1, top + height - 1):
            self.painter.fillRect(left - 1, y, width + 2, 2, colour)

    def tag(
        self, target: Target, result: Result, beside: QRectF, named: bool, keyframe: bool
    ) -> None:
        trouble = "lost" if result.lost else "doubtful" if result.doubtful else ""
        name = f"◆ {target.name}" if keyframe else target.name
        label = "" if target.label == DEFAULT_LABEL else target.label
        if text := " · ".join(filter(None, [name, label, trouble] if named else [trouble])):
            colour = colour_of(target, True)
            self.label(text, beside, *((DARK_INK, colour) if trouble else (colour, DARK_INK)))

    def handles(self, places: Iterable[QPointF], half: float = 3.5) -> None:
        self.painter.setPen(pen(DARK_INK))
        self.painter.setBrush(QColor("white"))
        for place in places:
            self.painter.drawRect(QRectF(place - QPointF(half, half), place + QPointF(half, half)))

    def ring(self, centre: QPointF, radius: float) -> None:
        self.painter.setBrush(Qt.BrushStyle.NoBrush)
        for each in (pen(SHADOW, 3), pen("white")):
            self.painter.setPen(each)
            self.painter.drawEllipse(centre, radius, radius)

    def click(self, centre: QPointF, inside: bool) -> None:
        """A plus on white, or a minus on black."""
        paper, ink = (QColor("white"), DARK_INK)[:: 1 if inside else -1]
        self.painter.setPen(pen(ink, 1.3))
        self.painter.setBrush(paper)
        self.painter.drawEllipse(centre, 6, 6)
        for arm in (QPointF(3.5, 0), QPointF(0, 3.5))[: 1 + inside]:
            self.painter.drawLine(centre - arm, centre + arm)

    def dragged(self, box: Box, colour: QColor) -> None:
        rect = self.view.rect(box)
        self.painter.fillRect(rect, faded(colour, 36))
        self.outline(QPolygonF(rect), colour)
        self.label(f"{box.x:.1f}, {box.y:.1f}   {box.w:.1f} × {box.h:.1f}", rect, DARK_INK, colour)  # noqa: RUF001

    def label(self, text: str, beside: QRectF, paper: QColor, ink: QColor) -> None:
        """Near `beside`, unless it would cover an earlier label wherever it went."""
        bounds, metrics = self._bounds, self.painter.fontMetrics()
        if not bounds.intersects(beside):
            return
        text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, 260)
        width, height = metrics.horizontalAdvance(text) + 12, metrics.height() + 4
        above, below = beside.top() - height - 6, beside.bottom() + 6
        steps = range(0, LABEL_ROWS * (height + 2), height // 2 + 1)
        rows = [row for step in steps for row in (above - step, below + step)]
        places = [
            QRectF(max(min(left, bounds.right() - width), 0), top, width, height)
            for top in [row for row in rows if 0 <= row <= bounds.bottom() - height] or [6]
            for left in (beside.left() - 1, beside.right() + 1 - width)
        ]
        clear = (rect for rect in places[:4] if not any(map(rect.intersects, self.keep_clear)))
        for rect in chain(clear, places):
            if not any(map(rect.intersects, self.labels)):
                self.labels.append(rect)
                self._pill(text, rect, paper, ink)
                return

    def banner(self, text: str) -> None:
        metrics = self.painter.fontMetrics()
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(self._bounds.width()) - 60)
        rect = QRectF(0, 0, metrics.horizontalAdvance(text) + 32, metrics.height() + 16)
        rect.moveCenter(QPointF(self._bounds.center().x(), self._bounds.bottom() - 40))
        self._pill(text, rect, faded(DARK_INK, 215), QColor("white"), rect.height() / 2)

    def _pill(self, text: str, rect: QRectF, paper: QColor, ink: QColor, radius: float = 4) -> None:
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(paper)
        self.painter.drawRoundedRect(rect, radius, radius)
        self.painter.setPen(ink)
        self.painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)

    def outline(
        self,
        line: QPolygonF,
        colour: QColor,
        style: Qt.PenStyle = Qt.PenStyle.SolidLine,
        width: float = 2,
    ) -> None:
        for each in (pen(SHADOW, width + 2), pen(colour, width, style)):
            self.painter.setPen(each)
            self.painter.drawPolyline(line)
