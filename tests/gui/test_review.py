"""Doubt, overlaps and jumps in the app, on a scripted tracker."""

from PyQt6.QtGui import QColor

from siamtrack.settings import Settings
from siamtrack.stretches import stretches
from siamtrack_gui.target_list import STATE
from siamtrack_gui.theme import colours
from siamtrack_gui.timeline import LANE, RULER
from tests.gui.user import SHIFT, User, press_button
from tests.projects.scenes import BLUE, FRAMES, RED, truth


def doubted(user):
    return stretches(user.target.columns(0, FRAMES).doubtful)


def shows(user, colour, frame, y):
    picture = user.window.timeline.surface.grab().toImage()
    return picture.pixelColor(user.on_timeline(frame, RULER + y).toPoint()) == QColor(colour)


def test_a_careful_target_is_checked_in_the_background(qtbot, tmp_path, script, squares):
    script.doubts, script.strays = range(50, FRAMES), range(10, 16)
    user = User(qtbot, tmp_path / "home", Settings(mode="careful"))
    user.drop(squares)
    user.draw(truth(RED, 0))
    user.play()
    user.until(lambda: doubted(user) == [script.doubts])
    assert user.target.result(12).box == truth(RED, 12)
    assert [edit.title for edit in user.document.done] == ["Draw Box"]
    assert user.document.frame.index == FRAMES - 1
    user.until(lambda: [shows(user, colours().caution, at, 4) for at in (12, 55)] == [False, True])
    user.press("Home")
    user.press("D")
    assert user.document.playhead == 50
    assert user.column(STATE)[0] == "doubtful"
    user.leave()


def test_a_pause_does_not_restart_a_careful_tracker(qtbot, tmp_path, script, squares):
    script.doubts = (2,)
    user = User(qtbot, tmp_path / "home", Settings(mode="careful"))
    user.drop(squares)
    user.draw(truth(RED, 0))
    for _ in range(8):
        user.press("Right")
    user.play()
    user.until(lambda: doubted(user) == [])
    assert script.updates == [*range(1, FRAMES), 4, 3, 2, 1, 0]
    user.leave()


def test_changing_the_mode_tracks_again_and_can_be_undone(user, script, squares):
    script.doubts = range(50, FRAMES)
    user.drop(squares)
    user.draw(truth(RED, 0))
    user.play()
    press_button(user.window.panel, "Careful")
    user.settle()
    assert user.target.mode == "careful" and doubted(user) == [script.doubts]
    user.press("Ctrl+Z")
    assert user.window.panel.mode.buttons["fast"].isChecked() and doubted(user) == []


def test_overlaps_and_jumps_are_marked_and_visited(user, script, squares):
    user.drop(squares)
    user.draw(truth(RED, 0))
    user.draw(truth(BLUE, 0))
    user.play()
    user.go_to(40)
    script.scores = dict.fromkeys(range(FRAMES), 0.8)
    user.draw(truth(RED, 40), modifiers=SHIFT)
    user.until(lambda: user.document.overlaps.pairs)
    (shared,) = user.document.overlaps.pairs[1, 2]
    assert shared == range(20, FRAMES)  # tracked backward, to halfway between its keyframes
    user.until(lambda: shows(user, colours().text, 50, LANE - 6))
    user.until(lambda: shows(user, colours().alarm, 19, 2 * LANE - 7))
    user.press("Home")
    for stop in (19, 20):
        user.press("D")
        assert user.document.playhead == stop
    user.press("Ctrl+Z")
    user.until(lambda: not user.document.overlaps.pairs)
