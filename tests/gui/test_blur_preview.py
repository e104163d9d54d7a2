import numpy as np
import pytest

from siamtrack.effects.style import Style
from siamtrack_gui.theme import colours
from tests.gui.user import press_button, type_over
from tests.projects.scenes import (
    RED,
    detail,
    read_video,
    truth,
    use_script,
    write_clip,
)


@pytest.fixture
def previewing(user, tmp_path, monkeypatch):
    """The red square is away on frames 20 to 29."""
    use_script(monkeypatch)
    user.drop(write_clip(tmp_path / "hiding.mp4", hidden=range(20, 30)))
    user.draw(truth(RED, 0))
    user.press("B")
    user.press("T")
    user.until(lambda: user.window.preview.worker.settled)
    return user


def shown(user):
    return user.canvas.picture_of(user.document.frame)


def test_the_preview_blurs_the_picture_until_it_is_switched_off(previewing):
    previewing.go_to(10)
    blurred = previewing.canvas.grab().toImage()
    assert detail(shown(previewing), truth(RED, 10)) < 6
    previewing.press("B")
    assert shown(previewing) is previewing.document.frame.image
    assert previewing.canvas.grab().toImage() != blurred


def test_the_lane_marks_the_doubt_and_the_advice_leads_into_it(previewing):
    blur = previewing.window.preview
    previewing.until(lambda: "whole: 0 frames. Widened: 10." in blur.summary.text())
    lane, x_of = blur.lane.grab().toImage(), previewing.window.timeline.x_of
    marked = [n for n in range(60) if lane.pixelColor(int(x_of(n)), 14).name() != colours().base]
    assert marked == list(range(20, 30))
    press_button(blur, blur.go.text())
    previewing.settle()
    assert previewing.document.playhead in (24, 25) and "shown sharp" in blur.summary.text()
    assert shown(previewing) is previewing.document.frame.image
    previewing.press("Right")
    previewing.press("Left")
    assert shown(previewing) is not previewing.document.frame.image
    previewing.press("A")
    previewing.until(lambda: "Widened: 0." in blur.summary.text() and blur.go.isHidden())


def test_the_export_looks_as_the_preview_does(previewing, tmp_path):
    def fill_in(dialog):
        assert dialog.looks.isVisible() and dialog.looks.chosen == Style(ellipse=True)
        type_over(dialog.path, tmp_path / "out.mp4")

    previewing.go_to(40)
    previewing.until(lambda: "Widened: 10." in previewing.window.preview.summary.text())
    plain = shown(previewing)
    previewing.window.preview.looks.boxes["ellipse"].click()
    previewing.until(lambda: previewing.window.preview.worker.settled)
    with previewing.answering(fill_in):
        previewing.press("Ctrl+E")
    assert "frames 20-29" in previewing.message()
    written = read_video(tmp_path / "out.mp4")[40].astype(int)
    assert np.abs(written - shown(previewing)).mean() < np.abs(written - plain).mean() - 1
