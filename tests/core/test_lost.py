import numpy as np
import pytest

from siamtrack import Finder, OpenCVTracker, Tracker
from siamtrack.geometry import overlap
from siamtrack.settings import HEADS
from tests.core.scenes import BLUE, follow, ground, line, other_scene, overlaps, put, walk

WIDE = 900, 420


@pytest.fixture(scope="module")
def leaves_and_returns():
    return walk(
        [*line((80, 90), (130, 100), 25), *[None] * 12, *line((760, 320), (720, 320), 25)], WIDE
    )


@pytest.mark.parametrize("head", HEADS)
def test_a_target_that_goes_is_lost_and_then_found_far_away(head, leaves_and_returns):
    frames, boxes = leaves_and_returns
    results = follow(Tracker(head), frames, boxes[0])
    assert [r.lost for r in results[:37]] == [False] * 25 + [True] * 12
    assert not any(r.lost for r in results[52:])
    assert overlaps(results[52:], boxes[52:]).min() > 0.5
    (flagged,) = [index for index, r in enumerate(results) if r.refound]
    assert results[flagged - 1].lost and not results[flagged].lost


def test_size_and_exemplars_freeze_while_lost(leaves_and_returns):
    frames, boxes = leaves_and_returns
    tracker = Tracker()
    size, before = follow(tracker, frames[:25], boxes[0])[-1].box[2:], tracker.exemplars
    assert {tracker.update(frames[25]).box[2:] for _ in range(30)} == {size}
    np.testing.assert_array_equal(tracker.exemplars, before)


def test_redetect_off_keeps_the_search_local(leaves_and_returns):
    frames, boxes = leaves_and_returns
    tracker = Tracker(redetect="off")
    assert all(r.lost for r in follow(tracker, frames, boxes[0])[25:])
    assert not [tracker.update(frames[24]) for _ in range(3)][-1].lost


def test_a_lookalike_does_not_stand_in_for_the_lost_target():
    frames, boxes = walk([*line((100, 150), (130, 150), 30), *[None] * 40])
    for index, frame in enumerate(frames):
        put(frame, (215 - max(0, index - 30), 160), colour=BLUE)
    assert all(r.lost for r in follow(Tracker(), frames, boxes[0])[30:])


def test_a_lookalike_of_another_size_is_not_taken_straight_after_a_loss():
    frames, boxes = walk([*line((100, 150), (120, 150), 25), *[None] * 15])
    for frame in frames[25:]:
        put(frame, (380, 170), 95, (28, 58, 214))
    assert all(r.lost for r in follow(Tracker(), frames, boxes[0])[25:])


@pytest.mark.parametrize("length", [28, 95])
def test_the_target_itself_is_found_again_at_another_size(length):
    frames, boxes = walk([*line((100, 150), (120, 150), 25), *[None] * 45])
    for frame in frames[35:]:
        truth = put(frame, (380, 170), length)
    last = follow(Tracker(), frames, boxes[0])[-1]
    assert not last.lost and overlap(last.box, truth) > 0.6


@pytest.mark.parametrize("head", ["attention", "siamrpn"])
def test_a_lookalike_that_was_taken_is_given_up_when_the_target_returns(head):
    frames, boxes = walk([*line((100, 150), (120, 150), 25), *[None] * 25, *[(130, 160)] * 25])
    for frame in frames[28:]:
        twin = put(frame, (300, 170), colour=(28, 62, 214))
    results = follow(Tracker(head), frames, boxes[0])
    assert not results[49].lost and overlap(results[49].box, twin) > 0.5
    assert overlaps(results[65:], boxes[65:]).min() > 0.6
    (change,) = [index for index in range(50, 75) if results[index].refound]
    assert results[change - 1].lost


def test_walking_out_of_the_picture_and_back():
    path = line((380, 150), (580, 150), 26)
    frames, boxes = walk([p if p[0] < 500 else None for p in path + path[::-1]])
    results = follow(Tracker(), frames, boxes[0])
    assert all(r.lost for r in results[19:33])
    assert not results[-1].lost and overlap(results[-1].box, boxes[-1]) > 0.6


def test_a_box_that_barely_touches_the_frame_is_lost():
    assert all(r.lost for r in follow(Tracker(), [ground()] * 8, (-122.5, 197.5, 123, 112))[1:])


def test_a_cut_counts_as_lost_even_with_the_target_in_place():
    frames, boxes = walk([(200, 150)] * 10)
    after = other_scene()
    put(after, (200, 150))
    results = follow(Tracker(), frames + [after] * 8, boxes[0])
    assert results[10].lost and not results[-1].lost
    assert sum(r.refound for r in results) == 1


@pytest.mark.parametrize("gain", [0.45, 1.5])
def test_a_sudden_change_of_light_is_not_a_loss(gain):
    frames, boxes = walk(line((150, 150), (210, 150), 30))
    frames[15:] = [np.clip(frame * gain, 0, 255).astype(np.uint8) for frame in frames[15:]]
    results = follow(Tracker(), frames, boxes[0])
    assert not any(r.lost for r in results) and overlaps(results, boxes).min() > 0.6


def test_a_target_is_found_again_after_the_light_changed_in_its_absence(leaves_and_returns):
    frames, boxes = leaves_and_returns
    frames = frames[:30] + [(frame * (0.6, 0.5, 0.4)).astype(np.uint8) for frame in frames[30:]]
    last = follow(Tracker(), frames, boxes[0])[-1]
    assert not last.lost and overlap(last.box, boxes[-1]) > 0.5


@pytest.mark.parametrize("length", [32, 50, 110])
def test_find_ranks_the_example_first_at_any_size(length):
    (example,), (box,) = walk([(100, 100)])
    scene = ground(WIDE, seed=3)
    put(scene, (200, 300), length, BLUE)
    truth = put(scene, (700, 130), length)
    x, y, w, h = map(int, box)
    for finder in (Finder(example, box), Finder(example[y : y + h, x : x + w])):
        found = finder.search(scene)
        assert overlap(found.matches[0].box, truth) > 0.6
        heat = found.heat_map.scores
        row, column = np.unravel_index(heat.argmax(), heat.shape)
        assert np.multiply((column, row), WIDE[0] / heat.shape[1]) == pytest.approx(
            (700, 130), abs=15
        )


def test_find_says_when_there_is_no_match():
    (example,), (box,) = walk([(100, 100)])
    finder = Finder(example, box)
    for scene in (ground(seed=5), other_scene(), np.zeros((9, 7, 3), np.uint8)):
        assert finder.search(scene).matches == []


def test_the_adapter_answers_as_opencv_does(leaves_and_returns):
    frames, boxes = leaves_and_returns
    tracker = OpenCVTracker()
    tracker.init(frames[0], tuple(map(int, boxes[0])))
    ok, box = tracker.update(frames[1])
    assert ok is True and all(type(value) is int for value in box) and overlap(box, boxes[1]) > 0.6
    assert tracker.getTrackingScore() > 0.5
    assert tracker.update(frames[30])[0] is False
