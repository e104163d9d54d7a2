from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from siamtrack.errors import InputError
from siamtrack.projects.review import doubtful_frames, next_doubtful, refound_stretches
from siamtrack.projects.running import run_project
from siamtrack.projects.target import BACKWARD, FORWARD
from siamtrack.projects.track import State
from tests.projects.scenes import BLUE, FRAMES, RED, UNSURE, tracked, truth


def frames_on(project, colour, target=1):
    boxes = project.target(target).columns(0, FRAMES).boxes
    return [n for n in range(FRAMES) if tuple(boxes[n]) == truth(colour, n)]


def test_forward_alone_leaves_earlier_frames_and_both_ways_fills_them(start):
    project = tracked(start(frame=25))
    assert frames_on(project, RED) == list(range(25, FRAMES))
    assert project.target(1).result(24) is None
    assert frames_on(tracked(replace(project, both_ways=True)), RED) == list(range(FRAMES))


def test_a_finished_project_has_nothing_left_to_do(start):
    project = tracked(start(frame=25), FORWARD, BACKWARD)
    assert list(run_project(project, directions=(FORWARD, BACKWARD))) == []


def test_a_correction_retracks_only_its_stretch_and_mends_the_drift_before_it(start, script):
    script.drifts_at = 22
    project = tracked(start().with_keyframe(1, 45, truth(RED, 45)), FORWARD)
    project = replace(project, targets=(replace(project.target(1), pending=frozenset()),))
    assert frames_on(project, BLUE) == list(range(22, 45))
    script.updates.clear()
    corrected = tracked(project.with_keyframe(1, 30, truth(RED, 30)), FORWARD, BACKWARD)
    assert frames_on(corrected, RED) == list(range(FRAMES))
    assert sorted(script.updates) == [*range(17, 30), *range(31, 45)]
    assert frames_on(project, BLUE) == list(range(22, 45)), "the snapshot for undo is untouched"


def test_tracking_never_alters_a_keyframe(start):
    drawn = (64.68, 11.68, 32.64, 32.64)
    project = tracked(start().with_keyframe(1, 30, drawn), FORWARD, BACKWARD)
    assert project.target(1).result(30).box == drawn
    assert project.target(1).columns(30, 31).states[0] == State.KEYFRAME


def test_a_backward_leg_that_loses_the_target_keeps_what_was_tracked(start, script):
    project = tracked(start("hiding"))
    script.slow_to_find = 100
    corrected = tracked(project.with_keyframe(1, 32, truth(RED, 32)), FORWARD, BACKWARD)
    assert frames_on(corrected, RED) == [*range(20), *range(30, FRAMES)]


def test_removing_a_keyframe_drops_what_came_from_it(start):
    project = tracked(start().with_keyframe(1, 30, truth(BLUE, 30)))
    assert frames_on(project, BLUE) == list(range(30, FRAMES))
    project = project.with_target(project.target(1).without_keyframe(30))
    assert frames_on(project, BLUE) == []
    assert frames_on(tracked(project), RED) == list(range(FRAMES))


@pytest.mark.parametrize("replay", [0, 250])
def test_a_cancelled_run_is_carried_on_by_the_next(start, script, monkeypatch, replay):
    monkeypatch.setattr("siamtrack.projects.legs.REPLAY_FRAMES", replay)
    monkeypatch.setattr("siamtrack.projects.legs.RESTART_FRAMES", 5)
    steps = run_project(start())
    *_, last = islice(steps, 40)
    steps.close()
    assert (last.done, last.total) == (40, FRAMES)
    assert frames_on(last.project, RED) == list(range(40))
    assert frames_on(tracked(last.project), RED) == list(range(FRAMES))
    assert script.starts == [0, 0 if replay else 35]


def test_a_run_stops_where_it_is_told_and_takes_only_the_chosen_targets(start):
    project = start().add_target("blue").with_keyframe(2, 10, truth(BLUE, 10))
    project = tracked(project, stop=20, only=[2])
    assert frames_on(project, RED) == [0]
    assert frames_on(project, BLUE, 2) == list(range(10, 20))
    assert list(run_project(project, stop=20, only=[2])) == []


