"""Selecting an object by clicks. The model runs on a thread of its own."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt, pyqtSignal

from siamtrack.media.sources import Frame
from siamtrack.precise.selection import Selector
from siamtrack.projects.packed_mask import PackedMask
from siamtrack_gui.dialogs import describe
from siamtrack_gui.document import Document
from siamtrack_gui.overlay import Overlay
from siamtrack_gui.tools.base import Pointer, Tool

Points = tuple[tuple[float, float, bool], ...]  # x, y, and whether the object is there


class Request(NamedTuple):
    target_id: int | None
    frame: Frame
    points: Points


class ClickTool(Tool):
    failed = pyqtSignal(str)
    _answered = pyqtSignal(Request, Future)
    edits_masks = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.waiting: Request | None = None
        # The clicks behind each mask, so that undoing a mask undoes its click too.
        self._clicks: dict[tuple[int, PackedMask], Points] = {}
        self._thread = ThreadPoolExecutor(1, "selection")
        self._encoded: tuple[Frame, Selector] | None = None  # belongs to that thread
        self._answered.connect(self._take, Qt.ConnectionType.QueuedConnection)

    def prepare(self) -> None:
        """Encodes the frame while the user aims. A failure shows when they click."""
        if frame := self.document.frame:
            self._thread.submit(self._selector, frame)

    def hint(self) -> str:
        if self.waiting:
            return "Selecting…"
        target = self.document.selected
        return "" if self._points() else f"Click on {target.name if target else 'the object'}"

    def advice(self) -> str:
        return "A click adds a part, and a Shift-click removes one. N starts a new target."

    def press(self, pointer: Pointer) -> None:
        document, point = self.document, pointer.point
        if document.frame is None or not QRectF(0, 0, *document.size).contains(point):
            return
        inside = not pointer.modifiers & Qt.KeyboardModifier.ShiftModifier
        earlier = self._points() or _stand_in(document.mask(), point, inside)
        if inside or earlier:
            points = (*earlier, (point.x(), point.y(), inside))
            self.waiting = request = Request(document.selected_id, document.frame, points)
            future = self._thread.submit(self._mask, request)
            future.add_done_callback(lambda done: self._answered.emit(request, done))

    def cancel(self) -> bool:
        request, self.waiting = self.waiting, None
        return request is not None

    def paint(self, overlay: Overlay) -> None:
        for x, y, inside in self._points():
            overlay.click(overlay.view.to_canvas(QPointF(x, y)), inside)

    def _points(self) -> Points:
        """Of the selected target, on the frame that is showing."""
        request, frame, target = self.waiting, self.document.frame, self.document.selected
        if request and request.frame is frame and request.target_id == self.document.selected_id:
            return request.points
        if frame and target and (mask := target.masks.get(frame.index)):
            return self._clicks.get((frame.index, mask), ())
        return ()

    def _selector(self, frame: Frame) -> Selector:
        if self._encoded is None or self._encoded[0] is not frame:
            self._encoded = frame, Selector(frame.image, self.document.settings.model)
        return self._encoded[1]

    def _mask(self, request: Request) -> np.ndarray | None:
        """Nothing, if a later click has overtaken this one."""
        if request is not self.waiting:
            return None
        return self._selector(request.frame).mask(request.points)

    def _take(self, request: Request, future: Future) -> None:
        if request is not self.waiting:
            return
        self.waiting, document, index = None, self.document, request.frame.index
        if error := future.exception():
            self.failed.emit(describe(error))
        elif (mask := future.result()).any():
            document.place_mask("Select", request.target_id, index, mask)
            if (target := document.selected) and index in target.masks:
                self._clicks[index, target.masks[index]] = request.points
        self.changed.emit()


def _stand_in(mask: np.ndarray, click: QPointF, inside: bool) -> Points:
    """A click for a mask that no click made, such as a tracked one, so that parts can be added and
    removed. There is none if the user points far from it: the mask is on the wrong object.
    """
    x, y, w, h = cv2.boundingRect(mask.view(np.uint8))
    near = QRectF(x - w / 2, y - h / 2, 2 * w, 2 * h).contains(click)
    if not w or (inside and not near):
        return ()
    depths = cv2.distanceTransform(
        np.pad(mask[y : y + h, x : x + w], 1).view(np.uint8), cv2.DIST_L1, 3
    )
    across, down = cv2.minMaxLoc(depths)[3]
    return ((x + across - 0.5, y + down - 0.5, True),)
