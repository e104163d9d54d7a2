"""The annotator's job, on a scripted tracker."""

import csv
from itertools import combinations

import numpy as np
import pytest
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QAction
from PyQt6.QtTest import QTest

from siamtrack.geometry import Box
from siamtrack.projects.project_file import load_project
from siamtrack.projects.track import State
from siamtrack_gui.overlay import Overlay
from siamtrack_gui.target_list import CLASS, NAME, STATE
from siamtrack_gui.timeline import LANE, RULER
from tests.gui.test_whole_jobs import export
from tests.gui.user import CTRL, LEFT, RIGHT, SHIFT, drag, mouse, press_button, type_over, wheel
from tests.projects.scenes import BLUE, FRAMES, RED, truth


@pytest.fixture
def two(user, script, squares):
    user.drop(squares)
    user.draw(truth(RED, 0))
    user.draw(truth(BLUE, 0))
    return user


@pytest.fixture
def tags(user, monkeypatch):
    """Gives the text and place of each label on the picture."""
    pills = []
    monkeypatch.setattr(Overlay, "_pill", lambda _, text, rect, *__: pills.append((text, rect)))

    def painted():
        pills.clear()
        user.canvas.grab()
        return {text: rect for text, rect in pills if text != user.canvas.banner}

    return painted


def boxes(user):
    return np.array([target.columns(0, FRAMES).boxes for target in user.document.targets])


def path_of(colour):
    return np.array([truth(colour, frame) for frame in range(FRAMES)], float)


