"""Projects that siamtrack 0.1.0 wrote, on sources that it read differently."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from siamtrack.errors import InputError
from siamtrack.geometry import Box, overlap
from siamtrack.projects.migration import migrated
from siamtrack.projects.project_file import load_project, save_project
from siamtrack.projects.running import run_project
from siamtrack.projects.track import State
from siamtrack.projects.video import fingerprint
from siamtrack.tracking.result import Result
from tests.projects.reread import WRITERS
from tests.projects.scenes import BLUE, RED, truth

RELEASED = Path(__file__).with_name("released")


def released(folder, name):
    """The project's path, and the project as it is stored."""
    path = (folder / name).with_suffix(".json")
    document = json.loads((RELEASED / path.name).read_text())
    path.write_text(json.dumps(document))
    stored = load_project(path, check=False)
    WRITERS[name](folder / name)
    document["video"]["fingerprint"] = fingerprint(folder / name)  # encoders' bytes vary
    path.write_text(json.dumps(document))
    return path, stored


def boxes(project, target=1):
    return project.target(target).columns(0, project.video.length).boxes


def test_boxes_and_masks_move_into_the_aperture(tmp_path, caplog):
    path, stored = released(tmp_path, "aperture.mov")
    project = load_project(path)
    assert project.video.size == (160, 100) and "moved to match" in caplog.text
    for target, colour in ((1, RED), (2, BLUE)):
        for frame in range(12):
            old, new = (p.target(target).result(frame) for p in (stored, project))
            assert np.allclose(np.add(new.box, (20, 8, 0, 0)), old.box)
            assert overlap(np.add(new.box, (20, 8, 0, 0)), truth(colour, frame)) > 0.6
            assert new.mask.any() and np.array_equal(new.mask, old.mask[8:108, 20:180])
            assert np.allclose(new.rotated_box, old.rotated_box - (20, 8))
    assert project.target(3).keyframes == {0: (0, 52, 12, 12)}
    assert not project.target(3).track.blocks
    assert "edge: the keyframe on frame 0 lay in a border" in caplog.text


def test_a_turned_aperture_has_its_own_corner(tmp_path):
    project = load_project(released(tmp_path, "turned.mov")[0])
    x, y, w, _ = map(int, project.target(1).keyframes[0])
    with project.video.open() as source:
        rows, columns = np.nonzero(source.frame(0).image[..., RED] > 200)
    red = columns < 40
    assert (columns[red].min(), columns[red].max() + 1) == (x, x + w)
    assert rows[red & (rows > 100)].min() == y


def test_two_fields_become_one_frame(tmp_path):
    path, stored = released(tmp_path, "fields.mts")
    project = load_project(path)
    assert (stored.video.length, project.video.length, project.video.fps) == (24, 12, 25)
    assert project.target(1).keyframes == {3: (4, 8, 8, 8)}
    assert project.target(1).absent == (range(6, 9),)
    assert project.target(1).track.origins() == {3}


def test_channels_become_one_frame_that_is_absent_only_if_all_were(tmp_path, caplog):
    project = load_project(released(tmp_path, "channels.tif")[0])
    assert project.target(1).keyframes == {2: (14, 16, 20, 20)}
    assert "the other is 15,16,20,20" in caplog.text
    assert project.target(1).absent == (range(8, 10),)
    assert (overlap(boxes(project)[:8], [truth(RED, n) for n in range(8)]) > 0.7).all()


@pytest.mark.parametrize(
    ("name", "frame", "absent"), [("streams.mkv", 4, range(8, 11)), ("split", 3, range(6, 10))]
)
def test_results_from_other_pictures_are_tracked_again(tmp_path, caplog, name, frame, absent):
    project = load_project(released(tmp_path, name)[0])
    assert "must be tracked again" in caplog.text
    assert project.target(1).keyframes == {frame: truth(RED, frame)}
    assert project.target(1).absent == (absent,)
    assert not project.target(1).track.blocks
    *_, last = run_project(project)
    assert overlap(boxes(last.project)[5], truth(RED, 5)) > 0.6


def test_tracking_goes_on_from_where_damage_stopped_it(tmp_path):
    path, stored = released(tmp_path, "damaged.mov")
    assert stored.target(1).columns(6, 12).states.max() == State.UNTRACKED
    project = load_project(path)
    assert np.array_equal(boxes(project), boxes(stored), equal_nan=True)
    *_, last = run_project(project)
    assert overlap(boxes(last.project)[11], truth(RED, 11)) > 0.6


@pytest.mark.parametrize("name", WRITERS)
def test_a_project_is_migrated_once_even_if_its_video_was_away(tmp_path, caplog, name):
    path, _ = released(tmp_path, name)
    expected = load_project(path)
    moved = (tmp_path / name).rename(tmp_path / f"moved-{name}")
    save_project(load_project(path, check=False), path)
    save_project(load_project(path, check=False).relinked(moved), path)
    caplog.clear()
    project = load_project(path)
    assert "now read as" not in caplog.text
    assert project.target(1).keyframes == expected.target(1).keyframes
    assert np.array_equal(boxes(project), boxes(expected), equal_nan=True)


def test_a_project_that_could_not_be_migrated_is_not_used(tmp_path):
    path, _ = released(tmp_path, "aperture.mov")
    away = (tmp_path / "aperture.mov").rename(tmp_path / "away")
    project = load_project(path, check=False)
    away.rename(tmp_path / "aperture.mov")
    with pytest.raises(InputError, match="open that again"):
        project.video.open()


def with_results(folder, name, origin, results):
    """The released project, migrated after these results are written into its first target."""
    _, stored = released(folder, name)
    track = stored.target(1).track
    for frame, (box, score) in results.items():
        track = track.written(frame, Result(Box(*box), score, False), origin)
    return migrated(stored.with_target(replace(stored.target(1), track=track))).target(1)


def test_the_keyframes_channel_wins_over_a_surer_one(tmp_path):
    results = {0: ((10, 16, 20, 20), 0.6), 1: ((90, 90, 20, 20), 0.9)}
    assert with_results(tmp_path, "channels.tif", 4, results).result(0).box == (10, 16, 20, 20)


def test_a_target_in_the_hidden_border_is_lost(tmp_path):
    assert with_results(tmp_path, "aperture.mov", 0, {5: ((2, 30, 10, 10), 0.9)}).result(5).lost


def test_an_absence_may_be_typed_with_a_point(tmp_path):
    path, _ = released(tmp_path, "damaged.mov")
    path.write_text(path.read_text().replace('"absent": []', '"absent": [[2.0, 3.0]]'))
    assert load_project(path).target(1).absent == (range(2, 4),)
