import threading
from functools import partial

import numpy as np
import pytest
from PyQt6.QtCore import QPointF, QTimer
from PyQt6.QtWidgets import QApplication, QLabel

from siamtrack.cli.main import run
from siamtrack.effects.registry import EFFECTS
from siamtrack.formats.registry import FORMATS
from siamtrack.geometry import Box, overlap
from siamtrack.media.demo import write_demo
from siamtrack.media.sources import open_source
from siamtrack.projects.project_file import load_project, save_project
from siamtrack.projects.track import State
from siamtrack.settings import Settings
from siamtrack_gui.tasks import Task
from tests.gui.user import CLIP, User, drag, press_button, type_over
from tests.media.clips import number_of, write_clip
from tests.projects.scenes import read_video


def export(user, kind, path, *more):
    def fill_in(dialog):
        dialog.kind.setCurrentIndex(dialog.kind.findData(kind))
        type_over(dialog.path, path)

    with user.answering(fill_in, *more):
        user.press("Ctrl+E")


def boxes(user):
    return user.target.columns(0, 90).boxes


def test_open_draw_track_correct_undo_save_reopen_export(tracked, truth, tmp_path):
    user = tracked
    assert user.document.playhead == 89
    assert overlap(boxes(user)[:30], truth[:30]).mean() > 0.6
    original = boxes(user)

    user.go_to(20)
    rect = user.canvas.view.rect(user.document.result(user.target).box)
    drag(user.canvas, rect.center(), rect.center() + QPointF(12, -8))
    user.settle()
    corrected = boxes(user)
    assert list(user.target.keyframes) == [0, 20]
    assert corrected[20, :2] - original[20, :2] == pytest.approx(
        np.array([12, -8]) / user.canvas.view.zoom, abs=0.01
    )
    columns = user.target.columns(0, 90)
    assert (columns.states != State.UNTRACKED).all()
    assert columns.origins[[1, 19, 21, 89]].tolist() == [0, 20, 20, 20]

    user.press("Ctrl+Z")
    assert np.array_equal(boxes(user), original, equal_nan=True)
    user.press("Ctrl+Shift+Z")
    assert user.window.isWindowModified()
    with user.answering(tmp_path / "job"):
        user.press("Ctrl+S")
    assert not user.window.isWindowModified()
    user.press("Ctrl+W")
    assert user.session is None
    press_button(user.window.welcome, f"{tmp_path.name}/job.json")
    user.settle()
    assert np.array_equal(boxes(user), corrected, equal_nan=True)

    for kind, name in (("csv", "a.csv"), ("cvat", "a.xml"), ("mot", "a.txt")):
        export(user, kind, tmp_path / name)
        theirs = tmp_path / "command" / name
        assert (
            run(["track", str(tmp_path / "job.json"), "--out", str(theirs), "--format", kind]) == 0
        )
        assert (tmp_path / name).read_bytes() == theirs.read_bytes()


def test_exporting_an_untracked_project_equals_the_command(user, video, truth, tmp_path):
    user.drop(video)
    user.go_to(60)
    user.draw(truth[70])
    with user.answering(tmp_path / "job.json"):
        user.press("Ctrl+S")
    export(user, "csv", tmp_path / "app.csv")
    assert run(["track", str(tmp_path / "job.json"), "--out", str(tmp_path / "command.csv")]) == 0
    assert (tmp_path / "app.csv").read_text() == (tmp_path / "command.csv").read_text()
    assert user.target.result(89) is not None


def test_every_format_and_effect_is_exported(user, truth, tmp_path):
    write_demo(tmp_path / "short.mp4", 6, CLIP[1])
    user.drop(tmp_path / "short.mp4")
    user.draw(truth[0])
    user.window.panel.head.textActivated.emit("siammask")
    for kind in [*FORMATS, *EFFECTS]:
        in_folder = kind in FORMATS and FORMATS[kind].folder_writer
        path = tmp_path / (kind + ("" if in_folder else (FORMATS | EFFECTS)[kind].suffix))
        export(user, kind, path)
        if kind in EFFECTS:
            if EFFECTS[kind].careful:
                assert "again in careful mode" in user.message()
            with open_source(path) as source:
                assert source.length == 6
        else:
            assert any(path.iterdir()) if path.is_dir() else path.stat().st_size


def test_an_export_asks_before_replacing_and_never_replaces_the_video(tracked, video, tmp_path):
    def give_up(_):
        assert "is an input" in tracked.message()
        QApplication.activeModalWidget().reject()

    original = video.read_bytes()
    export(tracked, "annotate", video, give_up)
    assert video.read_bytes() == original
    (tmp_path / "a.csv").write_text("old")
    export(tracked, "csv", tmp_path / "a.csv", "Replace")
    assert (tmp_path / "a.csv").read_text().startswith("frame,")


