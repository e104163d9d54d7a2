"""Drawing a box, and correcting one."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor

from siamtrack.geometry import Box
from siamtrack.projects.target import Target
from siamtrack_gui.document import Document
from siamtrack_gui.overlay import Overlay
from siamtrack_gui.theme import colour_of
from siamtrack_gui.tools.base import Pointer, Tool
from siamtrack_gui.tools.handles import Drag, Handle, cursor_for, handle_at, handle_places

LEAST_DRAG = 4  # on screen; less is a click
LEAST_SIDE = 2  # on the picture
NO_BOX = Box(0, 0, 0, 0)


class BoxTool(Tool):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._drag: Drag | None = None

    def cursor(self, pointer: Pointer) -> Qt.CursorShape:
        return cursor_for(self._drag.handle if self._drag else self._grabbed(pointer)[1])

    def press(self, pointer: Pointer) -> None:
        if pointer.modifiers & Qt.KeyboardModifier.ControlModifier:
            if found := self.under(pointer):
                self.document.toggle(found[0].id)
            return
        target, handle, box = self._grabbed(pointer)
        if target:
            self.document.select(target.id)
        self._drag = Drag(target.id if target else None, handle, pointer.point, box)

    def move(self, pointer: Pointer) -> None:
        if drag := self._drag:
            moved = (pointer.point - drag.start).manhattanLength() * pointer.view.zoom
            if drag.box or moved >= LEAST_DRAG:
                drag.move_to(pointer.point, self.document.size)

    def release(self, pointer: Pointer) -> None:
        self.move(pointer)
        drag, self._drag = self._drag, None
        if drag and drag.box and min(drag.box[2:]) >= LEAST_SIDE:
            self.document.place_box(drag.target_id, Box(*(round(v, 3) for v in drag.box)))

    def cancel(self) -> bool:
        drag, self._drag = self._drag, None
        return drag is not None

    def replaces(self, target_id: int) -> bool:
        return bool(self._drag and self._drag.box and self._drag.target_id == target_id)

    def paint(self, overlay: Overlay) -> None:
        drag, target = self._drag, self.document.selected
        if drag and drag.box:
            colour = colour_of(target, True) if target and drag.target_id else QColor("white")
            overlay.dragged(drag.box, colour)
        elif target and not target.hidden:
            result = self.document.result(target)
            if result and not result.lost:
                rect = overlay.view.rect(result.box)
                small = min(rect.width(), rect.height()) <= 24
                overlay.handles(handle_places(rect).values(), 2.5 if small else 3.5)

    def under(self, pointer: Pointer) -> tuple[Target, Handle, Box] | None:
        """The uppermost box at the pointer."""
        view, place = pointer.view, pointer.view.to_canvas(pointer.point)
        for target in reversed(self.document.shown):
            result = self.document.result(target)
            if result and not result.lost and (handle := handle_at(view.rect(result.box), place)):
                return target, handle, result.box
        return None

    def _grabbed(self, pointer: Pointer) -> tuple[Target | None, Handle | None, Box]:
        """What a drag from here would change."""
        selected = self.document.selected
        redraw = pointer.modifiers & Qt.KeyboardModifier.ShiftModifier
        if selected and (redraw or not selected.keyframes):
            return selected, None, NO_BOX
        return self.under(pointer) or (self.document.wants_box(), None, NO_BOX)
