import numpy as np
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtTest import QTest

from siamtrack.geometry import overlap
from siamtrack.projects.running import run_project
from siamtrack.projects.track import State
from tests.gui.user import SHIFT, drag, press_button, type_over, wheel
from tests.media.clips import number_of, write_clip


def states(user):
    return user.target.columns(0, 90).states


def test_scrubbing_and_stepping_show_exactly_the_frame_named(user, tmp_path):
    user.drop(write_clip(tmp_path / "a.mp4", 2000, options={"preset": "ultrafast"}))

    def shown():
        assert user.window.transport.frame.value() == number_of(user.document.frame.image)
        return user.document.frame.index

    for keys, frame in (
        ("End", 1999),
        ("Right", 1999),
        ("Left", 1998),
        ("Shift+Left", 1988),
        ("Home", 0),
    ):
        user.press(keys)
        assert shown() == frame
    type_over(user.window.transport.frame, 1234)
    user.settle()
    assert shown() == 1234
    surface = user.window.timeline.surface
    wheel(surface, user.on_timeline(1234), 12, Qt.KeyboardModifier.ControlModifier)
    user.qtbot.wait(10)
    drag(surface, user.on_timeline(1225), user.on_timeline(1241))
    user.settle()
    assert shown() == 1241


def test_stepping_and_pausing_give_the_same_track_as_one_run(user, video, truth):
    user.drop(video)
    user.draw(truth[0])
    *_, last = run_project(user.document.project)
    for _ in range(3):
        user.press("Right", settle=False)
    user.settle()
    assert np.flatnonzero(states(user)).tolist() == [0, 1, 2, 3]
    user.window.transport.speed.setCurrentText("1x")
    user.press("Space", settle=False)
    user.until(lambda: user.document.playhead > 5)
    user.press("Space")
    user.window.transport.speed.setCurrentText("Fastest")
    user.go_to(40)
    user.play()
    expected = last.project.targets[0].columns(0, 90).boxes
    assert np.array_equal(user.target.columns(0, 90).boxes, expected, equal_nan=True)


def test_tracking_backward_and_both_ways(user, video, truth):
    user.drop(video)
    user.go_to(20)
    user.draw(truth[20])
    user.play("Shift+Space")
    assert user.document.playhead == 0
    assert np.flatnonzero(states(user)).tolist() == list(range(21))
    assert overlap(user.target.result(10).box, truth[10]) > 0.5
    user.press("T")
    assert states(user).all()
    assert user.document.playhead == 0


def test_review_of_the_hidden_stretch(tracked, truth):
    user, hidden = tracked, [index for index, box in enumerate(truth) if box is None]
    user.press("Home")
    user.press("D")
    assert 0 < user.document.playhead <= hidden[-1] + 5
    lost = np.flatnonzero(states(user) == State.LOST)
    user.go_to(int(lost[0]))
    user.press("A")
    assert states(user)[lost[0]] == State.ABSENT
    user.draw(truth[0])  # for the missing target, not a new one
    assert [list(target.keyframes) for target in user.document.targets] == [[0, lost[0]]]
    user.press("Backspace")
    assert list(user.target.keyframes) == [0]


def test_a_selected_stretch_is_marked_absent_and_present_again(tracked):
    user, timeline = tracked, tracked.window.timeline
    drag(timeline.surface, user.on_timeline(15), user.on_timeline(10), modifiers=SHIFT)
    user.press("A")
    assert user.target.absent == (range(10, 16),)
    user.go_to(12)
    user.press("Shift+A")
    assert user.target.absent == ()
    assert user.target.result(12) is not None


def test_the_panel_edits_targets_and_undo_keeps_later_tracking(user, video, truth):
    panel = user.window.panel
    user.drop(video)
    user.draw(truth[0])
    user.press("F2")
    type_over(panel.list.focusWidget(), "<b>red</b>")
    user.until(lambda: user.target.name == "<b>red</b>")
    user.play()
    assert not panel.thumbnails[0].pixmap().isNull()
    user.press("Ctrl+Z")
    assert user.target.name == "target 1"
    assert states(user).all()

    user.press("N")
    user.draw(truth[89])  # on top of the first target's box
    assert [list(target.keyframes) for target in user.document.targets] == [[0], [89]]
    user.press("F2")
    type_over(panel.list.focusWidget(), "target 1")
    assert "already" in user.message()
    assert panel.list.currentIndex().data() == "target 2"
    type_over(panel.label, "beetle")
    press_button(panel, "Advanced")
    QTest.mouseClick(panel.updating, Qt.MouseButton.LeftButton, pos=QPoint(8, 8))
    user.press("V")
    assert (user.target.label, user.target.update, user.target.hidden) == ("beetle", "off", True)
    user.press("Del")
    assert panel.list.rows.rowCount() == 1
    user.press("Ctrl+Z")
    assert user.document.targets[1].label == "beetle"
