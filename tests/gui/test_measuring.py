"""An analyst at the app."""

import numpy as np
import pytest
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from siamtrack.cli.main import run
from siamtrack.geometry import Box
from siamtrack.measuring.camera import PathCache
from siamtrack.projects.calibration import Calibration
from siamtrack.projects.project_file import load_project, save_project
from siamtrack_gui.measuring.tools import calibrate
from tests.gui.user import drag, mouse, press_button, type_over
from tests.measuring import scenes
from tests.measuring.scenes import G, panning, read_table, two_metres

TIMES = np.arange(36) / 30


@pytest.fixture(scope="module")
def throw(tmp_path_factory):
    """Filmed by a panning camera, and slowed twice."""
    path = tmp_path_factory.mktemp("throw") / "throw.mp4"
    return path, scenes.write_throw(path, panning, TIMES, playback=2)


@pytest.fixture
def analyst(user, throw, tmp_path):
    """The view is open on the ball's true track, beside two marks on the wall."""
    marks = [[(*scenes.seen(panning(t), [p])[0], 9, 9) for t in TIMES] for p in scenes.MARKS]
    save_project(scenes.tracked(throw[0], throw[1], *marks), tmp_path / "throw.json")
    user.drop(tmp_path / "throw.json")
    user.press("M")
    measured(user)
    return user


def measured(user):
    user.until(lambda: not user.window.measuring.measurer.working)
    QApplication.processEvents()
    return user.window.measuring.view.chart


def on_canvas(user, point):
    return user.canvas.view.to_canvas(QPointF(*point))


def click(user, point):
    drag(user.canvas, on_canvas(user, point), on_canvas(user, point))


def stroke(user, start, end):
    drag(user.canvas, on_canvas(user, start), on_canvas(user, end))


def plot(user, title):
    choice = user.window.measuring.view.plot
    while choice.currentText() != title:
        assert choice.currentIndex() + 1 < choice.count()
        QTest.keyClick(choice, Qt.Key.Key_Down)
    return measured(user)


def calibration(user):
    return user.document.project.calibration


def test_the_analysts_job(user, throw, tmp_path):
    def fill_in(dialog):
        QTest.keyClicks(dialog.rate, "30")
        type_over(dialog.lengths[0], "200")
        assert "a number and a unit" in dialog.fault.text() and dialog.isVisible()
        type_over(dialog.lengths[0], "200 cm")

    user.drop(throw[0])
    user.draw(throw[1][0])
    user.press("L")
    with user.answering(fill_in):
        stroke(user, *two_metres(panning(0)))
    user.press("Shift+O")
    click(user, throw[1][0].centre)
    user.play()
    chart = plot(user, "Velocity")
    assert "Moving camera" in user.window.measuring.view.method.text()

    top = QPointF(*chart.panels[1].place(np.array([TIMES[20], 0])))
    drag(chart, top, top)
    user.settle()
    assert user.document.frame.index == 20
    ((_, reading),) = chart.readings(chart.panels[1])
    assert reading == pytest.approx((TIMES[20], 6.5 - G * TIMES[20]), abs=0.1)

    for command, name in (("table", "m.csv"), ("plot", "m.svg")):
        with user.answering(tmp_path / name):
            user.window.commands[command].trigger()
    table = read_table(tmp_path / "m.csv")
    assert (table["x"][0], table["y"][0]) == pytest.approx((0, 0), abs=1e-3)
    assert -table["ay"].mean() == pytest.approx(G, rel=0.02)
    assert "vy (m/s)" in (tmp_path / "m.svg").read_text(encoding="utf-8")

    with user.answering(tmp_path / "saved.json"):
        user.press("Ctrl+S")
    assert load_project(tmp_path / "saved.json").calibration == calibration(user)
    assert run(["measure", str(tmp_path / "saved.json"), "--out", str(tmp_path / "again.csv")]) == 0
    assert read_table(tmp_path / "again.csv")["speed"] == pytest.approx(table["speed"], abs=0.01)


