"""Where the camera's motion is not known, no speed is given."""

import cv2
import numpy as np
import pytest

from siamtrack.measuring.camera import PathCache
from siamtrack.measuring.kinematics import Kinematics
from siamtrack.media.writer import VideoWriter
from siamtrack.projects.progress import CancelledError, Progress
from siamtrack.projects.project_file import save_project
from siamtrack.tracking.camera_motion.path import CameraPath
from tests.cli.helpers import refused
from tests.measuring.scenes import FOCAL, SIZE, camera, film, read_table, tracked, wall

PLAIN = np.full((*SIZE[::-1], 3), 150, np.uint8)


@pytest.fixture
def filmed(tmp_path):
    def make(pictures):
        with VideoWriter(tmp_path / "v.mp4", SIZE, 30) as writer:
            for index, picture in enumerate(pictures):
                writer.write(picture, index / 30)
        project = tracked(
            tmp_path / "v.mp4", [(300 + n, 170, 20, 20) for n in range(len(pictures))]
        )
        save_project(project, tmp_path / "p.json")
        return project

    return make


def test_a_cut_ends_the_measurements(siamtrack, filmed):
    filmed([film(camera())] * 8 + [film(camera(), wall(1))] * 4)
    result = siamtrack("measure p.json")
    assert read_table(result.out)["speed"] == pytest.approx(
        [30] * 8 + [np.nan] * 4, 0.01, nan_ok=True
    )
    assert "frames 8-11: the camera's motion from frame 0 could not be estimated" in result.err


def test_a_plain_background_is_taken_as_fixed_unless_it_is_said_to_move(siamtrack, filmed):
    filmed([PLAIN] * 6)
    result = siamtrack("measure p.json")
    assert read_table(result.out)["speed"] == pytest.approx(30) and "too plain" in result.err
    refused(siamtrack("measure p.json --camera moving"), "could not be estimated")


def test_a_passer_by_before_a_plain_wall_is_not_taken_for_a_pan(siamtrack, filmed):
    pictures = [PLAIN.copy() for _ in range(8)]
    for n, picture in enumerate(pictures):
        picture[40:340, 40 + 3 * n : 170 + 3 * n] = wall()[:300, :130]
    filmed(pictures)
    refused(siamtrack("measure p.json"), "cannot tell whether the camera moves")
    assert read_table(siamtrack("measure p.json --camera fixed").out)["vx"] == pytest.approx(30)


def test_a_background_that_is_not_rigid_is_doubtful(siamtrack, filmed):
    ys, xs = np.indices(SIZE[::-1], np.float32)
    still = film(camera())
    ripples = (n * np.array([np.sin(ys / 25), np.sin(xs / 25)]) for n in range(16))
    filmed([cv2.remap(still, xs + dx, ys + dy, cv2.INTER_LINEAR) for dx, dy in ripples])
    refused(siamtrack("measure p.json --camera moving"), "does not move as one")
    kept = siamtrack("measure p.json --camera moving --doubtful keep")
    assert kept.status == 0 and "may be wrong" in kept.err


def test_a_far_turn_is_left_out_and_a_doubt_is_passed_on(filmed, monkeypatch):
    project, lens = filmed([PLAIN] * 8), np.array([[FOCAL, 0, 310], [0, FOCAL, 180], [0, 0, 1]])
    turns = [cv2.Rodrigues(np.radians([0, 11.0 * n, 0]))[0] for n in range(8)]
    path = CameraPath(
        np.zeros(8, int), lens @ turns @ np.linalg.inv(lens), np.arange(8) == 3, np.ones(8)
    )
    monkeypatch.setattr(PathCache, "path", lambda *_: path)
    doubtful, turned, later = Kinematics(project).motion(project.targets[0]).notes
    assert "not measured on frames 3:" in doubtful
    assert "not measured on frames 6-7: the camera has turned too far" in turned
    assert "may be wrong on frames 4-5:" in later


def test_a_cancelled_estimate_goes_on_where_it_stopped(filmed):
    project, cache, read = filmed([film(camera(yaw=n / 2)) for n in range(14)]), PathCache(), []
    with pytest.raises(CancelledError):
        cache.path(project, range(14), Progress(lambda n, _: read.append(n), lambda: 11 in read))
    read.clear()
    path = cache.path(project, range(14), Progress(lambda n, _: read.append(n)))
    assert min(read) == 10
    assert path.to_scene == pytest.approx(PathCache().path(project, range(14)).to_scene)
