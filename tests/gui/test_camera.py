import threading

import pytest

from siamtrack.errors import CertificateError
from siamtrack.geometry import overlap
from siamtrack.media.sources import open_source
from siamtrack.projects.project_file import load_project
from tests.gui.user import mouse, press_button
from tests.media.cameras import StandInCamera


@pytest.fixture
def film(user, scene, monkeypatch):
    """Opens a camera; `film(frames)` shows it those of the clip, each when the last is done."""
    camera = StandInCamera(monkeypatch, scene[1][0][0])
    with user.answering("0"):
        press_button(user.window.welcome, "Camera…")
    user.settle()

    def show(frames):
        if frames is None:
            return camera.show(None)
        handled = threading.Event()
        user.session._worker.send(handled.set)  # what the user did comes before these frames
        user.until(handled.is_set)
        for index in frames:
            done = user.session.frames_done
            camera.show(scene[1][index][0])
            user.until(lambda done=done: user.session.frames_done > done)
        return None

    return show


def test_pressing_freezes_the_picture_and_tracking_catches_up(user, film, truth):
    rect = user.canvas.view.rect(truth[0])
    mouse(user.canvas, "Press", rect.topLeft())
    film(range(1, 25))
    assert user.document.frame.index == 0
    mouse(user.canvas, "Release", rect.bottomRight())
    film([25])
    assert user.document.frame.index == 25
    assert overlap(truth[0], truth[25]) == 0
    assert overlap(user.document.result(user.target).box, truth[25]) > 0.5
    assert not user.document.result(user.target).lost
    user.window.panel.head.textActivated.emit("siammask")
    film([26, 27])
    assert user.document.result(user.target).mask is not None
    film(None)
    assert "unplugged" in user.message()


def test_unplugging_keeps_the_recording_and_its_tracks(user, film, truth, tmp_path):
    user.draw(truth[0])
    film([1, 2])
    with user.answering(tmp_path / "take.mp4"):
        user.press("Ctrl+R")
    film(range(3, 14))
    film(None)
    assert "unplugged" in user.message()
    user.until(lambda: "take.json" in user.window.status.currentMessage())
    with open_source(tmp_path / "take.mp4") as source:
        last = source.length - 1
    assert last == 10
    (target,) = load_project(tmp_path / "take.json").targets
    assert overlap(target.result(last).box, truth[13]) > 0.5
    assert user.canvas.banner == "camera 0 has stopped"


def test_an_untrusted_stream_asks_for_its_certificate(user, tmp_path, monkeypatch):
    def open_stream(address, name, timeout, certificate):
        asked.append(certificate)
        raise CertificateError(f"cannot open {name}: it is not trusted")

    asked, pem = [], tmp_path / "camera.pem"
    pem.touch()
    monkeypatch.setattr("siamtrack.media.stream.open_stream", open_stream)
    with user.answering("Choose Its Certificate…", pem, "Cancel"):
        user.window.open("https://camera.invalid/1")
    assert asked == [None, pem] and user.session is None