def test_a_rectangle_is_drawn_moved_and_undone(analyst):
    def fill_in(dialog):
        QTest.keyClicks(dialog.lengths[0], "2m")
        type_over(dialog.lengths[1], "1m")

    corners = np.array([(100, 300), (320, 300), (320, 190), (100, 190)])
    track = analyst.target.track
    analyst.press("Shift+L")
    click(analyst, (5, 5))
    analyst.press("Esc")
    with analyst.answering(fill_in):
        for corner in corners:
            click(analyst, corner)
    drawn = calibration(analyst)
    assert drawn.points == pytest.approx(corners) and drawn.lengths == (2, 1)
    assert measured(analyst).series[0].values["vx"] == pytest.approx(3.3 / 2, rel=0.02)

    analyst.go_to(12)  # the corners have moved with the scene
    analyst.press("Shift+L")
    back = panning(0) @ np.linalg.inv(panning(TIMES[12]))
    stroke(analyst, *scenes.seen(np.linalg.inv(back), [corners[1], (340, 310)]))
    assert calibration(analyst).points[1] == pytest.approx((340, 310), abs=0.5)
    analyst.press("Ctrl+Z")
    assert calibration(analyst) == drawn
    analyst.press("Ctrl+Z")
    assert calibration(analyst) == Calibration() and analyst.target.track is track


def test_points_that_make_no_scale_change_nothing(analyst):
    analyst.press("Shift+L")
    for corner in [(100, 100), (200, 200), (200, 100), (100, 200)]:
        click(analyst, corner)
    assert "in order" in analyst.message()
    analyst.press("L")
    click(analyst, (100, 100))
    analyst.go_to(5)  # drops the first end
    with analyst.answering(lambda dialog: press_button(dialog, "Cancel")):
        stroke(analyst, (200, 100), (300, 100))
        assert analyst.canvas.tool.points == [(200, 100), (300, 100)]
    assert not analyst.document.done


def test_a_drag_from_the_origin_turns_the_axes(analyst):
    analyst.press("Shift+O")
    stroke(analyst, (100, 200), (200, 100))
    assert (calibration(analyst).origin, calibration(analyst).tilt) == ((100, 200), 45)
    assert analyst.canvas.tool is analyst.canvas.box_tool


def test_selected_targets_give_a_distance_and_an_angle(analyst):
    assert "Select two" in plot(analyst, "Distance apart").message
    analyst.document.select(2)
    place = analyst.canvas.view.rect(analyst.document.targets[2].result(0).box).center()
    for kind in ("Press", "Release"):
        mouse(analyst.canvas, kind, place, modifiers=Qt.KeyboardModifier.ControlModifier)
    (apart,) = measured(analyst).series
    assert apart.values["separation"] == pytest.approx(scenes.PIXELS, abs=1)
    analyst.document.toggle(1)
    (angle,) = plot(analyst, "Angle").series
    arm = (scenes.throw(0) - scenes.MARKS[1] - 4.5) @ (1, 1j)
    assert angle.values["angle"][0] == pytest.approx(180 - np.angle(arm, deg=True), abs=0.5)


def test_trails_stay_on_the_scenery_while_the_view_is_open(analyst):
    boxes, frames = analyst.document.targets[1].columns(0, 36).boxes, np.arange(36)
    assert np.ptp(analyst.canvas.carry(boxes[:, :2], frames, 35), axis=0).max() < 1
    analyst.press("M")
    assert np.ptp(analyst.canvas.carry(boxes[:, :2], frames, 35), axis=0).max() > 100


def test_an_edit_does_not_read_the_video_again(analyst, monkeypatch):
    monkeypatch.delattr(PathCache, "_read")
    with analyst.answering(lambda dialog: type_over(dialog.rate, 60)):
        press_button(analyst.window.measuring.view, "Settings")
    assert measured(analyst).series[0].values["time"] == pytest.approx(TIMES / 2)


def test_an_export_never_replaces_the_video(analyst, tmp_path):
    video = analyst.document.project.video.path
    (tmp_path / "link.csv").symlink_to(video)
    with analyst.answering(tmp_path / "link.csv"):
        analyst.window.commands["table"].trigger()
    assert "input" in analyst.message()
    analyst.document.project.video.check()


@pytest.mark.parametrize("cause", ["tracking", "seeking"])
def test_plots_wait_for_a_still_picture_unless_the_camera_is_fixed(cause, analyst, monkeypatch):
    measurer, chart = analyst.window.measuring.measurer, measured(analyst)
    if cause == "tracking":
        monkeypatch.setattr(type(analyst.session), "busy", True)
    else:
        monkeypatch.setattr("siamtrack_gui.measuring.measurer.STILL_SECONDS", 1e6)
        analyst.go_to(9)
    analyst.document.place_box(None, Box(400, 40, 30, 30))  # its pixels were taken for background
    analyst.document.select(1)
    analyst.until(lambda: "picture is still" in chart.message)
    calibrate(analyst.document, "Calibrate", camera="fixed")
    analyst.until(lambda: chart.series)
    assert not measurer.report.kinematics.moving
