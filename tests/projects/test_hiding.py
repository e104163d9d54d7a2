"""No look may uncover what the plain blur hides."""

from itertools import product

import cv2
import numpy as np
import pytest

from siamtrack.effects.base import pixels_under
from siamtrack.effects.hiding import blur_regions
from siamtrack.effects.style import PLAIN, Style
from siamtrack.geometry import Box

SHAPE = (120, 160)
STYLES = [Style(*choice) for choice in product((False, True), repeat=3)]
NOISE = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8)


def random_regions(random):
    """Boxes and masks that may overlap, be thin or overhang the frame, and the pixels in them."""
    regions, inside = [], np.zeros(SHAPE, bool)
    for _ in range(random.integers(1, 4)):
        box = Box.around(*random.uniform(0, SHAPE[::-1]), *random.uniform(17, 110, 2))
        mask = np.zeros(SHAPE, bool)
        if random.random() < 0.7:
            mask[pixels_under(box, mask)] = True
            regions.append(box)
        else:
            cv2.ellipse(mask.view(np.uint8), (box.centre, box[2:], 30), 1, cv2.FILLED)
            regions.append(mask)
        inside |= mask
    return regions, inside


def traces(secret, regions, style):
    """How much each pixel differs between two pictures with opposite secrets."""
    first, second = (np.dstack([128 + sign * secret] * 3).astype(np.uint8) for sign in (1, -1))
    return cv2.absdiff(blur_regions(first, regions, style), blur_regions(second, regions, style))


@pytest.mark.parametrize("style", STYLES)
def test_no_pixel_shows_fine_detail_from_under_the_plain_blur(style):
    random = np.random.default_rng(1)
    checks = np.indices(SHAPE).sum(0) % 2 * 200 - 100
    for _ in range(60):
        regions, inside = random_regions(random)
        assert traces(checks * inside, regions, style).max() <= 12  # of 200


@pytest.mark.parametrize("style", STYLES[1:])
def test_coarse_detail_shows_no_more_than_under_the_plain_blur(style):
    random, shown = np.random.default_rng(2), []
    for _ in range(60):
        regions, inside = random_regions(random)
        blocks = random.choice([-100, 100], (15, 20)).repeat(8, 0).repeat(8, 1) * inside
        shown.append([traces(blocks, regions, s)[inside].mean() for s in (PLAIN, style)])
    plain, styled = np.mean(shown, 0)
    assert styled <= 1.1 * plain < 60


def test_an_ellipse_goes_round_the_box_and_leaves_its_own_corners():
    changed = (blur_regions(NOISE, [Box(60, 40, 40, 40)], Style(ellipse=True)) != NOISE).any(2)
    assert changed[40:80, 60:100].all() and changed[60, 53] and changed[33, 80]
    assert not changed[:40, :59].any()
    assert changed.sum() == pytest.approx(np.pi * 800, rel=0.03)


def test_a_feather_fades_outward():
    blurred = blur_regions(NOISE, [Box(50, 30, 60, 60)], Style(feather=True))
    kept = [blurred[30:90, x].std() / NOISE[30:90, x].std() for x in (109, 112, 115, 118, 122)]
    assert kept == pytest.approx([0, 0.25, 0.5, 0.75, 1], abs=0.08)


def test_a_mosaic_is_five_flat_squares_across():
    ramp = np.dstack([np.indices(SHAPE)[1]] * 3).astype(np.uint8)
    row = blur_regions(ramp, [Box(50, 30, 60, 60)], Style(mosaic=True))[60, 50:110, 0]
    assert np.unique(row, return_counts=True)[1].tolist() == [12] * 5


@pytest.mark.parametrize("style", STYLES)
def test_regions_at_and_beyond_the_edge(style):
    regions = [Box(-30, -30, 50, 50), Box(190, 0, 5, 5), np.zeros(SHAPE, bool)]
    blurred = blur_regions(NOISE, regions, style)
    assert blurred[:20, :20].std() < 10
    np.testing.assert_equal(blurred[45:], NOISE[45:])
