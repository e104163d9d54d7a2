"""Mask keyframes and the precise mode's model, with a scripted tracker and selector."""

import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from PyQt6.QtCore import QPointF, QSettings

from siamtrack.errors import InputError
from siamtrack.geometry import Box
from siamtrack.precise import model
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import load_project, save_project
from siamtrack.settings import Settings
from siamtrack_gui.document import Document
from siamtrack_gui.precise_model import PreciseModel
from tests.gui.user import SHIFT, User, drag, mouse, press_button
from tests.media.cameras import StandInCamera
from tests.projects.scenes import BLUE, RED, SIZE, picture, truth

CELL = 16


@pytest.fixture
def opened(user, script, squares):
    user.drop(squares)
    return user


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A model that is not downloaded yet. Ask for it before `user`."""
    hub = SimpleNamespace(folder=tmp_path / "hub", downloads=0, online=True)

    def converted(folder, progress=None):
        if folder is None and not hub.online:
            raise InputError("cannot download")
        if folder is None:
            hub.downloads += 1
            progress(model.BYTES // 2, model.BYTES)
            fill(hub.folder)
        model.check(folder or hub.folder)

    monkeypatch.setattr(model, "is_installed", lambda: True)
    monkeypatch.setattr(model, "location", lambda: hub.folder)
    monkeypatch.setattr(model, "converted", converted)
    return hub


@pytest.fixture
def selector(hub, monkeypatch):
    class Selector:
        """Each click adds or removes its cell of a grid."""

        frames, free = 0, threading.Event()

        def __init__(self, frame, folder):
            Selector.frames += 1

        def mask(self, points):
            assert self.free.wait(30) and threading.current_thread() != threading.main_thread()
            return cells(*points)

    fill(hub.folder)
    Selector.free.set()
    monkeypatch.setattr("siamtrack_gui.tools.click.Selector", Selector)
    return Selector


def fill(folder):
    folder.mkdir(exist_ok=True)
    for name in model.FILES:
        (folder / name).touch()
    return folder


def cells(*points):
    mask = np.zeros(SIZE[::-1], bool)
    for x, y, inside in points:
        left, top = int(x // CELL * CELL), int(y // CELL * CELL)
        mask[top : top + CELL, left : left + CELL] = inside
    return mask


def test_a_painted_mask_is_kept_guides_tracking_and_is_undone_and_saved(opened, script, tmp_path):
    user, mask = opened, opened.document.mask
    user.press("W")
    user.press("]")
    reach = 18 / user.canvas.view.zoom
    user.stroke((14, 26), (26, 26))
    painted = mask()
    expected = Box.around(20, 26, 12 + 2 * reach, 2 * reach)
    np.testing.assert_allclose(Box.of_mask(painted), expected, atol=1.5)
    user.press("E")
    user.stroke((20, 0), (20, 60))
    erased = mask()
    assert erased[26, 13] and not erased[:, 20].any() and (erased <= painted).all()
    user.play()
    np.testing.assert_equal(script.masks[0], erased)
    assert mask().any()

    user.go_to(20)
    tracked = mask()
    user.press("W")
    user.stroke((60, 26), (60, 45))
    corrected = mask()
    assert list(user.target.masks) == [0, 20]
    assert corrected[45, 60] and (corrected >= tracked).all()
    assert user.target.columns(59, 60).origins[0] == 20
    user.press("Ctrl+Z")
    np.testing.assert_equal(mask(), tracked)
    user.press("Ctrl+Y")
    with user.answering(tmp_path / "job.json"):
        user.press("Ctrl+S")
    (saved,) = load_project(tmp_path / "job.json").targets
    np.testing.assert_equal([saved.result(n).mask for n in (0, 20)], [erased, corrected])


def test_strokes_that_change_nothing_make_no_edit_and_escape_leaves_the_tool(opened):
    user, canvas = opened, opened.canvas
    user.press("E")
    user.stroke((14, 26), (26, 26))
    user.press("W")
    user.click((-30, -30))
    mouse(canvas, "Press", QPointF(200, 200))
    user.press("Esc")
    mouse(canvas, "Release", QPointF(220, 200))
    assert user.document.done == [] and user.window.commands["brush"].isChecked()
    user.press("Esc")
    assert canvas.tool is canvas.box_tool and not user.window.commands["brush"].isChecked()


def test_a_mask_that_is_wholly_erased_is_an_absence(opened):
    press_button(opened.window.panel, "Mask")
    opened.draw(truth(RED, 0))
    opened.play()
    opened.press("E")
    for _ in range(5):
        opened.press("]")
    opened.click(truth(RED, 59).centre)
    assert opened.target.absent == (range(59, 60),) and list(opened.target.keyframes) == [0]


def test_clicks_add_and_remove_parts_and_undo_takes_one_back(selector, opened):
    user, mask = opened, opened.document.mask
    first, second, third = (20, 20, True), (40, 20, True), (20, 40, True)
    user.press("S")
    user.click(first[:2])
    user.click(second[:2])
    np.testing.assert_equal(mask(), cells(first, second))
    user.click(first[:2], modifiers=SHIFT)
    np.testing.assert_equal(mask(), cells(second))
    user.press("Ctrl+Z")
    user.click(third[:2])
    np.testing.assert_equal(mask(), cells(first, second, third))
    user.press("N")
    user.click((150, 90))
    np.testing.assert_equal(mask(), cells((150, 90, True)))
    assert len(user.document.targets) == 2 and selector.frames == 1

    user.play()
    user.click((100, 20), modifiers=SHIFT)  # keeps to the tracked mask's object
    np.testing.assert_equal(mask(), cells((*truth(BLUE, 59).centre, True)))
    user.press("Ctrl+Z")
    user.click((115, 86))  # just beside it
    np.testing.assert_equal(mask(), cells((*truth(BLUE, 59).centre, True), (115, 86, True)))
    user.press("Ctrl+Z")
    user.click((20, 20))  # it was on the wrong object
    np.testing.assert_equal(mask(), cells(first))


def test_the_window_works_while_a_click_waits_and_its_mask_keeps_its_frame(selector, opened):
    opened.press("S")
    selector.free.clear()
    for point in ((20, 20), (40, 20)):
        place = opened.canvas.view.to_canvas(QPointF(*point))
        drag(opened.canvas, place, place)
    opened.go_to(30)
    assert opened.document.targets == ()
    selector.free.set()
    opened.until(lambda: opened.document.targets)
    assert list(opened.target.keyframes) == [0] and len(opened.document.targets) == 1
    np.testing.assert_equal(opened.target.result(0).mask, cells((20, 20, True), (40, 20, True)))


def test_the_model_is_downloaded_only_once_the_user_agrees(hub, opened):
    panel = opened.window.panel
    opened.draw(truth(RED, 0))
    with opened.answering("Cancel"):
        press_button(panel, "Precise")
    hub.online = False
    with opened.answering("Download"):
        press_button(panel, "Precise")
    assert "cannot download" in opened.message()
    assert (hub.downloads, opened.target.mode) == (0, "fast")
    assert panel.mode.buttons["fast"].isChecked()
    hub.online = True
    with opened.answering("Download"):
        press_button(panel, "Precise")
    opened.press("S")
    assert (hub.downloads, opened.target.mode) == (1, "precise")
    assert panel.shape.buttons["mask"].isChecked()


def test_a_precise_project_asks_for_the_model_and_a_named_folder_is_kept(
    hub, user, script, squares, tmp_path, monkeypatch
):
    def checking(settings, make=script.from_settings):
        model.converted(settings.model)
        return make(settings)

    monkeypatch.setattr(script, "from_settings", checking)
    project = Project.create(squares).add_target(mode="precise").with_keyframe(1, 0, truth(RED, 0))
    save_project(project, tmp_path / "job.json")
    fill(tmp_path / "mine")
    user.drop(tmp_path / "job.json")
    with user.answering("Use a Folder…", tmp_path / "mine"):
        user.press("Space", settle=False)
    user.until(lambda: user.document.settings.model == tmp_path / "mine")
    user.play()
    assert user.document.mask().any() and hub.downloads == 0

    later = Document(Settings())
    preferences = QSettings(str(tmp_path / "home/preferences.ini"), QSettings.Format.IniFormat)
    PreciseModel(user.window, later, preferences)
    assert later.settings.model == tmp_path / "mine"


@pytest.mark.parametrize(("answer", "mode"), [("Cancel", "fast"), ("Download", "precise")])
def test_starting_in_the_precise_mode_asks_first(
    hub, qtbot, script, squares, tmp_path, answer, mode
):
    user = User(qtbot, tmp_path / "home", Settings(mode="precise"))
    with user.answering(answer):
        user.drop(squares)
    user.until(user.window.panel.mode.buttons[mode].isChecked)
    assert (user.document.template.mode, hub.downloads) == (mode, mode == "precise")
    user.leave()


def test_a_camera_is_tracked_in_the_precise_mode(hub, user, script, monkeypatch):
    monkeypatch.setattr("siamtrack_gui.sessions.camera_worker.Tracker", script)
    together = partial(script.update_together, held=())
    monkeypatch.setattr("siamtrack_gui.sessions.camera_worker.update_together", together)
    camera, used = StandInCamera(monkeypatch, picture(0)), []
    make = script.from_settings
    script.from_settings = lambda settings: used.append(settings) or make(settings)
    user.window.open("0")
    user.settle()
    with user.answering("Use a Folder…", mine := fill(hub.folder.with_name("mine"))):
        press_button(user.window.panel, "Precise")
    user.draw(truth(RED, 0))
    user.until(lambda: script.starts)
    camera.show(picture(1))
    user.until(lambda: user.document.mask().any())
    assert [(settings.mode, settings.model) for settings in used] == [("precise", mine)]
    camera.show(None)
    assert "unplugged" in user.message()


def test_without_the_extra_one_line_says_what_to_do(opened, monkeypatch):
    monkeypatch.setattr(model, "is_installed", lambda: False)
    opened.press("S")
    assert "pip install" in opened.message()
    assert not opened.window.commands["select"].isChecked()
    press_button(opened.window.panel, "Precise")
    assert "pip install" in opened.message()
    assert opened.document.template.mode == "fast"
