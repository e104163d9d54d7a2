"""Drawing the scale, and placing the origin."""

from dataclasses import replace
from typing import Any

import numpy as np
from PyQt6.QtCore import QPointF, Qt, pyqtSignal

from siamtrack.projects.calibration import Calibration, Point
from siamtrack_gui.document import Document
from siamtrack_gui.measuring.marks import paint_axis, paint_scale, scale_on
from siamtrack_gui.measuring.measurer import Measurer
from siamtrack_gui.overlay import Overlay
from siamtrack_gui.tools.base import Pointer, Tool

REACH = 9  # on screen; nearer than this, two places are one


def calibrate(document: Document, title: str, **changes: Any) -> None:
    """One undo step, unless nothing changes."""
    assert document.project is not None
    if any(getattr(document.project.calibration, key) != new for key, new in changes.items()):
        document.edit(title, lambda p: replace(p, calibration=replace(p.calibration, **changes)))


class _CalibrationTool(Tool):
    """What is half drawn belongs to one frame."""

    def __init__(self, document: Document, measurer: Measurer) -> None:
        super().__init__(document)
        self._measurer = measurer
        self.points: list[Point] = []
        self.frame = 0
        document.moved.connect(self._on_moved)

    def advice(self) -> str:
        return "The wheel zooms in, for an exact place. Esc goes back to boxes."

    def cancel(self) -> bool:
        points, self.points = self.points, []
        return bool(points)

    @property
    def _calibration(self) -> Calibration:
        assert self.document.project is not None
        return self.document.project.calibration

    def _on_moved(self) -> None:
        if (frame := self.document.frame) and frame.index != self.frame:
            self.frame = frame.index
            self.cancel()

    def _place(self, pointer: Pointer) -> Point:
        x, y = np.clip((pointer.point.x(), pointer.point.y()), 0, self.document.size).round(3)
        return float(x), float(y)

    def _is_near(self, pointer: Pointer, point: Point) -> bool:
        return np.hypot(*np.subtract(self._place(pointer), point)) * pointer.view.zoom < REACH


class ScaleTool(_CalibrationTool):
    """Takes a click for each point, or a drag for the first two. Points can be dragged later."""

    drawn = pyqtSignal()  # `points` is whole, and stays until the tool is put down

    def __init__(self, document: Document, measurer: Measurer, count: int) -> None:
        super().__init__(document, measurer)
        self._count = count
        self._loose: Point | None = None  # where the next point would go
        self._held: int | None = None  # the point of the present scale that is being dragged
        self._grabbed = np.zeros(2)  # where that point was
        self._pressed_at: Point = (0, 0)

    def hint(self) -> str:
        if len(self.points) == self._count:
            return ""
        if self._count == 2:
            return "Click its other end" if self.points else "Drag along something of known length"
        if self.points:
            return f"Click corner {len(self.points) + 1} of 4"
        return "Click a known rectangle's corners in turn"

    def cursor(self, pointer: Pointer) -> Qt.CursorShape:
        grips = not self.points and self._under(pointer) is not None
        return Qt.CursorShape.SizeAllCursor if grips else Qt.CursorShape.CrossCursor

    def press(self, pointer: Pointer) -> None:
        self._pressed_at = self._loose = self._place(pointer)
        if not self.points:
            self._held = self._under(pointer)
            self.points = [self._loose] if self._held is None else self._present()
            self._grabbed = np.array(self.points[self._held or 0])

    def move(self, pointer: Pointer) -> None:
        self._loose = self._place(pointer)
        if self._held is not None:
            shift = np.subtract(self._loose, self._pressed_at)
            self.points[self._held] = tuple(self._grabbed + shift)

    def release(self, pointer: Pointer) -> None:
        self.move(pointer)
        if self._held is not None:
            self._move_point(self._held)
        elif 0 < len(self.points) < self._count and not self._is_near(pointer, self.points[-1]):
            self.points.append(self._place(pointer))
            if len(self.points) == self._count:
                self.drawn.emit()

    def cancel(self) -> bool:
        self._held = None
        return super().cancel()

    def paint(self, overlay: Overlay) -> None:
        loose = [self._loose] if self._loose and 0 < len(self.points) < self._count else []
        paint_scale(overlay, np.array([*self.points, *loose]))
        overlay.handles(
            (overlay.view.to_canvas(QPointF(*point)) for point in self.points or self._present()), 3
        )

    def _present(self) -> list[Point]:
        """The points of the project's scale on this frame, if it is of this tool's kind."""
        coordinates = self._measurer.coordinates(self.frame)
        if coordinates is None or len(self._calibration.points) != self._count:
            return []
        return [(x, y) for x, y in scale_on(self._calibration, coordinates, self.frame).tolist()]

    def _under(self, pointer: Pointer) -> int | None:
        return next((n for n, p in enumerate(self._present()) if self._is_near(pointer, p)), None)

    def _move_point(self, number: int) -> None:
        calibration, coordinates = self._calibration, self._measurer.coordinates(self.frame)
        moved, points = self.points[number], list(calibration.points)
        self.cancel()
        if coordinates and self._loose != self._pressed_at:
            x, y = coordinates.carry(moved, self.frame, calibration.frame).round(3).tolist()
            points[number] = x, y
            calibrate(self.document, "Move Scale", points=tuple(points))


class OriginTool(_CalibrationTool):
    """`points` is the origin and then, after a drag, a place on the x axis."""

    def hint(self) -> str:
        return "Click on the origin, or drag from it along the x axis"

    def press(self, pointer: Pointer) -> None:
        self.points = [self._place(pointer)]

    def move(self, pointer: Pointer) -> None:
        if self.points:
            far = not self._is_near(pointer, self.points[0])
            self.points[1:] = [self._place(pointer)] * far

    def release(self, pointer: Pointer) -> None:
        self.move(pointer)
        points, self.points = self.points, []
        if not points:
            return
        tilt, coordinates = self._calibration.tilt, self._measurer.coordinates(self.frame)
        if len(points) == 2 and coordinates:
            start, end = coordinates.in_scene(points, self.frame) @ (1, 1j)
            turn = np.nan_to_num(np.angle(end - start, deg=True))
            tilt = round(float(tilt + turn + 180) % 360 - 180, 2)
        calibrate(self.document, "Set Origin", origin=points[0], origin_frame=self.frame, tilt=tilt)
        self.finished.emit()

    def paint(self, overlay: Overlay) -> None:
        if len(self.points) == 2:
            paint_scale(overlay, np.array(self.points))
            paint_axis(overlay, np.array(self.points[0]), np.array(self.points[1]), "x")
