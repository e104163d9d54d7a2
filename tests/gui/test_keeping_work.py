import os
import subprocess
import sys

import numpy as np
import pytest

from siamtrack.cli.main import run
from siamtrack.files import Claim
from siamtrack.media.demo import write_demo
from siamtrack.projects.project_file import load_project
from siamtrack_gui import autosave
from tests.gui.user import CLIP, User

KILLED_APP = """
import os, sys
from pathlib import Path
from PyQt6.QtCore import QSettings
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication
from siamtrack_gui import autosave
from siamtrack_gui.window import Window
from siamtrack.settings import Settings
autosave.DELAY_MS = 10
application = QApplication([])
window = Window(Settings(), QSettings(sys.argv[1], QSettings.Format.IniFormat))
window.open(sys.argv[2])
window.document.set_fields("Rename", window.document.chosen, name="unsaved name")
while not window.files.autosave.copy.path.exists():
    QTest.qWait(10)
os._exit(0)
"""


@pytest.fixture
def saved(tracked, tmp_path):
    with tracked.answering(tmp_path / "job.json"):
        tracked.press("Ctrl+S")
    tracked.press("Ctrl+W")
    return tmp_path / "job.json"


def test_closing_asks_and_only_cancel_keeps_the_window(user, video, truth, tmp_path):
    user.drop(video)
    user.draw(truth[0])
    with user.answering("Cancel"):
        user.press("Ctrl+Q")
    with user.answering("Save", lambda dialog: dialog.reject()):
        user.press("Ctrl+Q")
    assert user.window.isVisible()
    with user.answering("Save", tmp_path / "job.json"):
        user.press("Ctrl+Q")
    assert not user.window.isVisible()
    assert list(load_project(tmp_path / "job.json").targets[0].keyframes) == [0]


def test_a_failed_save_does_not_close(user, video, truth, tmp_path):
    user.drop(video)
    user.draw(truth[0])
    user.document.path = video / "job.json"
    with user.answering("Save"):
        user.press("Ctrl+Q")
    assert "cannot write" in user.message()
    assert user.window.isVisible()
    assert user.document.unsaved


def test_work_is_recovered_after_a_kill(user, saved, tmp_path, pytestconfig):
    command = [sys.executable, "-c", KILLED_APP, tmp_path / "home" / "preferences.ini", saved]
    subprocess.run(command, check=True, cwd=pytestconfig.rootpath, timeout=120)
    with user.answering("Later"):
        assert not user.window.files.offer_recovery()
    with user.answering("Recover"):
        assert user.window.files.offer_recovery()
    assert (user.target.name, user.document.path) == ("unsaved name", saved)
    assert user.target.result(89) is not None
    user.press("Ctrl+S")
    assert load_project(saved).targets[0].name == "unsaved name"
    user.until(lambda: not any((tmp_path / "home" / "autosave").iterdir()))


def test_recovered_work_does_not_save_over_a_newer_project(saved, tmp_path):
    copy = autosave.Copy(tmp_path / "copy.json")
    copy.write(load_project(saved), saved)
    assert copy.saves_to == saved
    os.utime(saved, (0, copy.path.stat().st_mtime + 1))
    assert copy.saves_to is None
    copy.discard()


def test_a_running_windows_autosave_is_not_offered(
    user, qtbot, video, truth, tmp_path, monkeypatch
):
    monkeypatch.setattr(autosave, "DELAY_MS", 10)
    user.drop(video)
    user.draw(truth[0])
    user.until(user.window.files.autosave.copy.path.exists)
    other = User(qtbot, tmp_path / "home")
    assert other.window.files.autosave.abandoned() is None
    other.leave()


def test_a_moved_video_is_relinked(user, saved, video, tmp_path):
    expected = load_project(saved).targets[0].columns(0, 90).boxes
    moved = video.rename(tmp_path / "moved.mp4")
    write_demo(tmp_path / "other.mp4", 5, CLIP[1])
    with user.answering("Locate…", tmp_path / "other.mp4", "Locate Another…", moved):
        user.drop(saved)
    assert np.array_equal(user.target.columns(0, 90).boxes, expected, equal_nan=True)
    user.press("Ctrl+S")
    assert load_project(saved).video.path == moved


def test_a_replaced_video_keeps_the_keyframes_only(user, saved, video):
    write_demo(video, 5, CLIP[1])
    with user.answering("Keep Keyframes"):
        user.drop(saved)
    assert list(user.target.keyframes) == [0]
    assert user.target.result(1) is None


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
@pytest.mark.parametrize(
    ("before", "advice"),
    [
        ("", "needs a display"),
        ("sys.modules['PyQt6.QtWidgets'] = type(sys)('broken')", "apt install libegl1"),
    ],
)
def test_the_command_says_what_is_missing(before, advice):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    script = f"import sys\n{before}\nfrom siamtrack.cli.main import main\nmain()"
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 1
    assert advice in done.stderr
    assert done.stderr.count("\n") == 1


def test_an_open_project_has_no_other_writer(user, saved, capsys):
    command = ["track", str(saved), "--box", "10,10,30,30", "--end", "1"]
    user.drop(saved)
    assert run(command) == 1 and "is in use" in capsys.readouterr().err
    user.press("Ctrl+W")
    assert run(command) == 0


def test_a_project_that_is_being_tracked_elsewhere_opens_as_a_copy(user, saved):
    with Claim(saved):
        user.drop(saved)
        assert "is in use" in user.message() and user.document.path is None
        with user.answering(saved, "Replace"):
            user.press("Ctrl+S")
        assert "is in use" in user.message()


def test_saving_asks_before_replacing_an_editors_changes(user, saved):
    user.drop(saved)
    saved.write_text(saved.read_text().replace("target 1", "from the editor"))
    for answer, name in (("Cancel", "from the editor"), ("Replace", "target 1")):
        with user.answering(answer):
            user.press("Ctrl+S")
        assert load_project(saved).targets[0].name == name
