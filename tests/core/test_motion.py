import cv2
import numpy as np
import pytest

from siamtrack import Box, Tracker
from siamtrack.heads.base import Peak, Tuning
from siamtrack.tracking.camera_motion import CameraMotion, Thumbnail
from siamtrack.tracking.kalman import Kalman
from siamtrack.tracking.motion import Motion
from siamtrack.tracking.pixels import PixelTemplate
from siamtrack.training.calibration import dead_leaves
from tests.core.scenes import follow, overlaps


def view(seed, x, y):
    scene = dead_leaves(np.random.default_rng(seed), 200).copy()
    scene = cv2.resize(scene, (900, 600), interpolation=cv2.INTER_CUBIC)
    return cv2.getRectSubPix(scene, (640, 360), (450 - x, 300 - y))


@pytest.mark.parametrize("seed", range(4))
def test_the_cameras_shift_is_measured_and_unrelated_pictures_have_none(seed):
    x, y = np.random.default_rng(seed).uniform(-40, 40, 2)
    first = Thumbnail(view(seed, 0, 0))
    assert abs(Thumbnail(view(seed, x, y)).shift_from(first) - complex(x, y)) < 1.2
    for other in (view(seed + 9, 0, 0), np.zeros((360, 640, 3), np.uint8)):
        assert Thumbnail(other).shift_from(first) is None


def test_a_jolt_needs_two_known_shifts():
    camera, jolts = CameraMotion(), []
    for x in (0, 10, 50, None, 60, 90):
        camera.advance(None if x is None else Thumbnail(view(0, x, 0)))
        jolts.append(camera.jolt.real)
    assert jolts == pytest.approx([0, 0, 30, 0, 0, 0], abs=1.5)


@pytest.mark.parametrize("shaken", [True, False])
def test_jolts_are_believed_only_if_the_target_moves_with_them(shaken):
    motion = Motion(Box.around(500, 500, 56, 56), 1000, 1000, Tuning())
    places = np.r_[0, 0, np.random.default_rng(0).normal(0, 10, 30)]
    for jolt, place in zip(np.diff(places, 2), places[2:] * shaken, strict=True):
        motion.predict(complex(jolt))
        error = abs(motion.predicted[0] - 500 - place)
        motion.move(Peak(1, 500 + place, 500, 56, 56))
    assert error < 3


def test_the_filter_predicts_a_steady_object_more_narrowly_than_an_erratic_one():
    variances = []
    for noise in (0, 10):
        kalman = Kalman(0j, 1.0)
        for frame, error in enumerate(np.random.default_rng(0).normal(0, noise, 40), 1):
            kalman.predict()
            kalman.update(complex(3 * frame + error))
        variances.append(kalman.place_variance + kalman.acceleration_variance)
    assert 10 * variances[0] < variances[1]


def test_pixels_match_to_a_fraction_of_a_pixel_even_where_only_colour_differs():
    def picture(x):
        frame = np.full((200, 200, 3), (60, 110, 60), np.uint8)
        return cv2.circle(frame, (round(16 * x), 1600), 320, (60, 59, 160), -1, cv2.LINE_AA, 4)

    template = PixelTemplate(picture(100), Box.around(100.5, 100.5, 40, 40))
    match = template.best_match(picture(103.4), 100.5, 100.5, 8, 0.8)
    assert match.score > 0.9 and (match.cx, match.cy) == pytest.approx((103.9, 100.5), abs=0.25)


def test_a_plain_patch_matches_nothing():
    frame = np.random.default_rng(0).integers(100, 103, (200, 200, 3), np.uint8)
    assert PixelTemplate(frame, Box(80, 80, 40, 40)).best_match(frame, 100, 100, 8, 0.0) is None


@pytest.mark.parametrize("radius", [5, 7])
def test_a_small_thrown_ball_is_tracked_on_every_frame(radius):
    frames, boxes = [], []
    for t in range(11):
        x, y = 60 + 52 * t, 300 - 66 * t + 7 * t * t
        frame = np.full((480, 640, 3), 30, np.uint8)
        frames.append(cv2.circle(frame, (x, y), radius, (215, 215, 215), -1, cv2.LINE_AA))
        boxes.append(Box.around(x + 0.5, y + 0.5, 2 * radius + 1, 2 * radius + 1))
    results = follow(Tracker(), frames, boxes[0])
    assert not any(result.lost for result in results) and overlaps(results, boxes).min() > 0.5