def test_import_track_swap_split_merge_interpolate_save_export(user, script, squares, tmp_path):
    rows = [
        (frame, name, *truth(colour if frame < 30 else RED + BLUE - colour, frame))
        for frame in (0, 29, 30, 59)  # their labels change places at frame 30
        for name, colour in (("red", RED), ("blue", BLUE))
    ]
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("frame", "target", "x", "y", "w", "h"), *rows])
    user.drop(squares)
    with user.answering(tmp_path / "labels.csv"):
        user.press("Ctrl+I")
    assert [target.name for target in user.document.targets] == ["red", "blue"]
    assert script.updates == []
    user.press("T")
    mixed, right = boxes(user), np.array([path_of(RED), path_of(BLUE)])
    np.testing.assert_equal(mixed[0, 30:], right[1, 30:])

    user.go_to(30)
    user.click_row(0)
    assert not user.window.commands["swap"].isEnabled()
    user.click_row(1, CTRL)
    user.click(truth(RED, 30).centre, button=RIGHT)
    user.pick("Swap Two Targets from Here")
    np.testing.assert_equal(boxes(user), right)
    user.press("Ctrl+Z")
    np.testing.assert_equal(boxes(user), mixed)
    user.press("Ctrl+Y")
    np.testing.assert_equal(boxes(user), right)

    user.go_to(40)
    user.click(truth(RED, 40).centre)
    user.press("Shift+J")
    assert user.column(STATE) == ["absent", "90%", "keyframe"]
    user.click_row(1, CTRL)
    user.press("J")
    assert "differ" in user.message()
    user.click_row(2)
    user.click_row(0, CTRL)
    user.press("J")
    np.testing.assert_equal(boxes(user), right)

    user.go_to(10)
    user.draw(Box(30, 36, 20, 20), modifiers=SHIFT)
    user.press("Shift+I")  # back to the keyframe before
    assert user.target.interpolated == (range(11),)
    user.go_to(5)
    assert user.document.result(user.target).box == (20, 26, 20, 20)
    assert user.column(STATE)[0] == "interp."

    with user.answering(tmp_path / "job.json"):
        user.press("Ctrl+S")
    saved = load_project(tmp_path / "job.json").targets
    np.testing.assert_equal([target.columns(0, FRAMES).boxes for target in saved], boxes(user))
    export(user, "csv", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        written = {(row["target"], row["frame"]): row for row in csv.DictReader(file)}
    assert [float(written["red", frame]["y"]) for frame in ("5", "50")] == [26, 16]

    user.click((20, 26), button=RIGHT)
    user.pick("Track Between Keyframes")
    assert user.target.columns(5, 6).states[0] == State.TRACKED


def test_a_file_that_cannot_be_imported_changes_nothing(two, tmp_path):
    (tmp_path / "bad.xml").write_text("<annotations>")
    before = two.document.targets
    with two.answering(tmp_path / "bad.xml"):
        two.press("Ctrl+I")
    assert "bad.xml" in two.message()
    assert two.document.targets == before


def test_dropped_labels_are_imported_and_a_dropped_project_is_opened(
    user, script, squares, tmp_path
):
    labels = tmp_path / "labels.csv"
    labels.write_text("frame,target,class,x,y,w,h\n0,red,car,10,16,20,20\n")
    user.drop(labels, opens=False)
    assert "open the video" in user.message()
    user.drop(labels, squares)
    user.until(lambda: user.column(NAME) == ["red"])
    user.press("N")
    assert user.column(CLASS) == ["car", "car"]
    user.press("Ctrl+Z")
    user.press("T")
    export(user, "coco", tmp_path / "coco.json")
    export(user, "yolo", tmp_path / "yolo")
    with user.answering(tmp_path / "job.json"):
        user.press("Ctrl+S")

    user.press("Del")
    press_button(user.window.panel, "Careful")
    user.drop(tmp_path / "coco.json", opens=False)
    user.until(lambda: user.target)
    assert (len(user.target.keyframes), user.target.mode) == (FRAMES, "careful")
    user.press("Ctrl+Z")
    with user.answering("Import as Labels"):
        user.drop(tmp_path / "yolo", opens=False)
    user.until(lambda: user.target)
    np.testing.assert_allclose(boxes(user), [path_of(RED)], atol=0.01)
    with user.answering("Don't Save"):
        user.drop(tmp_path / "job.json")
    assert list(user.target.keyframes) == [0]


def test_in_a_crowd_only_the_selected_and_the_pointed_at_have_names(
    user, script, squares, tags, tmp_path
):
    rows = [f"0,t{n},{30 * (n % 6)},{20 * (n // 6)},10,10\n" for n in range(30)]
    (tmp_path / "crowd.csv").write_text("".join(["frame,target,x,y,w,h\n", *rows]))
    user.drop(squares, tmp_path / "crowd.csv")
    user.until(lambda: user.target)
    assert set(tags()) == {"◆ t0"}
    place = user.canvas.view.to_canvas(QPointF(65, 45))
    mouse(user.canvas, "Move", place, Qt.MouseButton.NoButton)
    assert set(tags()) == {"◆ t0", "◆ t14"}
    wheel(user.canvas, place, 5)
    assert {"◆ t14", "◆ t15"} <= set(tags())


def test_a_class_shows_and_goes_to_the_selected_targets_and_new_ones(two, tags):
    type_over(two.window.panel.label, "car")
    two.draw(Box(90, 50, 20, 20))
    assert two.column(CLASS) == ["object", "car", "car"]
    assert set(tags()) == {"◆ target 1", "◆ target 2 · car", "◆ target 3 · car"}
    two.click(truth(RED, 0).centre)
    two.click(truth(BLUE, 0).centre, modifiers=CTRL)
    type_over(two.window.panel.label, " ")
    assert "empty" in two.message()
    type_over(two.window.panel.label, "bus")
    assert two.column(CLASS) == ["bus", "bus", "car"]


def test_commands_go_to_every_selected_target_as_one_edit(two):
    two.draw(Box(90, 50, 20, 20))
    lane = two.on_timeline(30, RULER + LANE / 2)
    drag(two.window.timeline.surface, lane, lane, modifiers=CTRL)
    assert two.document.chosen_ids == (3, 1) and two.document.playhead == 0
    assert len(two.window.panel.list.selectionModel().selectedRows()) == 2
    press_button(two.window.panel, "Mask")
    assert [target.gives_masks for target in two.document.targets] == [True, False, True]
    drag(two.window.timeline.surface, lane, lane, button=RIGHT)
    two.pick("Mark Absent")
    assert [target.is_absent(30) for target in two.document.targets] == [True, False, True]
    two.press("Ctrl+A")
    two.press("Del")
    assert two.document.targets == ()
    two.press("Ctrl+Z")
    assert len(two.document.targets) == 3


def test_name_tags_do_not_cover_each_other(two, tags):
    for step in range(4):
        two.press("N")
        two.draw(Box(90 + step, 50 + step, 6, 6))
    places = tags().values()
    assert len(places) == 6
    assert not any(one.intersects(other) for one, other in combinations(places, 2))


def test_a_name_tag_keeps_off_another_box(two, tags):
    two.press("N")
    two.draw(Box(10, 38, 20, 20))
    assert not tags()["◆ target 3"].intersects(two.canvas.view.rect(truth(RED, 0)))


def test_a_tick_in_the_list_hides_and_shows(two, tags):
    targets = two.window.panel.list
    tick = QPointF(12, targets.visualRect(targets.rows.index(0, NAME)).center().y())
    for shown in ({"◆ target 2"}, {"◆ target 1", "◆ target 2"}):
        QTest.mouseClick(targets.viewport(), LEFT, pos=tick.toPoint())
        assert set(tags()) == shown


def test_new_lanes_leave_the_picture_and_the_timelines_height_alone(two):
    timeline, low = two.window.timeline, two.window.timeline.height()
    two.press("B")
    two.qtbot.wait(10)
    assert timeline.height() == low == RULER + 3 * LANE
    handle = timeline.parent().parent().handle(1)
    drag(handle, QPointF(50, 1), QPointF(50, -80))
    two.until(lambda: timeline.height() > low + 50)
    before = two.canvas.view, timeline.height(), timeline.x_of(50)
    for _ in range(8):
        two.press("N")
    two.qtbot.wait(10)
    assert (two.canvas.view, timeline.height(), timeline.x_of(50)) == before


def test_no_two_commands_share_a_key(user):
    keys = [key.toString() for a in user.window.findChildren(QAction) for key in a.shortcuts()]
    assert len(keys) > 50 and [key for key in keys if keys.count(key) > 1] == []
