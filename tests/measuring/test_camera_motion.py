"""The estimate of camera motion, against cameras whose motion is known."""

import cv2
import numpy as np
import pytest

from siamtrack.tracking.camera_motion.exact import FINE, ROUGH, ExactMotion, transform
from siamtrack.tracking.camera_motion.path import UNKNOWN, PathEstimator
from tests.measuring.scenes import SIZE, camera, film, panning, seen, wall

PROBES = np.array([(0.2, 0.2), (0.8, 0.3), (0.5, 0.8)]) * SIZE


def path_of(pictures, tracks=()):
    estimator = PathEstimator(len(pictures))
    estimator.extend(((n, 0.0, picture) for n, picture in enumerate(pictures)), tracks)
    return estimator.path()


def error(matrix, view, first):
    """How far from the truth `matrix` takes points of a view to the first one."""
    return np.abs(transform(matrix, PROBES) - seen(first @ np.linalg.inv(view), PROBES)).max()


def worst(path, views):
    return max(error(path.between(n, 0), view, views[0]) for n, view in enumerate(views))


@pytest.mark.parametrize(
    "view_at",
    [panning, lambda t: camera(zoom=1 + t / 3, roll=5 * t), lambda t: camera(slide=500 * t - 300)],
    ids=["pan", "zoom and roll", "slide"],
)
def test_the_path_is_within_a_pixel(view_at):
    views = [view_at(n / 20) for n in range(24)]
    path = path_of([film(view) for view in views])
    assert worst(path, views) < 1 and not path.doubtful.any()


@pytest.mark.parametrize(("effort", "pixels"), [(FINE, 0.2), (ROUGH, 1)])
def test_each_step_of_a_large_picture(effort, pixels):
    motion, views = ExactMotion(effort), [panning(n / 30) for n in range(6)]
    poses = [motion.advance(cv2.resize(film(view), None, fx=3, fy=3)) for view in views]
    enlarge = np.diag([3, 3, 1])
    for n in range(1, len(views)):
        step = np.linalg.solve(poses[n - 1].to_scene @ enlarge, poses[n].to_scene @ enlarge)
        assert error(step, views[n], views[n - 1]) < pixels


def test_a_camera_at_rest_is_looked_at_less_yet_its_first_move_is_seen(monkeypatch):
    looks, advance = [], ExactMotion.advance
    monkeypatch.setattr(ExactMotion, "advance", lambda *given: looks.append(1) or advance(*given))
    views = [camera(yaw=0.1 * max(n - 22, 0)) for n in range(30)]
    assert worst(path_of([film(view) for view in views]), views) < 0.2
    assert len(looks) == 15


def test_a_creep_too_slow_to_see_in_a_step_adds_up():
    views = [camera(slide=0.03 * n) for n in range(40)]
    assert worst(path_of([film(view) for view in views]), views) < 0.3


def test_what_is_in_a_box_is_not_background():
    boxes = np.array([(40 + 4 * n, 30, 440, 300) for n in range(8)], float)
    pictures = [film(camera()) for _ in boxes]
    for picture, (x, y, w, h) in zip(pictures, boxes.astype(int), strict=True):
        picture[y : y + h, x : x + w] = wall(1)[:h, :w]
    assert worst(path_of(pictures, [boxes]), [camera()] * 8) < 0.2
    assert not worst(path_of(pictures), [camera()] * 8) < 0.2


def test_a_cut_and_a_blank_are_unknown_until_the_scene_is_back():
    here, blank = film(camera()), np.full((*SIZE[::-1], 3), 90, np.uint8)
    path = path_of([here] * 3 + [film(camera(), wall(1))] * 3 + [blank] + [here] * 3)
    known = ~np.isnan(path.between(np.arange(10), 0)[:, 0, 0])
    assert known.tolist() == [True] * 3 + [False] * 4 + [True] * 3
    assert path.shots[6] == UNKNOWN
