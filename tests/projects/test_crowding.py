"""A doubt that another target caused ends when that target is corrected or deleted."""

from dataclasses import replace

import numpy as np
import pytest

from siamtrack.projects.project_file import load_project, save_project
from siamtrack.projects.running import run_project
from siamtrack.projects.target import BACKWARD, FORWARD
from tests.projects.scenes import BLUE, FRAMES, RED, tracked, truth


def doubted(project):
    return np.flatnonzero(project.target(1).columns(0, FRAMES).doubtful).tolist()


@pytest.fixture
def crowded(start, script, monkeypatch, tmp_path):
    """From frame 40 on, blue is on the red square. Trackers doubt a box that another has."""

    def update(trackers, image, held):
        results = script.update_together(trackers, image, held)
        boxes = [*held.values(), *(result.box for result in results)]
        return [replace(result, doubtful=boxes.count(result.box) > 1) for result in results]

    monkeypatch.setattr("siamtrack.projects.legs.update_together", update)
    project = start().add_target("blue").with_keyframe(2, 0, truth(BLUE, 0))
    project = tracked(project.with_keyframe(2, 40, truth(RED, 40)), FORWARD)
    assert doubted(project) == list(range(40, FRAMES))
    save_project(project, tmp_path / "p.json")
    return load_project(tmp_path / "p.json")


def test_it_stays_while_the_other_is_there(crowded):
    assert list(run_project(crowded)) == []


def test_it_ends_when_the_other_is_deleted(crowded):
    project = tracked(crowded.without_target(2))
    assert doubted(project) == [] and project.target(1).columns(0, FRAMES).visible.all()


def test_it_ends_where_the_other_is_corrected(crowded):
    corrected = crowded.with_keyframe(2, 40, truth(BLUE, 40))
    assert doubted(tracked(corrected, FORWARD, BACKWARD, only=[2])) == []


def test_a_doubt_with_another_cause_stays(start, script):
    script.doubts = range(50, FRAMES)
    project = tracked(start(mode="careful").add_target("b").with_keyframe(2, 0, truth(BLUE, 0)))
    assert list(run_project(project.without_target(2))) == []
