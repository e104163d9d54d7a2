from dataclasses import replace

import numpy as np
import pytest

from siamtrack.effects.follow import Follow, crop_view
from siamtrack.effects.hiding import blur_regions
from siamtrack.geometry import Box
from siamtrack.media.drawing import target_colour
from siamtrack.projects.delivery import clip_of
from siamtrack.projects.exporting import export_project, trajectory_of
from siamtrack.projects.outputs import Output
from siamtrack.projects.reach import whereabouts
from siamtrack.projects.target import BACKWARD, FORWARD, Target
from siamtrack.tracking.result import Result
from tests.projects.scenes import BLUE, FRAMES, RED, UNSURE, detail, read_video, tracked, truth

SHARP, HIDDEN = 20, 6  # the scene's detail is about 40


@pytest.fixture
def render(tmp_path):
    def write(project, effect, crop=None):
        exported = export_project(project, [Output(tmp_path / "out.mp4", effect, crop)])
        return read_video(tmp_path / "out.mp4"), exported

    return write


def wholly_blurred(frames):
    return [n for n, image in enumerate(frames) if detail(image, truth(BLUE, n)) < HIDDEN]


def leaks(frames):
    return [n for n, image in enumerate(frames) if detail(image, truth(RED, n)) > HIDDEN]


@pytest.mark.parametrize(("effect", "head"), [("blur", "attention"), ("blur-mask", "siammask")])
def test_blur_tracks_both_ways_and_covers_a_hidden_target_on_every_frame(
    start, render, effect, head
):
    project = start(frame=30, head=head)
    frames, exported = render(project.with_target(replace(project.target(1), hidden=True)), effect)
    assert len(frames) == FRAMES and leaks(frames) == []
    assert all(detail(image, truth(BLUE, n)) > SHARP for n, image in enumerate(frames))
    assert exported.notes == []


@pytest.mark.parametrize("keyframe", [0, 59])
def test_blur_fills_in_from_a_redetection_and_lists_the_rest(start, script, render, keyframe):
    script.slow_to_find = 6
    frames, exported = render(start("hiding", keyframe), "blur")
    assert leaks(frames) == []
    assert wholly_blurred(frames) == list(range(20, 30))
    assert exported.notes[0].endswith("frames 20-29")


def test_blur_distrusts_the_unsure_frames_before_a_loss_and_long_doubt(start, script, render):
    script.scores = dict.fromkeys([18, 19, 35, *range(45, 55)], UNSURE)
    assert wholly_blurred(render(start("hiding"), "blur")[0]) == [*range(18, 30), *range(45, 55)]


def test_blur_distrusts_a_redetection_that_was_there_all_along(start, script, render):
    script.drifts_at = 22  # on to the blue square, while the red one is away
    project = start("hiding")
    frames, exported = render(project, "blur")
    assert leaks(frames) == [] and exported.notes[0].endswith("frames 20-59")
    frames, exported = render(exported.project.with_keyframe(1, 30, truth(RED, 30)), "blur")
    assert leaks(frames) == [] and exported.notes[0].endswith("frames 20-29")


@pytest.mark.parametrize(("returns_at", "unknown"), [(200, range(10, 40)), (12, range(0))])
def test_blur_distrusts_a_track_that_stayed_on_an_occluder(returns_at, unknown):
    """The score dips on frame 10. Tracking back from a re-detection may not join the track."""
    here, there = Box(10, 10, 20, 20), Box(returns_at, 10, 20, 20)
    target = Target(1, "walker").with_keyframe(0, here)
    track = target.track
    for frame in range(1, 40):
        result = Result(
            here if frame < 30 else there, 0.5 if frame == 10 else 0.8, False, frame == 35
        )
        track = track.written(frame, result, 0, 30 <= frame < 35)
    found = np.isinf(whereabouts(replace(target, track=track), 40)[1][:, 0])
    assert np.flatnonzero(found).tolist() == list(unknown)


def track_of(story):
    """A letter a frame: lost, or on the left or right object; a capital is a re-detection."""
    boxes = {"l": Box(10, 10, 20, 20), "r": Box(200, 10, 20, 20), "-": Box(0, 0, 20, 20)}
    target = Target(1, "walker").with_keyframe(0, boxes["l"])
    track = target.track
    for frame, letter in enumerate(story[1:], 1):
        filled = letter == "f"
        box = boxes["r" if filled else letter.lower()]
        result = Result(box, 0.1 if letter == "-" else 0.8, letter == "-", letter.isupper())
        track = track.written(frame, result, 0, filled)
    return replace(target, track=track)


@pytest.mark.parametrize(
    ("story", "unknown"),
    [
        ("lllll---fffffffffRrr---", range(5, 23)),
        ("lllll---fffRrrrrrrrrrrr", range(5, 8)),
        ("lllll---Rrrrrrrrrr-Llll", range(5, 23)),
        ("lllll---Rrrrrrrrrr-Rrrr", [5, 6, 7, 18]),
    ],
)
def test_blur_distrusts_a_redetection_that_is_brief_or_taken_back(story, unknown):
    reach = whereabouts(track_of(story), len(story))[1]
    assert np.flatnonzero(np.isinf(reach[:, 0])).tolist() == list(unknown)


def test_frames_marked_absent_stay_sharp(start, render):
    project = start("hiding")
    frames, _ = render(project.with_target(project.target(1).with_absent(20, 28)), "blur")
    assert wholly_blurred(frames) == [28, 29]


def test_frames_that_tracking_never_reached_are_blurred_whole(start, render, monkeypatch):
    monkeypatch.setattr("siamtrack.projects.exporting._finish_tracking", lambda *_: None)
    frames, _ = render(tracked(start(frame=10), stop=40), "blur")
    assert leaks(frames) == []
    assert wholly_blurred(frames) == [*range(10), *range(40, FRAMES)]


def test_blur_copes_with_regions_at_and_beyond_the_edge():
    image = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    blurred = blur_regions(
        image, [Box(-30, -30, 50, 50), Box(90, 0, 5, 5), np.zeros((40, 60), bool)]
    )
    assert blurred[:20, :20].std() < 10
    np.testing.assert_equal(blurred[20:], image[20:])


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
        clip = clip_of(source, [target], 0, None)
        follow = Follow(replace(clip, tracks=[trajectory_of(target, FRAMES)]))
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
