from dataclasses import replace

import numpy as np
import pytest

from siamtrack.effects.follow import Follow
from siamtrack.effects.motion import Motion
from siamtrack.effects.reframing import crop_view
from siamtrack.geometry import Box
from siamtrack.media.drawing import target_colour
from siamtrack.projects.delivery import clip_of
from siamtrack.projects.exporting import export_project, trajectory_of
from siamtrack.projects.outputs import Output
from siamtrack.projects.target import BACKWARD, FORWARD
from siamtrack.tracking.result import Result
from tests.projects.scenes import BLUE, FRAMES, RED, read_video, tracked, truth


@pytest.fixture
def render(tmp_path):
    def write(project, effect, crop=None):
        exported = export_project(project, [Output(tmp_path / "out.mp4", effect, crop)])
        return read_video(tmp_path / "out.mp4"), exported

    return write


def test_follow_keeps_the_target_in_a_crop_of_one_size(start, render):
    frames, _ = render(tracked(start("hiding")), "follow", (48, 64))
    assert {image.shape for image in frames} == {(64, 48, 3)}
    for n in (15, 35, 50):
        red = frames[n][..., 2] > 200
        assert red.sum() == pytest.approx(400, rel=0.2)
        assert Box.of_mask(red).centre[0] == pytest.approx(24, abs=2)


def test_follow_is_steadier_than_the_track_and_keeps_up_with_a_dash(start):
    project, random = start(), np.random.default_rng(0)
    target = project.target(1)
    track = target.track
    for frame in range(1, FRAMES):
        x = 40 + np.clip(frame - 40, 0, 5) * 20
        track = track.written(frame, Result(Box(x, 50 + random.normal(0, 2), 20, 20), 1, False), 0)
    target = replace(target, track=track, keyframes={0: Box(40, 50, 20, 20)})
    with project.video.open() as source:
        clip = clip_of(source, [target], 0, FRAMES)
        follow = Follow(
            replace(clip, tracks=[trajectory_of(target, FRAMES)]), motion=Motion(FRAMES)
        )
    views = np.array([follow.view(n) for n in range(FRAMES)])
    boxes = target.columns(0, FRAMES).boxes
    assert np.diff(views[:, 1]).std() < np.diff(boxes[:, 1]).std() / 5
    assert (views[:, 0] <= boxes[:, 0] + 1e-6).all()
    assert (views[:, 0] + views[:, 2] >= boxes[:, 0] + 20 - 1e-6).all()


def test_a_view_on_whole_pixels_is_a_plain_crop():
    image = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    np.testing.assert_equal(crop_view(image, Box(7, 3, 20, 10), (20, 10)), image[3:13, 7:27])


def test_cutout_keeps_only_the_target(start, render):
    frames, _ = render(tracked(start("hiding", head="siammask")), "cutout")
    kept = [Box.of_mask(image[..., 1] < 170) for image in frames]
    assert kept[10] == pytest.approx(truth(RED, 10), abs=2) and kept[25] is None


def test_cutout_gets_masks_for_a_target_that_has_none_and_leaves_the_project(start, script, render):
    project = tracked(start(frame=50), FORWARD, BACKWARD, start=45)
    heads, make = [], script.from_settings
    script.from_settings = lambda settings: heads.append(settings.head) or make(settings)
    frames, exported = render(project, "cutout")
    assert set(heads) == {"siammask"} and len(frames) == 15
    assert Box.of_mask(frames[0][..., 1] < 170) == pytest.approx(truth(RED, 45), abs=2)
    assert exported.project is project and "again with siammask" in exported.notes[0]


@pytest.mark.parametrize("first", ["hidden", "deleted", "without a box"])
def test_a_target_keeps_the_colour_of_its_id(start, render, first):
    project = tracked(start().add_target().with_keyframe(2, 0, truth(BLUE, 0)), stop=1)
    if first == "hidden":
        project = project.with_target(replace(project.target(1), hidden=True))
    elif first == "deleted":
        project = project.without_target(1)
    else:
        project = project.with_target(project.target(1).without_keyframe(0))
    (frame,), _ = render(project, "annotate")
    counts = [(np.abs(frame - np.array(target_colour(n))).max(2) < 30).sum() for n in range(2)]
    assert counts[0] == 0 and counts[1] > 50
