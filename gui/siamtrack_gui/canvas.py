"""The picture with its results, where boxes are drawn and corrected."""

from PyQt6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QNativeGestureEvent, QPainter, QWheelEvent
from PyQt6.QtWidgets import QWidget

from siamtrack.geometry import Box
from siamtrack.projects.target import Target
from siamtrack_gui.document import Document
from siamtrack_gui.handles import Drag, Handle, cursor_for, handle_at
from siamtrack_gui.overlay import Overlay
from siamtrack_gui.theme import colour_of, colours
from siamtrack_gui.viewport import MOST_ZOOM, Viewport

LEAST_DRAG = 4  # on screen; less is a click
LEAST_SIDE = 2  # on the picture
NO_BOX = Box(0, 0, 0, 0)


class Canvas(QWidget):
    pressed = pyqtSignal()
    released = pyqtSignal()
    pointed = pyqtSignal(str)  # the picture's pixel under the mouse

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.layers = {"names", "trails", "masks"}
        self.banner = ""
        self.picture_of = lambda frame: frame.image  # the blur's preview replaces this
        self._chosen_view: Viewport | None = None  # None: fit the window
        self._drag: Drag | None = None
        self._panned_from: QPointF | None = None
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
    def picture_size(self) -> tuple[int, int]:
        return self.document.project.video.size if self.document.project else (1, 1)

    @property
    def view(self) -> Viewport:
        room = self.picture_size, QSizeF(self.size())
        return (
            self._chosen_view.kept_in_view(*room) if self._chosen_view else Viewport.fitting(*room)
        )

    def fit(self) -> None:
        self._chosen_view = None
        self.update()

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        least = min(Viewport.fitting(self.picture_size, QSizeF(self.size())).zoom, 0.25)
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

    def cancel_drag(self) -> bool:
        drag, self._drag = self._drag, None
        if drag:
            self.released.emit()
            self.update()
        return drag is not None

    def paintEvent(self, _: object) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().stage))
            if frame := self.document.frame:
                view = self.view
                image = self.picture_of(frame)
                painter.drawImage(
                    *view.render(image, QSizeF(self.size()), self.devicePixelRatioF())
                )
                self._paint_results(Overlay(painter, view, QRectF(self.rect())), frame.index)
        self._painted = self._contents()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        if event.button() != Qt.MouseButton.LeftButton:
            self._panned_from = event.position()
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
        elif self.document.frame:
            self.pressed.emit()
            target, handle, box = self._grabbed(event)
            if target:
                self.document.select(target.id)
            start = self.view.to_picture(event.position())
            self._drag = Drag(target.id if target else None, handle, start, box)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        view, place = self.view, event.position()
        point = view.to_picture(place)
        if self._panned_from is not None:
            if self._chosen_view:
                self._chosen_view = Viewport(view.zoom, view.origin + place - self._panned_from)
            self._panned_from = place
            self.update()
        elif drag := self._drag:
            if drag.box or (point - drag.start).manhattanLength() * view.zoom >= LEAST_DRAG:
                drag.move_to(point, self.picture_size)
                self.update()
        else:
            self.setCursor(cursor_for(self._grabbed(event)[1]))
        inside = QRectF(0, 0, *self.picture_size).contains(point)
        self.pointed.emit(f"x {point.x():.1f}   y {point.y():.1f}" if inside else "")

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        if event.button() != Qt.MouseButton.LeftButton:
            self._panned_from = None
        elif drag := self._drag:
            self.mouseMoveEvent(event)
            if drag.box and min(drag.box[2:]) >= LEAST_SIDE:
                self.document.place_box(drag.target_id, Box(*(round(v, 3) for v in drag.box)))
            self.cancel_drag()
        self.setCursor(cursor_for(self._grabbed(event)[1]))

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event is not None
        self.zoom_by(1.25 ** (event.angleDelta().y() / 120), event.position())

    def event(self, event: QEvent | None) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self.zoom_by(1 + event.value(), event.position())
            return True
        return super().event(event)

    def _focus(self) -> QPointF:
        """Zooming by the keyboard closes in on the selected target."""
        target = self.document.selected
        result = self.document.result(target) if target else None
        return self.view.rect(result.box).center() if result else QRectF(self.rect()).center()

    def _shown(self) -> list[Target]:
        """The selected target comes last, so it is on top."""
        shown = (target for target in self.document.targets if not target.hidden)
        return sorted(shown, key=lambda target: target.id == self.document.selected_id)

    def _contents(self) -> list[object]:
        frame, results = self.document.frame, map(self.document.result, self._shown())
        looks = [(r.box, r.lost, r.rotated_box is None) for r in results if r]
        return [frame and frame.index, *looks]

    def _update_if_changed(self) -> None:
        """Tracking is often of other frames, and the playhead moves before its picture comes."""
        if self._contents() != self._painted:
            self.update()

    def _grabbed(self, event: QMouseEvent) -> tuple[Target | None, Handle | None, Box]:
        """What a drag from here would change."""
        document, selected = self.document, self.document.selected
        redraw = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if selected and (redraw or not selected.keyframes):
            return selected, None, NO_BOX
        for target in reversed(self._shown()):
            result = document.result(target)
            if result and not result.lost:
                handle = handle_at(self.view.rect(result.box), event.position())
                if handle is not None:
                    return target, handle, result.box
        return document.wants_box(), None, NO_BOX

    def _paint_results(self, overlay: Overlay, index: int) -> None:
        document, drag, selected = self.document, self._drag, self.document.selected
        if "heat" in self.layers and selected and (heat_map := document.heat_map(selected)):
            overlay.heat_map(heat_map, Box(0, 0, *self.picture_size))
        for target in self._shown():
            result = document.result(target, "masks" in self.layers)
            if result is None or (drag and drag.box and drag.target_id == target.id):
                continue
            if "masks" in self.layers and result.mask is not None and not result.lost:
                overlay.mask(target, result.mask)
            if "trails" in self.layers:
                overlay.trail(target, index)
            overlay.result(target, result, "names" in self.layers, index in target.keyframes)
            if target is selected and not result.lost:
                overlay.handles(result.box)
        if drag and drag.box:
            known = selected and drag.target_id
            overlay.dragged(
                drag.box, colour_of(selected, True) if selected and known else QColor("white")
            )
        elif self.banner:
            overlay.banner(self.banner)
