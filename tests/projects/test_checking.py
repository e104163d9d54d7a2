"""Doubt in projects: how it is stored, checked backward, listed, and kept out of training."""

import json
from dataclasses import replace

import numpy as np
import pytest

from siamtrack.errors import InputError
from siamtrack.geometry import Box
from siamtrack.projects import checking, overlaps
from siamtrack.projects.exporting import export_project
from siamtrack.projects.outputs import Output
from siamtrack.projects.overlaps import Overlaps
from siamtrack.projects.project_file import load_project, save_project
from siamtrack.projects.review import doubtful_frames, jumps, next_doubtful, refound_stretches
from siamtrack.projects.running import run_project
from siamtrack.projects.target import BACKWARD, FORWARD
from siamtrack.projects.track import State
from siamtrack.stretches import stretches
from siamtrack.tracking.result import Result
from tests.projects.scenes import BLUE, FRAMES, RED, ScriptedTracker, tracked, truth

RED_PATH = [list(truth(RED, frame)) for frame in range(FRAMES)]


def columns(project):
    return project.target(1).columns(0, FRAMES)


def doubted(project):
    return stretches(columns(project).doubtful)


def test_the_mode_doubt_and_alternatives_survive_saving(start, script, tmp_path):
    script.doubts = range(50, FRAMES)
    save_project(tracked(start(mode="careful")), tmp_path / "p.json")
    project = load_project(tmp_path / "p.json")
    target = project.target(1)
    assert target.mode == "careful" and doubted(project) == [script.doubts]
    assert target.track.alternatives() == {n: (truth(BLUE, n),) for n in script.doubts}
    assert target.result(55).doubtful and target.result(55).alternatives == (truth(BLUE, 55),)
    corrected = project.with_keyframe(1, 55, truth(RED, 55))
    assert doubted(corrected) == [range(50, 55)]
    assert list(corrected.target(1).track.alternatives()) == list(range(50, 55))

    document = json.loads((tmp_path / "p.json").read_text())
    block = document["targets"][0]["results"][0]
    block["alternatives"] = block["alternatives"][:-8]
    (tmp_path / "p.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="damaged"):
        load_project(tmp_path / "p.json")


@pytest.mark.parametrize(("keyframe", "way"), [(0, FORWARD), (FRAMES - 1, BACKWARD)])
def test_a_check_that_rejoins_clears_and_mends_the_stretch(start, script, keyframe, way):
    script.doubts, script.strays = (*range(10, 15), 16), range(30, 36)
    unchecked = tracked(start(frame=keyframe, mode="careful"), way, check=False)
    assert doubted(unchecked) == [range(10, 15), range(16, 17), script.strays]
    script.updates.clear()
    project = tracked(unchecked, way)
    assert len(script.updates) == 7 + 6 + 2 * (2 * checking.MARGIN - 1)
    assert doubted(project) == [] and project.target(1).track.alternatives() == {}
    assert columns(project).boxes.tolist() == RED_PATH
    assert project.target(1).pending == unchecked.target(1).pending


def test_a_check_leaves_doubt_where_it_is_unsure_itself(start, script, monkeypatch):
    script.doubts = range(10, 20)
    update = ScriptedTracker.update

    def unsure(self, image):
        result = update(self, image)
        return replace(result, doubtful=result.doubtful or self.frame == 12)

    monkeypatch.setattr(ScriptedTracker, "update", unsure)
    assert doubted(tracked(start(mode="careful"))) == [range(12, 13)]


def test_a_check_fills_in_before_a_late_redetection_and_is_made_once(start, script, tmp_path):
    script.slow_to_find = 5
    project = tracked(start("hiding", mode="careful"), check=False)
    assert stretches(columns(project).states == State.LOST) == [range(20, 35)]
    script.slow_to_find = 0
    project = tracked(project)
    assert stretches(columns(project).states == State.LOST) == [range(20, 30)]
    assert refound_stretches(project.target(1), FRAMES) == [range(30, FRAMES)]
    save_project(project, tmp_path / "p.json")
    assert list(run_project(load_project(tmp_path / "p.json"))) == []


def test_a_check_gives_up_on_a_long_loss(start, script, monkeypatch):
    monkeypatch.setattr(checking, "MOST_LOST", 4)
    project = tracked(start("hiding", mode="careful"), check=False)
    script.updates.clear()
    assert doubted(tracked(project)) == [] and script.updates[-1] == 26


def test_a_change_of_object_disputes_the_rest_even_if_that_is_tracked_later(start, script):
    script.drifts_at, script.doubts = 20, range(19, 23)
    project = tracked(start(mode="careful"), stop=40)
    assert doubted(project) == [range(19, 40)]
    assert truth(BLUE, 19) in project.target(1).result(19).alternatives
    project = tracked(project)
    assert doubted(project) == [range(19, FRAMES)]
    script.drifts_at, script.doubts = None, ()
    assert doubted(tracked(project.with_keyframe(1, 19, truth(RED, 19)))) == []


def test_a_check_that_lost_the_target_disputes_nothing(start, script):
    project = tracked(start("hiding", mode="careful"), check=False)
    target = project.target(1)
    track = target.track
    for frame in range(17, 20):
        track = track.written(frame, Result(truth(BLUE, frame), 0.9, False), 0)
    assert doubted(tracked(project.with_target(replace(target, track=track)))) == []


def test_a_check_is_a_fast_tracker_that_does_not_redetect(start, script, monkeypatch):
    project, made, make = (
        tracked(start("hiding", mode="careful"), check=False),
        [],
        script.from_settings,
    )
    monkeypatch.setattr(script, "from_settings", lambda given: made.append(given) or make(given))
    tracked(project)
    assert [(settings.mode, settings.redetect) for settings in made] == [("fast", "off")]


def test_doubt_is_reviewed_from_where_tracking_entered_it(start, script):
    script.doubts = (*range(10), *range(50, FRAMES))
    project = tracked(start(frame=30, mode="careful"), FORWARD, BACKWARD)
    assert doubtful_frames(project.target(1), FRAMES).tolist() == [9, 50]


def test_a_fast_target_is_not_checked(start, script):
    tracked(start("hiding"))
    assert script.starts == [0]


def test_targets_are_told_what_the_others_hold_beyond_doubt(start, script):
    script.doubts = range(50, FRAMES)
    project = tracked(start("hiding", mode="careful"))
    tracked(project.add_target().with_keyframe(2, 0, truth(BLUE, 0)), check=False)
    assert script.held[10] == {1: truth(RED, 10)}
    assert script.held[25] == script.held[55] == {}


def with_path(project, boxes):
    target = project.add_target().targets[-1].with_keyframe(0, Box(*boxes[0]))
    track = target.track
    for frame, box in enumerate(boxes):
        track = track.written(frame, Result(Box(*box), 0.9, False), 0)
    return project.with_target(replace(target, track=track))


def test_overlaps_are_of_targets_that_began_apart(start, monkeypatch):
    monkeypatch.setattr(overlaps, "CHUNK", 16)
    visitor = [truth(RED if 25 <= n < 40 else BLUE, n) for n in range(FRAMES)]
    part = [(x + 1, y + 1, 18, 18) for x, y, _, _ in RED_PATH]
    project = with_path(with_path(tracked(start()), visitor), part)
    shared = [range(25, 40)]
    assert Overlaps.of(project.targets, FRAMES).pairs == {(1, 2): shared, (2, 3): shared}
    assert next_doubtful(project, 0) == (25, 1)


def test_a_late_correction_is_a_jump_until_it_is_tracked_backward(start, script):
    script.drifts_at = 20
    project = tracked(tracked(start()).with_keyframe(1, 30, truth(RED, 30)))
    assert jumps(columns(project)).tolist() == [29]
    assert next_doubtful(project, 0) == (29, 1)
    assert jumps(columns(tracked(project, BACKWARD))).tolist() == []


def test_a_small_fast_target_joins_its_keyframe(start):
    project = with_path(start(), [(3 * n, 50, 2, 2) for n in range(FRAMES)])
    target = project.target(2).with_keyframe(30, Box(90, 50, 2, 2))
    assert jumps(target.columns(0, FRAMES)).tolist() == []


def test_training_gets_no_doubtful_frame(start, script, tmp_path, monkeypatch):
    script.doubts = range(50, FRAMES)
    project = tracked(start(mode="careful").add_target().with_keyframe(2, 0, truth(BLUE, 0)))
    for kind in ("yolo", "coco"):
        notes = export_project(project, [Output(tmp_path / kind, kind)]).notes
        kept = sorted(int(path.stem[-6:]) for path in (tmp_path / kind).rglob("*.jpg"))
        assert kept == list(range(50)) and "left out the 10 frame(s)" in notes[0]

    pytest.importorskip("torch")
    from siamtrack.training import sources

    monkeypatch.setattr(sources, "track_scenes", lambda *given: [given[4]])
    save_project(project, tmp_path / "p.json")
    boxes = [each for each in sources.read_scenes(tmp_path / "p.json") if np.isfinite(each).any()]
    assert [stretches(np.isnan(each[:, 0])) for each in boxes] == [[script.doubts], []]
