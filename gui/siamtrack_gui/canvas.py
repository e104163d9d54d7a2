"""The picture with its results. It zooms and pans, and gives other input to the tool in use."""

from collections.abc import Callable

from PyQt6.QtCore import QEvent, QPoint, QPointF, QRectF, QSizeF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QKeyEvent, QMouseEvent, QNativeGestureEvent, QPainter, QWheelEvent
from PyQt6.QtWidgets import QWidget

from siamtrack.geometry import Box
from siamtrack_gui.document import Document
from siamtrack_gui.overlay import Carry, Overlay
from siamtrack_gui.theme import colour_of, colours
from siamtrack_gui.tools.base import Pointer, Tool
from siamtrack_gui.tools.box import LEAST_DRAG, BoxTool
from siamtrack_gui.viewport import MOST_ZOOM, Viewport

CROWD = 24  # with more boxes in view, only those selected or pointed at have a name and a trail


class Canvas(QWidget):
    pressed = pyqtSignal()
    released = pyqtSignal()
    pointed = pyqtSignal(str)  # the picture's pixel under the mouse
    tool_changed = pyqtSignal()
    menu_asked = pyqtSignal(QPoint)  # on the screen

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.layers = {"names", "trails", "masks"}
        self.painters: list[Callable[[Overlay], None]] = []  # over the results, with any tool
        self.banner = ""
        self.picture_of = lambda frame: frame.image  # an effect's preview replaces this
        # Moves points, each from its own frame, to where their scenery is on the frame shown.
        self.carry: Carry = lambda points, frames, index: points
        self.box_tool = BoxTool(document)
        self.tool: Tool = self.box_tool
        self._chosen_view: Viewport | None = None  # None: fit the window
        self._held = False
        self._hovered: int | None = None
        self._panned_from: QPointF | None = None
        self._pressed_at = QPointF()
        self.setMouseTracking(True)
        self.setMinimumSize(320, 180)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Picture")
        self._painted: list[object] = []
        document.edited.connect(self.update)
        document.selected_changed.connect(self.update)
        document.moved.connect(self._update_if_changed)
        document.tracked.connect(self._update_if_changed)

    @property
    def view(self) -> Viewport:
        room = self.document.size, QSizeF(self.size())
        return (
            self._chosen_view.kept_in_view(*room) if self._chosen_view else Viewport.fitting(*room)
        )

    def use(self, tool: Tool | None = None) -> None:
        """Without one, the box tool."""
        self.cancel()
        if self.tool is not self.box_tool:
            self.tool.changed.disconnect(self.update)
            self.tool.finished.disconnect(self.use)
        self.tool = tool or self.box_tool
        if self.tool is not self.box_tool:
            self.tool.changed.connect(self.update)
            self.tool.finished.connect(self.use)
        self.setFocus()
        self.tool_changed.emit()

    def cancel(self) -> bool:
        """Whether the tool had something half done."""
        dropped = self.tool.cancel()
        self._let_go()
        return dropped

    def fit(self) -> None:
        self._chosen_view = None
        self.update()

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        least = min(Viewport.fitting(self.document.size, QSizeF(self.size())).zoom, 0.25)
        zoom = min(max(self.view.zoom * factor, least), MOST_ZOOM)
        self._chosen_view = self.view.zoomed(zoom, self._focus() if anchor is None else anchor)
        self.update()

    def show_actual_size(self) -> None:
        self.zoom_by(1 / (self.view.zoom * self.devicePixelRatioF()))

    def show_layer(self, name: str, shown: bool) -> None:
        self.layers = self.layers | {name} if shown else self.layers - {name}
        self.update()

    def set_banner(self, text: str) -> None:
        if text != self.banner:
            self.banner = text
            self.update()

    def paintEvent(self, _: object) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().stage))
            if frame := self.document.frame:
                view = self.view
                image = self.picture_of(frame)
                painter.drawImage(
                    *view.render(image, QSizeF(self.size()), self.devicePixelRatioF())
                )
                overlay = Overlay(painter, view, QRectF(self.rect()))
                self._paint_results(overlay, frame.index)
                for paint in (*self.painters, self.tool.paint):
                    paint(overlay)
                if not self._held and (text := self.tool.hint() or self.banner):
                    overlay.banner(text)
        self._painted = self._contents()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        if event.button() != Qt.MouseButton.LeftButton:
            self._panned_from = self._pressed_at = event.position()
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
        elif self.document.frame:
            self._held = True
            self.pressed.emit()
            self.tool.press(self._pointer(event))
            self.update()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        view, place, pointer = self.view, event.position(), self._pointer(event)
        hovered = self._hovered
        if self._panned_from is not None:
            if self._chosen_view:
                self._chosen_view = Viewport(view.zoom, view.origin + place - self._panned_from)
            self._panned_from = place
        elif self.document.frame:
            self.tool.move(pointer)
            self.setCursor(self.tool.cursor(pointer))
            found = self.box_tool.under(pointer)
            self._hovered = found[0].id if found else None
        if event.buttons() or self.tool is not self.box_tool or hovered != self._hovered:
            self.update()
        point = pointer.point
        inside = QRectF(0, 0, *self.document.size).contains(point)
        self.pointed.emit(f"x {point.x():.1f}   y {point.y():.1f}" if inside else "")

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        if event.button() != Qt.MouseButton.LeftButton:
            self._panned_from = None
            still = (event.position() - self._pressed_at).manhattanLength() < LEAST_DRAG
            if still and not self._held and event.button() == Qt.MouseButton.RightButton:
                self._ask_for_menu(event)
        elif self._held:
            self.tool.release(self._pointer(event))
            self._let_go()
        self.setCursor(self.tool.cursor(self._pointer(event)))

    def leaveEvent(self, _: object) -> None:
        self._hovered = None
        self.tool.leave()
        self.pointed.emit("")
        self.update()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event is not None
        self.zoom_by(1.25 ** (event.angleDelta().y() / 120), event.position())

    def event(self, event: QEvent | None) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self.zoom_by(1 + event.value(), event.position())
            return True
        if isinstance(event, QKeyEvent) and (run := self.tool.keys.get(event.key())):
            event.accept()  # as a shortcut override, this keeps the key from the menus
            if event.type() == QEvent.Type.KeyPress:
                run()
                self.update()
            return True
        return super().event(event)

    def _pointer(self, event: QMouseEvent) -> Pointer:
        view = self.view
        return Pointer(view.to_picture(event.position()), view, event.modifiers())

    def _ask_for_menu(self, event: QMouseEvent) -> None:
        self.pressed.emit()  # the menu's commands are about this frame
        self.released.emit()
        found = self.box_tool.under(self._pointer(event))
        if found and found[0].id not in self.document.chosen_ids:
            self.document.select(found[0].id)
        self.menu_asked.emit(event.globalPosition().toPoint())

    def _let_go(self) -> None:
        if self._held:
            self._held = False
            self.released.emit()
        self.update()

    def _focus(self) -> QPointF:
        """Zooming by the keyboard closes in on the selected target."""
        target = self.document.selected
        result = self.document.result(target) if target else None
        return self.view.rect(result.box).center() if result else QRectF(self.rect()).center()

    def _contents(self) -> list[object]:
        frame, results = self.document.frame, map(self.document.result, self.document.shown)
        looks = [(r.box, r.lost, r.doubtful, r.rotated_box is None) for r in results if r]
        return [frame and frame.index, *looks]

    def _update_if_changed(self) -> None:
        """Tracking is often of other frames, and the playhead moves before its picture comes."""
        if self._contents() != self._painted:
            self.update()

    def _paint_results(self, overlay: Overlay, index: int) -> None:
        document, selected = self.document, self.document.selected
        if "heat" in self.layers and selected and (heat_map := document.heat_map(selected)):
            overlay.heat_map(heat_map, Box(0, 0, *document.size))
        results = {t: r for t in document.shown if (r := document.result(t))}
        bounds = QRectF(self.rect())
        in_view = {t.id for t, r in results.items() if bounds.intersects(overlay.view.rect(r.box))}
        marked = set(document.chosen_ids) if len(document.chosen_ids) > 1 else set()
        detailed = in_view
        if len(in_view) > CROWD:
            detailed = in_view & {*document.chosen_ids[-CROWD:], self._hovered}
        tags = []
        for target, result in results.items():
            if self.tool.replaces(target.id):
                continue
            edited = target is selected and self.tool.edits_masks
            shape = document.mask_window(target) if edited or "masks" in self.layers else None
            if shape:
                overlay.mask(colour_of(target, True), *shape)
            if shape and edited:
                tags.append((target, result, overlay.view.rect(result.box)))
            elif target.id in detailed or result.lost or result.doubtful:
                if "trails" in self.layers and target.id in detailed:
                    overlay.trail(target, index, self.carry)
                tags.append((target, result, overlay.result(target, result, target.id in marked)))
            else:
                overlay.plain_box(target, result, target.id in marked)
        overlay.keep_clear = [room for _, _, room in tags]
        for target, result, room in reversed(tags):  # the selected target has the first pick
            named = "names" in self.layers and target.id in detailed
            overlay.tag(target, result, room, named, index in target.keyframes)
