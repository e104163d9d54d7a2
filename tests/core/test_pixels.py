"""Pixel matches, the places proposed for a lost target, and the shapes of windows."""

import cv2
import numpy as np
import pytest

from siamtrack import Tracker
from siamtrack.geometry import Box
from siamtrack.heads.base import Tuning
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.cuts import CutDetector
from siamtrack.tracking.motion import Motion
from siamtrack.tracking.pixels import PixelTemplate
from siamtrack.tracking.proposals import Proposer

BOX = Box(130, 90, 60, 44)


def texture(seed=0, blur=4):
    noise = np.random.default_rng(seed).normal(size=(240, 320, 3)).astype(np.float32)
    smooth = cv2.GaussianBlur(noise, None, blur)
    return (128 + 40 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def slid(picture, x, y):
    move = np.array([[1.0, 0, x], [0, 1, y]])
    return cv2.warpAffine(picture, move, None, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("most", "reach"), [(1.5, 0), (9, 14)])
def test_a_match_is_placed_to_a_tenth_of_a_pixel_whatever_the_light(seed, most, reach):
    picture, shift = texture(seed), np.random.default_rng(seed).uniform(-most, most, 2)
    frame = cv2.convertScaleAbs(slid(picture, *shift), alpha=0.6, beta=30)
    match = PixelTemplate(picture, BOX).best_match(frame, *BOX.centre, reach, 0.95)
    assert match[1:3] == pytest.approx(np.add(BOX.centre, shift), abs=0.1)


@pytest.mark.parametrize("rate", [0.99, 1.01])
def test_matches_follow_a_slow_change_of_size(rate):
    picture = texture()
    template, centre = PixelTemplate(picture, BOX), np.subtract(BOX.centre, 0.5)
    for frame in range(1, 21):
        zoomed = cv2.warpAffine(picture, cv2.getRotationMatrix2D(centre, 0, rate**frame), None)
        match = template.best_match(zoomed, *BOX.centre, 0, 0.9)
    assert match[3:] == pytest.approx((BOX.w * rate**20, BOX.h * rate**20), rel=0.01)


def test_other_pixels_and_plain_ones_do_not_match():
    picture, plain = texture(), np.full((240, 320, 3), 90, np.uint8)
    for first, second in ((picture, texture(1)), (picture, plain), (plain, plain)):
        assert PixelTemplate(first, BOX).best_match(second, *BOX.centre, 14, 0.84) is None


def test_the_box_of_a_rigid_target_does_not_jitter():
    picture, random = texture() // 2, np.random.default_rng(0)
    picture[90:134, 130:190] = texture(1, 3)[:44, :60] | np.uint8([0, 0, 128])
    tracker, errors = Tracker(), []
    tracker.init(picture, BOX)
    for angle in np.arange(1, 60) * 0.1:
        x, y = 14 * (1 - np.cos(angle)), 9 * np.sin(angle)
        frame = (slid(picture, x, y) + random.normal(0, 3, picture.shape)).clip(0, 255)
        box = tracker.update(frame.astype(np.uint8)).box
        errors.append(np.subtract(box.centre, BOX.centre) - (x, y))
        assert box.w == pytest.approx(BOX.w, abs=0.7)
    assert np.sqrt(np.square(errors).sum(1).mean()) < 0.25


@pytest.mark.parametrize("cue", ["colours", "pattern"])
def test_either_cue_alone_proposes_the_targets_place_first(cue):
    first, later = texture(0, 7), texture(2, 7)
    if cue == "colours":
        first[90:134, 130:190] = later[170:214, 20:80] = 20, 20, 240
    else:
        first, later = (np.repeat(picture[..., :1], 3, 2) for picture in (first, later))
        later[160:224, 10:90] = first[80:144, 120:200]
    proposer = Proposer(Appearance(first, BOX, CutDetector(first)), BOX, 320, 240)
    places = proposer.places(later, 4)
    assert places[0][1:3] == pytest.approx((50, 192), abs=10)
    assert len({place[1:3] for place in places}) == 4


def test_a_wide_window_covers_its_side_with_fewer_pixels():
    motion = Motion(Box(100, 100, 56, 56), 640, 480, Tuning())
    assert motion.window(128)[2:] == (1, 128, 128)
    widest = motion.window(352)
    assert widest.width < 224 and widest.region.w == pytest.approx(352, rel=0.05)


def test_a_small_window_holds_the_whole_of_a_long_target():
    box = Box(100, 100, 20, 120)
    region = Motion(box, 640, 480, Tuning()).window(96).region
    assert region.h > 1.1 * box.h and region.w > 3 * box.w