def test_targets_share_one_pass_and_keep_their_own_settings(start):
    project = start().add_target("blue", head="siammask", update="off")
    steps = list(run_project(project.with_keyframe(2, 10, truth(BLUE, 10))))
    assert [step.frame.index for step in steps] == list(range(FRAMES))
    assert steps[10].trackers[2].settings.update == "off"
    red, blue = (target.result(50) for target in steps[-1].project.targets)
    assert red.mask is None
    assert blue.mask.sum() == 400 and blue.mask[80, 105] and blue.rotated_box.shape == (4, 2)


def test_absent_frames_are_skipped_and_tracked_once_unmarked(start, script):
    project = start()
    project = tracked(project.with_target(project.target(1).with_absent(10, 20)))
    assert not set(script.updates) & set(range(10, 20))
    assert project.target(1).result(15) is None and project.target(1).is_absent(15)
    assert refound_stretches(project.target(1), FRAMES) == [range(20, FRAMES)]
    project = tracked(project.with_target(project.target(1).without_absent(0, FRAMES)))
    assert frames_on(project, RED) == list(range(FRAMES))


def test_a_box_drawn_in_an_absent_stretch_ends_it(start):
    target = start().target(1).with_absent(10, 30).with_absent(25, 40)
    assert target.with_keyframe(20, truth(RED, 20)).absent == (range(10, 20),)


def test_refound_stretches_and_doubtful_frames_are_flagged(start, script):
    script.scores = {50: UNSURE, 51: UNSURE}
    project = tracked(start("hiding"))
    assert refound_stretches(project.target(1), FRAMES) == [range(30, FRAMES)]
    assert doubtful_frames(project.target(1), FRAMES).tolist() == [20, 30, 50]
    assert next_doubtful(project, 20) == (30, 1)
    assert next_doubtful(project, 30, BACKWARD) == (20, 1)
    assert next_doubtful(project, 50) is None
    confirmed = tracked(project.with_keyframe(1, 30, truth(RED, 30)))
    assert refound_stretches(confirmed.target(1), FRAMES) == []


def test_edits_made_during_a_run_survive_its_results(start):
    project = start()
    renamed = project.with_target(replace(project.target(1), name="ball", hidden=True))
    merged = renamed.with_results_of(tracked(project))
    assert merged.target(1).name == "ball" and len(frames_on(merged, RED)) == FRAMES
    redrawn = project.with_keyframe(1, 0, truth(BLUE, 0))
    assert redrawn.with_results_of(tracked(project)).target(1).result(1) is None


def test_random_edits_always_end_fully_tracked_with_their_keyframes_whole(start):
    random = np.random.default_rng(3)
    project = start(frame=30)
    for _ in range(25):
        frame, target = int(random.integers(FRAMES)), project.target(1)
        edits = [
            target.with_keyframe(frame, truth(RED, frame)),
            target.without_keyframe(
                random.choice([k for k in target.keyframes if k != 30] or [-1])
            ),
            target.with_absent(frame, frame + 6),
            target.without_absent(frame, frame + 30),
        ]
        project = tracked(project.with_target(edits[random.integers(4)]), FORWARD, BACKWARD)
        present = [n for n in range(FRAMES) if not project.target(1).is_absent(n)]
        assert frames_on(project, RED) == present
        assert not project.target(1).pending


def test_bad_edits_are_refused(start):
    project = start()
    with pytest.raises(InputError, match="no frame 60"):
        project.with_keyframe(1, FRAMES, truth(RED, 0))
    with pytest.raises(InputError, match="zero size"):
        project.with_keyframe(1, 0, (5, 5, 0, 0))
    with pytest.raises(InputError, match="already a target named 'red'"):
        project.add_target("red")
    with pytest.raises(InputError, match="one line"):
        project.add_target("a\nb")
