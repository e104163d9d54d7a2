"""Imported labels are kept, and tracking fills the gaps between them."""

import json
from itertools import islice

import numpy as np
import pytest

from siamtrack.formats.masks import encode_mask
from siamtrack.projects.importing import import_annotations
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import load_project, save_project
from siamtrack.projects.running import run_project
from siamtrack.projects.track import State
from tests.projects.scenes import BLUE, FRAMES, RED, SIZE, tracked, truth

TRUTH = np.array([truth(RED, frame) for frame in range(FRAMES)], float)


@pytest.fixture
def bring(clips, script, tmp_path):
    """Imports rows of frame, name, box and any other fields, as JSON Lines."""

    def call(rows, project=None, clip="plain"):
        lines = (
            {"frame": frame, "target": name, **dict(zip("xywh", box, strict=True)), **dict(*more)}
            for frame, name, box, *more in rows
        )
        (tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, lines)))
        project = project or Project.create(clips / f"{clip}.mp4")
        return import_annotations(project, tmp_path / "labels.jsonl")

    return call


def red(frames):
    return [(frame, "red", truth(RED, frame)) for frame in frames]


def boxes(project, target=1):
    return project.target(target).columns(0, FRAMES).boxes


def test_the_track_between_labels_meets_both_without_a_jump(bring, script, tmp_path):
    label = (74.5, 13, 22, 26)  # the tracker arrives at 70, 16, 20, 20
    save_project(bring([*red([0]), (30, "red", label)]).project, tmp_path / "p.json")
    project = tracked(load_project(tmp_path / "p.json"))
    line = np.linspace(truth(RED, 0), label, 31)
    assert np.abs(boxes(project)[:31] - line).max() < 0.25 and tuple(boxes(project)[30]) == label
    assert script.updates == list(range(1, FRAMES)), "nothing had to be tracked backward"
    assert list(run_project(project)) == []


def test_an_error_is_spread_over_the_last_frames_of_a_long_gap(bring):
    project = tracked(bring([*red([0]), (50, "red", (116, 16, 20, 20))]).project)
    shifts = (boxes(project) - TRUTH)[:51, 0]
    assert np.allclose(shifts, [0] * 20 + list(np.linspace(0, 6, 31)))


def test_an_interrupted_run_gives_the_same_track(bring):
    project = bring([*red([0]), (30, "red", (74, 13, 22, 26))]).project
    for frames in (12, 30, 31):
        *_, step = islice(run_project(project), frames)
        assert np.array_equal(boxes(tracked(step.project)), boxes(tracked(project)))


def test_a_track_that_misses_the_next_label_is_mended_from_there(bring, script):
    script.drifts_at = 22
    project = tracked(bring(red([0, 30, 59])).project)
    assert np.array_equal(boxes(project), TRUTH) and list(run_project(project)) == []


def test_frames_missed_after_a_loss_are_filled_from_the_next_label(bring, script):
    script.slow_to_find = 5
    project = tracked(bring(red([0, 45]), clip="hiding").project)
    assert np.flatnonzero(np.isnan(boxes(project)[:, 0])).tolist() == list(range(20, 30))


def test_drawn_keyframes_move_no_tracked_box(start):
    project = tracked(start().with_keyframe(1, 30, (74, 13, 22, 26)))
    assert np.array_equal(boxes(project)[:30], TRUTH[:30])


def test_frames_before_the_first_label_are_tracked_only_from_a_known_entry(bring):
    project = bring(red([30, 45])).project
    assert np.isnan(boxes(tracked(project))[:30]).all()
    entering = tracked(project.with_target(project.target(1).with_absent(0, 10)))
    assert np.array_equal(boxes(entering)[10:], TRUTH[10:])


def test_a_detectors_boxes_are_kept_and_its_misses_filled(bring, script):
    random = np.random.default_rng(0)
    noisy = (TRUTH + random.normal(0, 0.5, TRUTH.shape)).round(2)
    seen = [0, *np.flatnonzero(random.random(FRAMES - 2) > 0.2) + 1, FRAMES - 1]
    rows = [(int(n), "red", noisy[n].tolist(), {"score": 0.8}) for n in seen]
    project = tracked(bring(rows).project)
    assert np.array_equal(boxes(project)[seen], noisy[seen])
    assert np.abs(boxes(project) - TRUTH).max() < 2 and len(script.updates) < FRAMES / 2


def test_masks_are_kept_and_each_guides_the_frames_nearest_to_it(bring, script):
    masks = {frame: np.zeros(SIZE[::-1], bool) for frame in (0, 40)}
    for frame, mask in masks.items():
        x, y, w, h = truth(RED, frame)
        mask[y : y + h, x : x + w] = np.eye(w)
    rows = [(n, "red", truth(RED, n), {"mask": encode_mask(mask)}) for n, mask in masks.items()]
    target = tracked(bring(rows).project).target(1)
    for frame, mask in masks.items():
        assert np.array_equal(target.result(frame).mask, mask)
        assert np.array_equal(script.masks[frame], mask)
    assert set(target.columns(21, 40).origins) == {40} and target.result(30).mask.any()


def test_a_doubtful_box_stays_doubtful(bring):
    rows = [(*row, {"doubtful": row[0] in (7, 8)}) for row in red(range(FRAMES))]
    project = tracked(bring(rows).project)
    assert np.flatnonzero(project.target(1).columns(0, FRAMES).doubtful).tolist() == [7, 8]
    assert np.array_equal(boxes(project), TRUTH)


def test_a_projects_own_targets_are_left_alone(bring, start):
    project = tracked(start())
    added, notes = bring([(0, "RED", truth(BLUE, 0))], project)
    assert added.targets[0] is project.target(1) and added.target(2).name == "RED (2)"
    assert notes == ["imported under a new name, as another target has that one: RED as RED (2)"]
    again, notes = bring([(0, "RED", truth(BLUE, 0))], added)
    assert again.targets == added.targets and "not imported again" in notes[0]


def test_many_keyframes_are_packed_and_come_back(bring, tmp_path, monkeypatch):
    monkeypatch.setattr("siamtrack.projects.project_file.MOST_LISTED", 5)
    project = bring([(n, "red", (10.123456 + n, 16, 20, 20)) for n in range(0, 50, 2)]).project
    save_project(project, tmp_path / "p.json")
    assert json.loads((tmp_path / "p.json").read_text())["targets"][0]["keyframes"] == []
    before, after = project.target(1), load_project(tmp_path / "p.json").target(1)
    assert (after.keyframes, after.pending) == (before.keyframes, before.pending)
    assert after.columns(0, 1).states[0] == State.KEYFRAME
