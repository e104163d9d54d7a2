from dataclasses import replace

import numpy as np
import pytest

from siamtrack.effects.style import PLAIN, Style
from siamtrack.media.writer import VideoWriter
from siamtrack.projects.exporting import export_project
from siamtrack.projects.outputs import Output
from siamtrack.projects.project import Project
from tests.projects.scenes import (
    BLUE,
    FPS,
    FRAMES,
    RED,
    SIZE,
    UNSURE,
    detail,
    picture,
    read_video,
    tracked,
    truth,
)

SHARP, HIDDEN = 20, 6  # the scene's detail is about 40


@pytest.fixture
def blur(tmp_path):
    def write(project, effect="blur", style=PLAIN):
        exported = export_project(project, [Output(tmp_path / "out.mp4", effect, style=style)])
        return read_video(tmp_path / "out.mp4"), exported

    return write


def wholly_blurred(frames):
    corners = [(0, 100, 20, 20), (172, 100, 20, 20)]
    return [n for n, image in enumerate(frames) if max(detail(image, c) for c in corners) < HIDDEN]


def leaks(frames):
    return [n for n, image in enumerate(frames) if detail(image, truth(RED, n)) > HIDDEN]


@pytest.mark.parametrize("style", [PLAIN, Style(True, True, True)])
@pytest.mark.parametrize(("effect", "head"), [("blur", "attention"), ("blur-mask", "siammask")])
def test_blur_tracks_both_ways_and_covers_a_hidden_target_on_every_frame(
    start, blur, effect, head, style
):
    project = start(frame=30, head=head, mode="careful")
    project = project.with_target(replace(project.target(1), hidden=True))
    frames, exported = blur(project, effect, style)
    assert len(frames) == FRAMES and leaks(frames) == []
    assert all(detail(image, truth(BLUE, n)) > SHARP for n, image in enumerate(frames))
    assert exported.notes == []


@pytest.mark.parametrize("keyframe", [0, 59])
def test_blur_fills_in_from_a_redetection_and_widens_over_the_rest(start, script, blur, keyframe):
    script.slow_to_find = 0 if keyframe else 6  # before frame 20 there is only just enough proof
    frames, exported = blur(start("hiding", keyframe, mode="careful"))
    assert leaks(frames) == [] and wholly_blurred(frames) == []
    assert exported.notes[0].endswith("in doubt: frames 20-29")
    assert exported.notes[1].endswith(("red on frame 24", "red on frame 25"))


def test_blur_widens_where_the_score_is_weak(start, script, blur):
    script.scores = dict.fromkeys(range(45, 55), UNSURE)
    frames, _ = blur(start())
    below = [detail(image, truth(RED, n)._replace(y=48, h=6)) for n, image in enumerate(frames)]
    assert np.flatnonzero(np.less(below, HIDDEN)).tolist() == list(range(45, 55))


def test_blur_distrusts_a_redetection_that_was_there_all_along(start, script, blur):
    script.drifts_at = 22  # on to the blue square, while the red one is away
    frames, exported = blur(start("hiding", mode="careful"))
    assert leaks(frames) == [] and "-59" in "".join(exported.notes)
    frames, exported = blur(exported.project.with_keyframe(1, 30, truth(RED, 30)))
    assert leaks(frames) == [] and exported.notes[0].endswith("frames 20-29")


@pytest.mark.parametrize("keyframe", [0, 59])
def test_another_shot_in_which_the_target_is_lost_is_blurred_whole(
    script, blur, tmp_path, keyframe
):
    with VideoWriter(tmp_path / "cuts.mp4", SIZE, FPS) as writer:
        for frame in range(FRAMES):
            image = picture(frame, hidden=range(25, 32))
            if 25 <= frame < 32:
                image[:-8] = 200 - np.minimum(image[:-8], 200)
            writer.write(image, frame / FPS)
    project = Project.create(tmp_path / "cuts.mp4").add_target(mode="careful")
    frames, exported = blur(project.with_keyframe(1, keyframe, truth(RED, keyframe)))
    assert wholly_blurred(frames) == list(range(25, 32))
    assert exported.notes[0].endswith("unknown: frames 25-31")


def test_frames_marked_absent_stay_sharp(start, blur):
    project = start("hiding")
    frames, _ = blur(project.with_target(project.target(1).with_absent(20, 28)))
    hidden = [n for n in range(20, 30) if detail(frames[n], truth(RED, n)) < HIDDEN]
    assert hidden == [28, 29]


def test_frames_that_tracking_never_reached_are_blurred_whole(start, blur, monkeypatch):
    monkeypatch.setattr("siamtrack.projects.exporting._finish_tracking", lambda *_: None)
    frames, _ = blur(tracked(start(frame=10, mode="careful"), stop=40))
    assert leaks(frames) == []
    assert wholly_blurred(frames) == [*range(10), *range(40, FRAMES)]
