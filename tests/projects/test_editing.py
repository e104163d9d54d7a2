"""Swap, split, merge and interpolate, on projects with random histories."""

import numpy as np
import pytest

from siamtrack.errors import InputError
from siamtrack.projects.editing import interpolate, merge, split, swap, uninterpolate
from siamtrack.projects.project_file import load_project, save_project
from siamtrack.projects.running import run_project
from siamtrack.projects.target import BACKWARD, FORWARD
from siamtrack.projects.track import State
from tests.projects.scenes import BLUE, FRAMES, RED, SIZE, tracked, truth

SEEDS = range(6)


def random_project(start, script, seed):
    """Two tracked targets with keyframes, masks, losses, doubts, absences and straight lines."""
    random = np.random.default_rng(seed)
    script.doubts = range(40, 45)
    options = {"head": "siammask", "mode": "careful"}
    project = start("hiding", 10, **options).add_target("blue", **options)
    for number, colour in ((1, RED), (2, BLUE)):
        for frame in (50, *random.choice([*range(20), *range(30, FRAMES)], 3).tolist()):
            project = project.with_keyframe(number, frame, truth(colour, frame))
        x, y, w, h = truth(colour, frame)
        mask = np.zeros(SIZE[::-1], bool)
        mask[y : y + h, x : x + w] = random.random((h, w)) > 0.2
        project = project.with_mask(number, frame, mask)
        first = int(random.integers(FRAMES))
        project = project.with_target(project.target(number).with_absent(first, first + 7))
        if random.random() < 0.6:
            keys = list(project.target(number).keyframes)
            first = keys[random.integers(len(keys) - 1)]
            project = interpolate(project, number, first, first + 2)
    return tracked(project, FORWARD, BACKWARD, check=False), random


def shown(target):
    """What an export gives for each frame."""
    results = (target.result(frame) for frame in range(FRAMES))
    return [
        None if r is None or r.lost else (r.box, r.mask is not None and r.mask.tobytes())
        for r in results
    ]


def reopened(project, folder):
    save_project(project, folder / "p.json")
    return load_project(folder / "p.json")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_swap_exchanges_all_from_its_frame_on_and_a_second_undoes_it(
    start, script, tmp_path, seed
):
    project, random = random_project(start, script, seed)
    red, blue = map(shown, project.targets)
    for frame in (0, FRAMES - 1, *random.integers(FRAMES, size=4).tolist()):
        swapped = reopened(swap(project, 1, 2, frame), tmp_path)
        expected = [red[:frame] + blue[frame:], blue[:frame] + red[frame:]]
        assert list(map(shown, swapped.targets)) == expected
        assert [target.name for target in swapped.targets] == ["red", "blue"]
        assert list(map(shown, swap(swapped, 2, 1, frame).targets)) == [red, blue]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_split_leaves_nothing_to_track_and_a_merge_undoes_it(start, script, tmp_path, seed):
    project, random = random_project(start, script, seed)
    red = shown(project.target(1))
    for frame in random.integers(11, 51, size=4).tolist():
        parts = reopened(split(project, 1, frame, "later"), tmp_path)
        assert shown(parts.target(1)) == red[:frame] + [None] * (FRAMES - frame)
        assert shown(parts.target(3)) == [None] * frame + red[frame:]
        assert (parts.target(3).name, parts.target(3).head) == ("later", "siammask")
        after = tracked(parts, FORWARD, BACKWARD, check=False)
        for number in (1, 3):
            boxes = (p.target(number).columns(0, FRAMES).boxes for p in (parts, after))
            np.testing.assert_array_equal(*boxes)
        for pair in ((1, 3), (3, 1)):
            whole = reopened(merge(parts, *pair), tmp_path)
            assert shown(whole.target(pair[0])) == red and len(whole.targets) == 2


def test_a_cut_through_doubtful_frames_leaves_them_doubtful(start, script):
    script.doubts = range(40, 45)
    project = tracked(start(mode="careful"), check=False)
    before, after = split(project, 1, 42).targets
    doubts = [np.flatnonzero(t.columns(0, FRAMES).doubtful).tolist() for t in (before, after)]
    assert doubts == [[40, 41], [42, 43, 44]] and list(after.keyframes) == [45]


def test_a_swap_mends_two_tracks_that_crossed(start, script):
    script.drifts_at = 30
    project = tracked(start().add_target("blue").with_keyframe(2, 0, truth(BLUE, 0)))
    mended = swap(project, 1, 2, 30)
    for target, colour in zip(mended.targets, (RED, BLUE), strict=True):
        assert [box for box, _ in shown(target)] == [truth(colour, n) for n in range(FRAMES)]
    assert list(run_project(mended)) == []


def test_interpolated_boxes_follow_their_keyframes_and_are_not_tracked(start, script, tmp_path):
    project = interpolate(start().with_keyframe(1, 20, (50, 36, 30, 20)), 1, 5, 6)
    assert project.target(1).result(10).box == (30, 26, 25, 20)
    project = reopened(tracked(project.with_keyframe(1, 20, truth(RED, 20))), tmp_path)
    assert project.target(1).result(10).box == truth(RED, 10)
    assert set(project.target(1).columns(1, 20).states) == {State.INTERPOLATED}
    assert min(script.updates) == 21
    project = tracked(uninterpolate(project, 1, 10, 11))
    assert set(project.target(1).columns(1, 20).states) == {State.TRACKED}


def test_removing_an_end_of_a_line_removes_the_line(start):
    target = interpolate(start().with_keyframe(1, 20, truth(RED, 20)), 1, 0, 21).target(1)
    assert target.without_keyframe(20).result(10) is None


def test_edits_that_would_lose_work_are_refused(start):
    project = tracked(start(frame=10).add_target("blue").with_keyframe(2, 30, truth(BLUE, 30)))
    refusals = {
        "red and blue differ on frames 30-59": lambda: merge(project, 1, 2),
        "two different targets": lambda: swap(project, 1, 1, 5),
        "no frame 60": lambda: swap(project, 1, 2, FRAMES),
        "no box before frame 10": lambda: split(project, 1, 10),
        "already a target named 'blue'": lambda: split(project, 1, 20, "blue"),
        "a keyframe on each side": lambda: interpolate(project, 1, 20, 30),
    }
    for message, edit in refusals.items():
        with pytest.raises(InputError, match=message):
            edit()


def test_a_merge_of_two_tracks_of_one_object_keeps_the_keyframes_of_both(start):
    project = start().add_target("again").with_keyframe(2, 30, (71, 16, 20, 20))
    (target,) = merge(tracked(project), 1, 2).targets
    assert dict(target.keyframes) == {0: truth(RED, 0), 30: (71, 16, 20, 20)}
    assert target.name == "red" and target.columns(0, FRAMES).visible.all()


def test_a_run_that_began_before_an_edit_does_not_undo_it(start):
    project = start().add_target("blue").with_keyframe(2, 0, truth(BLUE, 0))
    project = tracked(project, stop=40)
    edited = swap(project, 1, 2, 30)
    merged = edited.with_results_of(tracked(project))
    assert list(map(shown, merged.targets)) == list(map(shown, edited.targets))
