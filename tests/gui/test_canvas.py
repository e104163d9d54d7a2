import numpy as np
import pytest
from PyQt6.QtCore import QPointF, QSizeF, Qt

from siamtrack.geometry import Box
from siamtrack.media.images import write_image
from siamtrack_gui.viewport import Viewport
from tests.gui.user import SHIFT, drag, mouse, wheel

MARK = Box(150, 90, 21, 13)


def marked():
    image = np.zeros((200, 301, 3), np.uint8)
    image[90:103, 150:171] = (0, 0, 255)
    return image


def pixels_of(image):
    data = image.constBits().asstring(image.sizeInBytes())
    return np.frombuffer(data, np.uint8).reshape(image.height(), image.width(), 4)


def red_box(image):
    pixels = pixels_of(image)
    return Box.of_mask((pixels[..., 2] > 127) & (pixels[..., 0] < 10))


@pytest.fixture
def still(user, tmp_path):
    write_image(tmp_path / "still.png", marked())
    user.drop(tmp_path / "still.png")
    return user


@pytest.mark.parametrize(
    ("shape", "notches"), [((1280, 800), 0), ((800, 1000), 4), ((1500, 600), 9)]
)
def test_a_box_drawn_around_what_is_on_screen_has_its_coordinates(still, shape, notches):
    canvas = still.canvas
    still.window.resize(*shape)
    still.qtbot.wait(10)
    if notches:
        wheel(canvas, canvas.view.rect(MARK).center(), notches)
        drag(canvas, QPointF(100, 100), QPointF(123, 83), button=Qt.MouseButton.RightButton)
    left, top, right, bottom = (
        np.array(red_box(canvas.grab().toImage()).corners) / canvas.devicePixelRatioF()
    )
    drag(canvas, QPointF(right, top), QPointF(left, bottom))
    assert still.target.keyframes[0] == pytest.approx(MARK, abs=1.5 / canvas.view.zoom)


def test_the_picture_is_painted_where_boxes_are_at_any_display_scale():
    random = np.random.default_rng(0)
    for _ in range(30):
        room, ratio = QSizeF(*random.uniform(500, 900, 2)), random.choice([1, 1.25, 1.5, 2])
        view = Viewport.fitting((301, 200), room)
        view = view.zoomed(random.uniform(0.4, 12), view.rect(MARK).center())
        corner, image = view.render(marked(), room, ratio)
        painted = np.array(red_box(image).corners) / ratio + (corner.x(), corner.y()) * 2
        assert painted == pytest.approx(view.rect(MARK).getCoords(), abs=1.1 / ratio)


@pytest.mark.parametrize("corner", ["topLeft", "topRight", "bottomLeft", "bottomRight"])
def test_any_drag_direction_gives_the_same_box(still, corner):
    rect = still.canvas.view.rect(MARK)
    start = getattr(rect, corner)()
    drag(still.canvas, start, rect.center() * 2 - start)
    assert still.target.keyframes[0] == pytest.approx(MARK)


def test_a_click_a_drag_outside_and_an_escaped_drag_make_nothing(still):
    canvas, middle = still.canvas, still.canvas.view.rect(MARK).center()
    drag(canvas, middle, middle + QPointF(1, 1))
    drag(canvas, QPointF(1, 1), QPointF(200, 6))
    mouse(canvas, "Press", middle)
    mouse(canvas, "Move", middle + QPointF(50, 50))
    still.press("Esc")
    mouse(canvas, "Release", middle + QPointF(50, 50))
    assert still.document.targets == ()
    assert not still.document.unsaved


def test_handles_resize_and_shift_redraws(still):
    still.draw(MARK)
    view = still.canvas.view
    drag(
        still.canvas, view.rect(MARK).bottomRight(), view.rect(Box(0, 0, 180.5, 120)).bottomRight()
    )
    assert still.target.keyframes[0] == pytest.approx((150, 90, 30.5, 30))
    left = view.rect(Box(150, 105, 0, 0)).topLeft()
    drag(still.canvas, left, left + QPointF(-10, 7) * view.zoom)
    assert still.target.keyframes[0] == pytest.approx((140, 90, 40.5, 30))
    still.draw(Box(-5, 10, 35, 40), modifiers=SHIFT)
    assert [t.keyframes[0] for t in still.document.targets] == [pytest.approx((0, 10, 30, 40))]


def test_each_layer_changes_the_picture(user, video, truth):
    user.drop(video)
    user.draw(truth[0])
    user.window.panel.head.textActivated.emit("siammask")
    for _ in range(8):
        user.press("Right")
    for layer in ("names", "trails", "masks", "heat"):
        before = user.canvas.grab().toImage()
        user.window.commands[layer].trigger()
        assert user.canvas.grab().toImage() != before, layer


def test_the_theme_can_be_chosen(user):
    for theme, dark in (("Dark", True), ("Light", False)):
        user.window.commands[theme].trigger()
        user.qtbot.wait(1)
        assert (user.window.grab().toImage().pixelColor(5, 300).lightness() < 80) == dark
