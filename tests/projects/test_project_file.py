import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from siamtrack.errors import InputError, OutputError
from siamtrack.media.sources import Frame
from siamtrack.projects.project_file import load_project, save_project
from siamtrack.projects.recording import Recording
from siamtrack.projects.running import run_project
from siamtrack.projects.target import new_target
from siamtrack.projects.track import BLOCK_FRAMES, Track
from siamtrack.projects.video import VideoChangedError, VideoMissingError
from siamtrack.tracking.result import Result
from tests.projects.scenes import BLUE, FPS, FRAMES, RED, SIZE, picture, tracked, truth, write_clip


@pytest.fixture
def saved(start, tmp_path):
    save_project(tracked(start()), tmp_path / "p.json")
    return tmp_path / "p.json"


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def test_everything_comes_back(start, tmp_path):
    project = tracked(start("hiding", head="siammask", label="voiture é", update="off"))
    project = project.with_keyframe(1, 50, (1.23456, 2, 30, 40))
    target = replace(project.target(1), hidden=True).with_absent(22, 25)
    save_project(replace(project.with_target(target), both_ways=True), tmp_path / "p.json")
    loaded = load_project(tmp_path / "p.json")
    assert (loaded.video, loaded.both_ways) == (project.video, True)
    again = loaded.target(1)
    assert vars(again) | {"track": None} == vars(target) | {"track": None}
    np.testing.assert_equal(again.columns(0, FRAMES), target.columns(0, FRAMES))
    np.testing.assert_equal(again.result(40).mask, target.result(40).mask)
    np.testing.assert_equal(again.result(40).rotated_box, target.result(40).rotated_box)


def test_a_folder_moves_whole_and_a_moved_video_is_relinked(saved, tmp_path):
    moved = tmp_path / "moved"
    moved.mkdir()
    shutil.move(tmp_path / "plain.mp4", moved)
    assert load_project(shutil.copy(saved, moved)).video.path == moved / "plain.mp4"
    with pytest.raises(VideoMissingError):
        load_project(saved)
    project = load_project(saved, check=False).relinked(moved / "plain.mp4")
    assert project.target(1).result(59).box == truth(RED, 59)


def test_a_replaced_video_is_noticed(saved, tmp_path):
    other = write_clip(tmp_path / "plain.mp4", hidden=[33])
    with pytest.raises(VideoChangedError):
        load_project(saved)
    project = load_project(saved, check=False)
    with pytest.raises(VideoChangedError):
        project.relinked(other)
    afresh = project.relinked(other, retrack=True).target(1)
    assert list(afresh.keyframes) == [0] and afresh.result(1) is None


def test_a_failed_save_keeps_the_old_file(saved, tmp_path, monkeypatch):
    def fill_disk(document, file, **_):
        file.write("{")
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(json, "dump", fill_disk)
    with pytest.raises(OutputError, match="No space left"):
        save_project(load_project(saved), saved)
    assert saved.read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["p.json", "plain.mp4"]


def test_a_keyframe_changed_in_an_editor_is_tracked_again(saved):
    edit(saved, lambda d: d["targets"][0]["keyframes"][0].update(box=list(truth(BLUE, 0))))
    assert tracked(load_project(saved)).target(1).result(40).box == truth(BLUE, 40)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=4), "newer siamtrack"),
        (lambda d: d.pop("format"), "not a siamtrack project"),
        (lambda d: d["video"].pop("frames"), "'frames' is missing"),
        (lambda d: d["video"].update(frames=10**12), "out of range"),
        (lambda d: d["targets"].append(d["targets"][0]), "id of its own"),
        (lambda d: d["targets"][0].update(head="nano"), "unknown head"),
        (lambda d: d["targets"][0].update(absnet=[[1, 3]]), "'absnet' is none of"),
        (lambda d: d["targets"][0].update(hidden="no"), "'hidden' cannot be"),
        (lambda d: d["targets"][0].update(absent=[[1.5, 3]]), "cannot open"),
        (lambda d: d["targets"][0]["keyframes"][0].update(frame=60), "past the video"),
        (lambda d: d["targets"][0]["results"][0].update(columns="AAAA"), "cannot open"),
    ],
)
def test_a_damaged_project_is_explained(saved, change, message):
    edit(saved, change)
    with pytest.raises(InputError, match=message):
        load_project(saved)


def test_a_damaged_mask_is_explained_when_it_is_needed(saved):
    edit(saved, lambda d: d["targets"][0]["results"][0].update(masks=["AAAA 3 190 0 20 20"]))
    with pytest.raises(InputError, match="mask in the project is damaged"):
        load_project(saved).target(1).result(3)


def test_a_write_shares_every_other_block():
    track, result = Track(), Result(truth(RED, 0), 0.5, False)
    for frame in (0, BLOCK_FRAMES, 5 * BLOCK_FRAMES):
        track = track.written(frame, result, 0)
    later = track.written(1, result, 0)
    assert track.result(1) is None and later.result(1) == result
    assert later.blocks[1] is track.blocks[1]
    assert np.flatnonzero(later.columns(1, 3000).visible).tolist() == [0, 511, 2559]
    assert sorted(later.without(np.array([BLOCK_FRAMES, 1])).blocks) == [0, 5]


def test_a_recording_is_a_project_numbered_as_its_video(tmp_path, script):
    target = new_target([])
    recording = Recording(tmp_path / "camera.mp4", SIZE, FPS)
    for n in range(10):
        results = {target: Result(truth(RED, n), 0.8, False)} if n >= 3 else {}
        recording.write(Frame(100 + n, 7 + n / FPS, picture(n)), results, [1] * (n == 6))
    recording.finish()
    project = load_project(tmp_path / "camera.json")
    assert project.video.length == 10
    assert list(project.target(1).keyframes) == [3, 6]
    assert project.target(1).result(9).box == truth(RED, 9)
    assert list(run_project(project)) == []


@pytest.mark.parametrize("killed_at", [30, 47, 51])
def test_a_killed_recording_opens_with_its_tracks(tmp_path, script, killed_at):
    recording, target = Recording(tmp_path / "camera.mp4", SIZE, FPS), new_target([])
    for n in range(killed_at):
        results = {target: Result(truth(RED, n), 0.9, False)}
        recording.write(Frame(n, n / FPS, picture(n)), results, [1] if n == 50 else [])
    (tmp_path / "left").mkdir()
    for name in ("camera.mp4", "camera.json"):
        shutil.copy(tmp_path / name, tmp_path / "left")
    recording.finish()
    project = load_project(tmp_path / "left/camera.json")
    length = project.video.length
    assert killed_at - FPS <= length < killed_at and list(project.target(1).keyframes) == [0]
    assert project.target(1).columns(0, length).visible.sum() >= killed_at - FPS
    assert tracked(project).target(1).result(length - 1).box == truth(RED, length - 1)
