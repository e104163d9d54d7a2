"""Drawing, moving and resizing a box with the mouse."""

from dataclasses import dataclass

from PyQt6.QtCore import QPointF, QRectF, Qt

from siamtrack.geometry import Box

# -1 is the left or top edge, 1 the right or bottom edge, 0 neither.
Handle = tuple[int, int]
BODY: Handle = (0, 0)
REACH = 7
LEAST_FOR_SIDES = 36  # a smaller box has handles only at its corners


def handle_places(rect: QRectF) -> dict[Handle, QPointF]:
    def steps(length: float) -> tuple[int, ...]:
        return (-1, 1, 0) if length >= LEAST_FOR_SIDES else (-1, 1)

    return {
        (x, y): rect.center() + QPointF(x * rect.width() / 2, y * rect.height() / 2)
        for x in steps(rect.width())
        for y in steps(rect.height())
        if (x, y) != BODY
    }


def handle_at(rect: QRectF, point: QPointF) -> Handle | None:
    """The middle of even the smallest box moves it."""
    if not rect.adjusted(-2 * REACH, -2 * REACH, 2 * REACH, 2 * REACH).contains(point):
        return None
    x, y = min(REACH, rect.width() / 4), min(REACH, rect.height() / 4)
    if rect.adjusted(x, y, -x, -y).contains(point):
        return BODY
    distances = {h: (place - point).manhattanLength() for h, place in handle_places(rect).items()}
    nearest = min(distances, key=distances.__getitem__)
    if distances[nearest] <= 1.5 * REACH:
        return nearest
    return BODY if rect.adjusted(-2, -2, 2, 2).contains(point) else None


def cursor_for(handle: Handle | None) -> Qt.CursorShape:
    shapes = Qt.CursorShape
    if handle is None:
        return shapes.CrossCursor
    x, y = handle
    if x and y:
        return shapes.SizeFDiagCursor if x == y else shapes.SizeBDiagCursor
    return shapes.SizeHorCursor if x else shapes.SizeVerCursor if y else shapes.SizeAllCursor


@dataclass
class Drag:
    """Points are on the picture, so zooming in the middle of a drag does not disturb it."""

    target_id: int | None  # None: a new target
    handle: Handle | None  # None: a new box
    start: QPointF
    before: Box
    box: Box | None = None  # None until the mouse has really moved

    def move_to(self, point: QPointF, size: tuple[int, int]) -> None:
        if self.handle is None:
            self.box = Box.between(self.start.x(), self.start.y(), point.x(), point.y()).clipped(
                *size
            )
            return
        dx, dy = point.x() - self.start.x(), point.y() - self.start.y()
        if self.handle == BODY:
            x, y = self.before.centre
            centre = min(max(x + dx, 0), size[0]), min(max(y + dy, 0), size[1])
            self.box = Box.around(*centre, self.before.w, self.before.h)
            return
        (left, top, right, bottom), (x, y) = self.before.corners, self.handle
        self.box = Box.between(
            left + dx * (x < 0), top + dy * (y < 0), right + dx * (x > 0), bottom + dy * (y > 0)
        ).clipped(*size)
