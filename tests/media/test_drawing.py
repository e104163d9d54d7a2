import numpy as np
import pytest

from siamtrack.geometry import Box, overlap
from siamtrack.media.demo import demo_clip, write_demo
from siamtrack.media.drawing import Annotator, draw_heat_map, target_colour
from siamtrack.media.sources import open_source
from siamtrack.tracking.result import HeatMap, Result

GREY = np.full((240, 320, 3), 100, np.uint8)
BOX = Box(100, 100, 80, 60)


def changed(image):
    return (image != GREY).any(2)


def test_a_box_is_drawn_in_its_place_on_a_copy():
    drawn = Annotator().draw(GREY, {"a": Result(BOX, 1, False)})
    assert (GREY == 100).all()
    assert changed(drawn)[130, [100, 179]].all()
    assert not changed(drawn)[104:156, 104:176].any()
    assert changed(drawn)[:97].any()  # the name


def test_lost_differs_in_shape_not_only_in_colour():
    drawn = changed(Annotator().draw(GREY, {"a": Result(BOX, 0, True)}))
    assert drawn[130, 140]
    assert 0.3 < drawn[160, 100:180].mean() < 1


def test_masks_are_tinted_and_rotated_boxes_outlined():
    mask = np.zeros(GREY.shape[:2], bool)
    mask[120:140, 130:150] = True
    diamond = np.array([(140, 100), (180, 130), (140, 160), (100, 130)], float)
    drawn = Annotator().draw(GREY, {"a": Result(BOX, 1, False, mask=mask, rotated_box=diamond)})
    assert drawn[130, 140] == pytest.approx(60 + 0.4 * np.array(target_colour(0)), abs=1)
    assert changed(drawn)[145, 160]
    assert not changed(drawn)[159, 179]


def test_trails_are_bounded():
    annotator = Annotator(trail_length=10)
    for x in range(0, 300, 10):
        drawn = annotator.draw(GREY, {"a": Result(Box(x, 100, 10, 10), 1, False)})
    assert changed(drawn)[104:106, 210:280].any(0).all()
    assert not changed(drawn)[:, :200].any()


@pytest.mark.parametrize("lost", [False, True])
def test_any_box_and_name_can_be_drawn(lost):
    random = np.random.default_rng(0)
    for _ in range(30):
        box = Box(*random.normal(0, 300, 2), *10 ** random.uniform(-1, 4, 2))
        tiny = GREY[: random.integers(1, 40), : random.integers(1, 40)]
        assert (Annotator().draw(tiny, {"é人\n" * 40: Result(box, 1, lost)}) != tiny).any()


def test_a_heat_map_is_brightest_at_its_peak():
    scores = np.zeros((10, 10))
    scores[2, 7] = 1
    drawn = draw_heat_map(GREY, HeatMap(scores, Box(-20, 50, 100, 100)))
    y, x = np.unravel_index(drawn.sum(2).argmax(), (240, 320))
    assert (x + 0.5, y + 0.5) == pytest.approx((55, 75), abs=1)
    assert Box.of_mask(changed(drawn)) == (0, 50, 80, 100)


def test_the_demos_truth_is_where_the_red_ladybird_is():
    clip = list(demo_clip(90, (480, 270)))
    hidden = [index for index, (_, box) in enumerate(clip) if box is None]
    assert 5 < len(hidden) == hidden[-1] - hidden[0] + 1 < 20
    for index, (image, box) in enumerate(clip):
        red = (image[..., 2] > 110) & (image[..., 1] < 60)
        if box is None:
            assert red.sum() < 200
        elif not hidden[0] - 8 < index < hidden[-1] + 8:
            assert overlap(Box.of_mask(red), box) > 0.6


def test_the_demo_is_written_as_generated(tmp_path):
    box = write_demo(tmp_path / "demo.mp4", 5, (320, 180))
    image, truth = next(demo_clip(5, (320, 180)))
    with open_source(tmp_path / "demo.mp4") as source:
        assert (source.length, box) == (5, truth)
        assert np.abs(source.frame(0).image.astype(int) - image).mean() < 6
