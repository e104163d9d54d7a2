"""Painting a mask, and erasing from one."""

import cv2
import numpy as np
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QSlider

from siamtrack_gui.document import Document
from siamtrack_gui.overlay import Overlay
from siamtrack_gui.theme import colour_of
from siamtrack_gui.tools.base import Pointer, Tool

RADII = 1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90  # on screen, so zooming in makes the brush finer
SHIFT = 4  # OpenCV takes coordinates in sixteenths of a pixel


class BrushSize(QSlider):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setRange(0, len(RADII) - 1)
        self.setValue(RADII.index(12))
        self.setPageStep(1)
        self.setFixedWidth(90)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip("The size of the brush and the eraser  ([ and ])")
        self.setAccessibleName("Brush size")

    @property
    def radius(self) -> int:
        return RADII[self.value()]


class BrushTool(Tool):
    """A stroke changes the mask that is showing, and makes it a keyframe."""

    edits_masks = True

    def __init__(self, document: Document, size: BrushSize, erases: bool) -> None:
        super().__init__(document)
        self.keys = {
            Qt.Key.Key_BracketLeft: lambda: size.setValue(size.value() - 1),
            Qt.Key.Key_BracketRight: lambda: size.setValue(size.value() + 1),
        }
        self._size, self._erases = size, erases
        self._place: QPointF | None = None
        self._mask: np.ndarray | None = None  # during a stroke

    def advice(self) -> str:
        whose = self.document.selected.name if self.document.selected else "a new target"
        verb = "erase from" if self._erases else "paint"
        return f"Drag to {verb} the mask of {whose}. [ and ] change the size. Esc ends."

    def press(self, pointer: Pointer) -> None:
        self._mask, self._place = self.document.mask().copy(), pointer.point
        self.move(pointer)

    def move(self, pointer: Pointer) -> None:
        if self._mask is not None and self._place is not None:
            # To OpenCV, a whole coordinate is a pixel's centre.
            ends = [(point.x() - 0.5, point.y() - 0.5) for point in (self._place, pointer.point)]
            start, end = np.rint(np.multiply(ends, 1 << SHIFT)).astype(int).tolist()
            # A thickness of 2n covers 2n + 1 pixels.
            width = max(1, 2 * int(self._size.radius / pointer.view.zoom))
            ink = 0 if self._erases else 1
            cv2.line(self._mask.view(np.uint8), start, end, ink, width, cv2.LINE_8, SHIFT)
        self._place = pointer.point

    def release(self, pointer: Pointer) -> None:
        self.move(pointer)
        mask, self._mask, document = self._mask, None, self.document
        if mask is not None and not np.array_equal(mask, document.mask()):
            title = "Erase" if self._erases else "Paint"
            document.place_mask(title, document.selected_id, document.playhead, mask)

    def leave(self) -> None:
        self._place = None

    def cancel(self) -> bool:
        mask, self._mask = self._mask, None
        return mask is not None

    def replaces(self, target_id: int) -> bool:
        return self._mask is not None and target_id == self.document.selected_id

    def paint(self, overlay: Overlay) -> None:
        if self._mask is not None:
            target = self.document.selected
            overlay.mask(colour_of(target, True) if target else QColor("white"), self._mask)
        if self._place is not None:
            overlay.ring(overlay.view.to_canvas(self._place), self._size.radius)
