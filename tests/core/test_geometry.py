import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siamtrack import Box
from siamtrack.crops import EXEMPLAR, PADDING, TARGET, Window
from siamtrack.errors import InputError
from siamtrack.geometry import checked_box, overlap, rotated_box
from siamtrack.tracking.scanning import tiles

seeded = settings(derandomize=True, deadline=None, max_examples=60)
whole_boxes = st.builds(Box, *[st.integers(0, 20)] * 2, *[st.integers(1, 20)] * 2)


def pixels_of(box):
    mask = np.zeros((40, 40), bool)
    mask[box.y : box.y + box.h, box.x : box.x + box.w] = True
    return mask


@seeded
@given(whole_boxes, whole_boxes)
def test_overlap_counts_pixels(a, b):
    shared, either = pixels_of(a) & pixels_of(b), pixels_of(a) | pixels_of(b)
    assert overlap(a, b) == pytest.approx(shared.sum() / either.sum())


@seeded
@given(whole_boxes)
def test_a_box_survives_its_mask_and_any_drag_direction(box):
    x, y, w, h = box
    assert Box.of_mask(pixels_of(box)) == box
    assert checked_box((x + w, y + h, -w, -h), 40, 40, stored=True) == box
    corners = rotated_box(pixels_of(box), box)
    assert [*corners.min(0), *corners.max(0)] == pytest.approx(box.corners, abs=1e-3)


def test_the_box_of_a_mask_of_any_shape_holds_just_its_set_pixels():
    random = np.random.default_rng(0)
    for _ in range(2000):
        mask = (random.random(random.integers(1, 14, 2)) < 0.06)[:, :: random.choice([1, 2, -1])]
        rows, columns = mask.nonzero()
        corners = len(rows) and (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
        assert Box.of_mask(mask) == (Box.between(*corners) if corners else None)


def test_rotated_box_follows_a_slanted_bar_and_ignores_specks():
    mask = np.zeros((200, 200), np.uint8)
    cv2.fillConvexPoly(mask, cv2.boxPoints(((100, 100), (120, 20), 30)).round().astype(int), 1)
    mask[5, 5] = 1
    corners = rotated_box(mask > 0, Box(0, 0, 1, 1))
    sides = np.linalg.norm(corners - np.roll(corners, 1, 0), axis=1)
    assert sorted(sides) == pytest.approx([21, 21, 121, 121], abs=2)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((5, 5, 0, 9), "zero size"),
        ((100, 5, 9, 9), "wholly outside"),
        ((-9, 5, 9, 9), "wholly outside"),
        ((5, float("nan"), 9, 9), "finite"),
        ((0.4, 0.33, 0.2, 0.33), "fractions of the frame.* 40,33,20,33"),
        ((-0.01, 0, 1, 1), "fractions of the frame"),
        ((1, 2, 3), "four numbers"),
        (None, "four numbers"),
    ],
)
def test_bad_boxes_name_their_cause(box, cause):
    with pytest.raises(InputError, match=cause):
        checked_box(box, 100, 100)


def test_small_boxes_in_pixels_are_not_taken_for_fractions():
    for box in ((0, 0, 2, 1), (0.5, 30, 0.5, 0.5)):
        assert checked_box(box, 100, 100) == box
    assert checked_box((0.4, 0.3, 0.2, 0.3), 100, 100, stored=True) == (0.4, 0.3, 0.2, 0.3)


@seeded
@given(st.floats(-60, 260), st.floats(-60, 260), st.floats(0.05, 8))
def test_a_crop_samples_where_its_window_lies(cx, cy, step):
    ramps = np.dstack([*np.mgrid[:200, :200][::-1], np.zeros((200, 200))]).astype(np.uint8)
    crop = Window(cx, cy, step, 32, 16).crop(ramps)[0]
    ys, xs = (
        centre - 0.5 + step * (np.arange(n) + 0.5 - n / 2) for centre, n in ((cy, 16), (cx, 32))
    )
    places = np.dstack(np.meshgrid(xs, ys))
    inside, outside = ((places >= 0) & (places <= 199)).all(2), (abs(places - 99.5) > 101).any(2)
    np.testing.assert_allclose(crop[inside][:, :2], places[inside], atol=0.55)
    assert (crop[outside][:, :3] == PADDING).all()


def test_a_crop_puts_the_box_where_it_says():
    frame, box = np.zeros((100, 100, 3), np.uint8), Box(4, 30, 28, 28)
    frame[30:58, 4:32] = 255
    window = Window.on(box)
    crop = window.crop(frame)[0, :, :, 0]
    margin = (EXEMPLAR - TARGET) / 2
    assert Box.of_mask(crop > 128) == (margin, margin, TARGET, TARGET)
    assert window.corners_of(box)[0].tolist() == [margin, margin, *[margin + TARGET] * 2]
    assert (crop[:, 0] == PADDING).all()


@seeded
@given(
    st.integers(20, 900), st.integers(20, 900), st.floats(15, 300), st.floats(0, 1), st.floats(0, 1)
)
def test_some_tile_holds_a_whole_target_wherever_it_is(width, height, side, across, down):
    side = min(side, width, height)
    box = Box(across * (width - side), down * (height - side), side, side)
    windows = tiles(width, height, box, 320)
    assert all(
        max(w.width, w.height) <= 320 and w.width % 32 == w.height % 32 == 0 for w in windows
    )
    inside = [overlap(box, w.region) * w.region.w * w.region.h / side**2 for w in windows]
    assert max(inside) == pytest.approx(1)