def test_a_cancelled_export_leaves_nothing(tracked, tmp_path, monkeypatch):
    clicked, advance = threading.Event(), Task.advance
    monkeypatch.setattr(Task, "advance", lambda *args: clicked.wait(30) and advance(*args))

    def cancel():
        if isinstance(task := QApplication.activeModalWidget(), Task):
            press_button(task, "Cancel")
            clicked.set()

    timer = QTimer()
    timer.timeout.connect(cancel)
    timer.start(20)
    (tmp_path / "out").mkdir()
    export(tracked, "annotate", tmp_path / "out" / "a.mp4")
    timer.stop()
    assert "cancelled" in tracked.window.status.currentMessage()
    assert list((tmp_path / "out").iterdir()) == []


def test_the_demo_is_one_click_and_one_key(user):
    press_button(user.window.welcome, "Try the demo")
    user.settle()
    assert user.canvas.banner == "Press Space to track"
    user.press("Space", settle=False)
    user.until(lambda: user.document.playhead > 5)
    user.press("Space")
    assert not user.target.result(5).lost
    assert user.canvas.banner == ""


def test_errors_are_dialogs_and_the_open_work_stays(user, video, tmp_path):
    user.drop(video)
    for name, cause in (("bad.mp4", "not a video"), ("bad.json", "not valid JSON")):
        (tmp_path / name).write_text("nonsense")
        user.drop(tmp_path / name, opens=False)
        assert cause in user.message()
    user.press("Right")
    assert user.document.frame.index == 1


def test_a_video_cut_short_keeps_what_was_tracked(user, tmp_path):
    path = write_clip(tmp_path / "cut.mkv", 100)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    user.drop(path)
    user.draw(Box(20, 20, 30, 30))
    user.press("Space", settle=False)
    assert "cut short" in user.message()
    assert user.target.result(30) is not None
    user.go_to(5)
    assert number_of(user.document.frame.image) == 5


def test_damaged_weights_are_a_dialog(qtbot, tmp_path, video, truth):
    user = User(qtbot, tmp_path / "home", Settings(weights=tmp_path / "none"))
    user.drop(video)
    user.draw(truth[0])
    assert "weights" in user.message()
    assert list(user.target.keyframes) == [0]
    user.leave()


@pytest.fixture
def short(user, truth, tmp_path):
    write_demo(tmp_path / "short.mp4", 6, CLIP[1])
    user.drop(tmp_path / "short.mp4")
    user.draw(truth[0])
    return user


def test_a_cutout_has_the_commands_masks_whatever_the_head(short, tmp_path):
    export(short, "cutout", tmp_path / "app.mp4")
    assert "again with siammask" in short.message() and short.target.head == "attention"
    box = ",".join(map(str, short.target.keyframes[0]))
    options = ["--box", box, "--effect", "cutout", "--video", str(tmp_path / "command.mp4")]
    assert run(["track", str(tmp_path / "short.mp4"), *options]) == 0
    ours, theirs = (read_video(tmp_path / f"{name}.mp4") for name in ("app", "command"))
    np.testing.assert_equal(ours, theirs)


def test_the_dialog_sets_the_quality_and_says_at_once_what_cannot_be_blurred(short, tmp_path):
    def fill_in(quality, dialog):
        dialog.kind.setCurrentIndex(dialog.kind.findData("blur"))
        texts = [label.text() for label in dialog.findChildren(QLabel)]
        seen.append((dialog.start.isEnabled(), any("target 2 has no box" in t for t in texts)))
        dialog.kind.setCurrentIndex(dialog.kind.findData("annotate"))
        dialog.quality.setCurrentText(quality)
        type_over(dialog.path, tmp_path / f"{quality}.mp4")

    seen = []
    short.press("N")
    for quality in ("Low", "Best"):
        with short.answering(partial(fill_in, quality)):
            short.press("Ctrl+E")
    assert seen == [(False, True)] * 2
    assert (tmp_path / "Low.mp4").stat().st_size * 2 < (tmp_path / "Best.mp4").stat().st_size


def test_undo_leaves_both_ways(short):
    short.press("V")
    short.press("T")
    short.press("Ctrl+Z")
    assert not short.target.hidden and short.document.project.both_ways


def test_changing_update_tracks_again_as_the_command_does(tracked, tmp_path):
    before = boxes(tracked)
    save_project(tracked.document.project, tmp_path / "job.json")
    tracked.window.panel.updating.click()
    tracked.settle()
    assert run(["track", str(tmp_path / "job.json"), "--update", "off"]) == 0
    expected = load_project(tmp_path / "job.json").targets[0].columns(0, 90).boxes
    np.testing.assert_equal(boxes(tracked), expected)
    assert not np.array_equal(before, expected, equal_nan=True)
