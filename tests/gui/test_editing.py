"""The editor's job: track, preview an effect, and export what was previewed."""

import csv

import numpy as np
import pytest
from PyQt6.QtCore import QPoint, QPointF, Qt
from PyQt6.QtTest import QTest

from siamtrack.effects.motion import Motion
from siamtrack.effects.registry import EFFECTS
from siamtrack.geometry import Box
from siamtrack.projects.previewing import Previewer
from tests.gui.user import LEFT, SHIFT, drag, press_button, type_over
from tests.projects.scenes import BLUE, RED, read_video, truth
from tests.projects.test_cutouts import read_bgra
from tests.projects.test_steadying import FRAMES, SIDE, film, steps


def pick(combo, text):
    """Opens the list, and clicks the first item that has this text."""
    QTest.mouseClick(combo, LEFT, pos=QPoint(combo.width() - 8, combo.height() // 2))
    view, row = combo.view(), combo.findText(text, Qt.MatchFlag.MatchContains)
    assert view.isVisible() and row >= 0
    QTest.keyClick(view, Qt.Key.Key_Home)
    while view.currentIndex().row() < row:
        QTest.keyClick(view, Qt.Key.Key_Down)
    QTest.keyClick(view, Qt.Key.Key_Return)


def type_into(box, number):
    box.selectAll()
    QTest.keyClicks(box, f"{number}\t")


def untick(targets, row):
    place = targets.visualItemRect(targets.item(row))
    QTest.mouseClick(targets.viewport(), LEFT, pos=QPoint(10, place.center().y()))


def previewed(user):
    user.settle()
    user.until(lambda: user.window.preview.worker.settled)
    if user.window.preview.monitor.isHidden():
        return user.canvas.picture_of(user.document.frame)
    return user.window.preview.monitor.image


def export(user, path, *choices):
    def fill_in(dialog):
        for choose in choices:
            choose(dialog)
        type_over(dialog.path, path)

    with user.answering(fill_in):
        user.press("Ctrl+E")
    return path


@pytest.fixture
def shaken(user, tmp_path):
    """Open, with a box on the first frame."""
    centres = film(tmp_path / "shaken.mp4", walk=(2, 0))
    user.drop(tmp_path / "shaken.mp4")
    user.draw(Box.around(*centres[0], SIDE, SIDE))
    return user


def test_stabilise_correct_cut_out_and_hand_over(shaken, tmp_path):
    user, preview = shaken, shaken.window.preview
    user.press("P")
    pick(preview.effect, "Stabilise")
    pick(preview.crop, "9:16")
    user.press("Space")
    user.go_to(20)
    before = previewed(user)
    assert before.shape[1] / before.shape[0] == pytest.approx(9 / 16, abs=0.01)
    assert "Locked on to target 1" in preview.summary.text()
    frames = read_video(export(user, tmp_path / "steady.mp4"))
    assert len(frames) == FRAMES and np.abs(frames[20] - before.astype(int)).mean() < 5
    assert np.hypot(*steps(frames, target=True).T[:2]).max() < 0.5

    rect = user.canvas.view.rect(user.document.result(user.target).box)
    drag(user.canvas, rect.center(), rect.center() + QPointF(9, 0))
    corrected = previewed(user)
    assert not np.array_equal(corrected, before)
    np.testing.assert_equal(read_bgra(export(user, tmp_path / "steady"))[20], corrected)
    user.press("Ctrl+Z")

    pick(preview.effect, "Cut out")
    user.until(lambda: "has no masks" in preview.summary.text())
    press_button(preview, "Use masks")
    user.until(lambda: user.target.result(FRAMES - 1))
    user.go_to(10)
    alpha = previewed(user)[..., 3]
    assert preview.masks.isHidden() and alpha.mean() / 255 * alpha.size == pytest.approx(
        SIDE**2, 0.3
    )
    with user.answering(lambda dialog: press_button(dialog, "Export")):
        user.press("Ctrl+E")
    assert (
        np.abs(read_bgra(tmp_path / "shaken-cutout.mov")[10][..., 3] - alpha.astype(int)).max() < 3
    )


@pytest.mark.parametrize("kind", EFFECTS)
def test_every_effect_is_previewed_as_it_is_exported(user, request, tmp_path, kind):
    effect = EFFECTS[kind]
    if effect.careful:  # which is slow with real trackers
        request.getfixturevalue("script")
        path, box = request.getfixturevalue("squares"), truth(RED, 25)
    else:
        path = tmp_path / "shaken.mp4"
        box = Box.around(*film(path, walk=(2, 0), shake=2)[25], SIDE, SIDE)
    user.drop(path)
    user.go_to(25)
    user.press("P")
    pick(user.window.preview.effect, effect.title)
    if effect.masks:
        press_button(user.window.panel, "Mask")
    if effect.careful:
        press_button(user.window.panel, "Careful")
    user.draw(box)
    user.press("T")
    user.go_to(30)
    picture = previewed(user)
    assert not (user.target.result(30).lost or np.array_equal(picture, user.document.frame.image))
    np.testing.assert_equal(read_bgra(export(user, tmp_path / "frames"))[30], picture)


def test_motion_is_measured_once_while_tracking_goes_on(shaken, monkeypatch):
    seen, measure = [], Motion.measure
    monkeypatch.setattr(Motion, "measure", lambda *a: seen.append(a[1].index) or measure(*a))
    shaken.press("P")
    previewed(shaken)
    assert seen == [0]
    shaken.press("Space")
    previewed(shaken)
    assert seen == list(range(FRAMES))


def test_a_seek_puts_off_measuring_but_not_the_picture(shaken, monkeypatch):
    worker, seen = shaken.window.preview.worker, []
    shaken.press("Space")
    monkeypatch.setattr("siamtrack_gui.previews.worker.STILL_SECONDS", 1e3)
    monkeypatch.setattr(Previewer, "measure", lambda _: seen.append(1))  # it never ends
    shaken.press("P")
    shaken.until(lambda: seen)
    shaken.go_to(9)
    shaken.until(lambda: worker.outcome.frame is shaken.document.frame)
    seen.clear()
    QTest.qWait(200)
    assert not seen


def test_the_monitor_shows_transparency_zooms_with_the_picture_and_goes_with_the_video(shaken):
    preview = shaken.window.preview
    shaken.press("P")
    pick(preview.effect, "Cut out")
    previewed(shaken)
    for name, colour in (("white", "#ffffff"), ("black", "#000000")):
        pick(preview.background, name)
        painted = preview.monitor.grab().toImage()
        assert painted.pixelColor(painted.width() - 30, painted.height() // 2).name() == colour
    for _ in range(6):
        shaken.press("Ctrl++")
    shaken.canvas.grab()
    close_up = (
        preview.monitor.grab().toImage().pixelColor(painted.width() * 3 // 4, painted.height() // 2)
    )
    assert close_up.red() > close_up.green() + 30
    shaken.go_to(5)
    assert previewed(shaken) is None
    with shaken.answering("Don't Save"):
        shaken.press("Ctrl+W")
    shaken.until(lambda: preview.worker.settled and preview.worker.outcome.plan is None)


def test_a_typed_crop_is_used_or_explained(shaken):
    preview = shaken.window.preview
    shaken.press("P")
    type_over(preview.crop.lineEdit(), "90x60")
    assert previewed(shaken).shape == (60, 90, 3)
    type_over(preview.crop.lineEdit(), "tall")
    assert "such as 9:16" in preview.summary.text()

    def look(dialog):
        assert "such as 9:16" in dialog.note.text() and not dialog.start.isEnabled()
        press_button(dialog, "Cancel")

    with shaken.answering(look):
        shaken.press("Ctrl+E")


def test_the_file_type_and_the_name_follow_each_other(shaken, tmp_path):
    names = []

    def choose(dialog):
        pick(dialog.kind, "cut out")
        for title in ("VP9", "PNGs", "green"):
            pick(dialog.file_type, title)
            names.append(dialog.path.text())
        dialog.path.selectAll()
        QTest.keyClicks(dialog.path, "take.2.MOV")
        names.append(dialog.file_type.currentText())
        pick(dialog.file_type, "PNGs")
        names.append(dialog.path.text())
        press_button(dialog, "Cancel")

    with shaken.answering(choose):
        shaken.press("Ctrl+E")
    usual = [f"{tmp_path}/shaken-cutout{suffix}" for suffix in (".webm", "", ".mp4")]
    assert names == [*usual, "ProRes 4444 with alpha (.mov)", f"{tmp_path}/take-2"]


def test_a_part_is_exported(user, script, squares, tmp_path):
    def choose(dialog):
        press_button(dialog, "Which targets and frames")
        for row in (0, 1):
            untick(dialog.part.targets, row)
        assert not dialog.start.isEnabled() and "at least one" in dialog.note.text()
        untick(dialog.part.targets, 1)
        press_button(dialog, "As on the timeline")
        type_into(dialog.part.every, 5)

    def hold_out(dialog):
        pick(dialog.kind, "YOLO")
        press_button(dialog, "Which targets and frames")
        type_into(dialog.part.validation, 50)

    user.drop(squares)
    user.draw(truth(RED, 0))
    user.draw(truth(BLUE, 0))
    drag(user.window.timeline.surface, user.on_timeline(10), user.on_timeline(20), modifiers=SHIFT)
    with export(user, tmp_path / "part.csv", choose).open() as file:
        rows = [(row["frame"], row["target"]) for row in csv.DictReader(file)]
    assert rows == [(frame, "target 2") for frame in ("10", "15", "20")]
    held = (export(user, tmp_path / "set", hold_out) / "val.txt").read_text().splitlines()
    assert 20 <= len(held) <= 35
