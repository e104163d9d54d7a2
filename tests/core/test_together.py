"""Several targets, corrections, and the careful mode."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from siamtrack import Box, Result, Tracker, update_all, update_together
from siamtrack.errors import InputError
from siamtrack.geometry import overlap
from siamtrack.tracking.witnesses import OUTVOTED, Witnesses
from tests.core.scenes import follow, ground, line, other_scene, overlaps, put, walk


def started(frame, boxes, **options):
    trackers = [Tracker(**options) for _ in boxes]
    for tracker, box in zip(trackers, boxes, strict=True):
        tracker.init(frame, box)
    return trackers


@pytest.mark.parametrize("update", [update_all, update_together])
def test_identical_objects_that_cross_under_a_shaking_camera_keep_their_targets(update):
    floor, frames, random = (
        cv2.add(ground((640, 420)) // 2, other_scene((640, 420)) // 2),
        [],
        np.random.default_rng(0),
    )
    for t in range(60):
        x, y = random.integers(0, 14, 2)
        frames.append(floor[y : y + 400, x : x + 620].copy())
        centres = (150 + 5 * t - x, 190 - y), (450 - 5 * t - x, 200 - y)
        boxes = [put(frames[-1], centre, 36) for centre in centres]
        if t == 0:
            trackers = started(frames[0], boxes)
        else:
            results = update(trackers, frames[-1])
    assert overlaps(results, boxes).min() > 0.6


def twins():
    """Two alike objects, far apart; the first vanishes."""
    frames, boxes = walk([(400, 160)] * 16)
    return frames, [put(frames[0], (70, 160)), boxes[0]]


def test_a_lost_target_does_not_take_anothers_object():
    frames, boxes = twins()
    alone, together, held = (started(frames[0], boxes) for _ in range(3))
    for frame in frames[1:]:
        results = [
            update_all(alone, frame)[0],
            update_together(together, frame)[0],
            update_together(held[:1], frame, {"other": boxes[1]})[0],
        ]
    assert [result.lost for result in results] == [False, True, True]


@pytest.mark.parametrize("share", [1.0, 0.7])
def test_targets_that_began_nested_may_share_an_object(share):
    frames, boxes = walk(line((100, 100), (160, 130), 15), length=90)
    x, y, w, h = boxes[0]
    trackers = started(frames[0], [boxes[0], (x, y, share * w, h)])
    results = [update_together(trackers, frame) for frame in frames[1:]]
    assert not any(result.lost or result.doubtful for row in results for result in row)
    assert overlap(results[-1][1].box, boxes[-1]) > 0.5


def test_a_much_smaller_target_does_not_hide_a_larger_one():
    frames, boxes = walk([(200, 160)] * 4, length=90)
    trackers = started(frames[0], boxes[:1])
    for frame, x in zip(frames[1:], (400, 200, 200), strict=True):
        (result,) = update_together(trackers, frame, {"ball": Box.around(x, 160, 12, 12)})
    assert not (result.lost or result.doubtful)


@pytest.mark.parametrize("mode", ["fast", "careful"])
@pytest.mark.parametrize("with_frame", [False, True])
def test_a_correction_moves_the_track_and_keeps_the_first_exemplar(mode, with_frame):
    frames, boxes = walk([(70, 160)] * 4)
    other, *_ = [put(frame, (400, 160)) for frame in frames]
    (tracker,) = started(frames[0], boxes[:1], mode=mode)
    first = tracker.exemplars[0]
    tracker.update(frames[1])
    tracker.correct(other, frames[1] if with_frame else None)
    result = tracker.update(frames[2])
    assert overlap(result.box, other) > 0.7 and not (result.lost or result.doubtful)
    assert np.array_equal(tracker.exemplars[0], first) and len(tracker.exemplars) == 1 + with_frame


def test_a_correction_needs_a_track_and_a_box_in_the_frame():
    with pytest.raises(InputError, match="before correct"):
        Tracker().correct((1, 2, 30, 40))
    (tracker,) = started(ground(), [(10, 10, 40, 40)])
    with pytest.raises(InputError, match="outside"):
        tracker.correct((900, 2, 30, 40))


def test_the_careful_mode_leaves_a_good_track_as_it_is():
    frames, boxes = walk(line((100, 100), (200, 150), 20))
    fast, careful = (follow(Tracker(mode=mode), frames, boxes[0]) for mode in ("fast", "careful"))
    assert fast == careful and not any(result.doubtful for result in careful)


HERE, THERE = Result(Box(0, 0, 9, 9), 0.8, False), Result(Box(50, 0, 9, 9), 0.8, False)
LOST = Result(HERE.box, 0.1, True)


def checked(*results, frames=1):
    """The careful mode's result if its three trackers say this, and whom it moves."""
    witnesses, moved = Witnesses.__new__(Witnesses), []

    def loop(index):
        def advance(frame, held):
            yield from ()
            return results[index]

        def correct(box, frame):
            yield from moved.append((index, box)) or ()

        upkeep = SimpleNamespace(enabled=index < 2)
        return SimpleNamespace(advance=advance, correct=correct, upkeep=upkeep)

    witnesses.loops, witnesses.outvoted = [loop(index) for index in range(3)], [0] * 3
    for _ in range(frames):
        with pytest.raises(StopIteration) as end:
            next(witnesses.check(None, results[0], ()))
    return end.value.value, moved


@pytest.mark.parametrize(
    ("witnesses", "doubtful", "alternatives"),
    [
        ((HERE, HERE), False, ()),
        ((THERE, HERE), True, (THERE.box,)),
        ((HERE, THERE), True, (THERE.box,)),
        ((LOST, HERE), True, ()),
        ((HERE, LOST), False, ()),
    ],
)
def test_a_witness_that_disagrees_makes_a_frame_doubtful(witnesses, doubtful, alternatives):
    result, _ = checked(HERE, *witnesses)
    assert (result.doubtful, result.alternatives) == (doubtful, alternatives)


def test_a_tracker_that_both_others_outvote_for_long_is_moved_to_them():
    assert checked(HERE, THERE, THERE, frames=OUTVOTED - 1)[1] == []
    assert checked(HERE, THERE, THERE, frames=OUTVOTED)[1] == [(0, THERE.box)]
    assert checked(HERE, LOST, HERE, frames=OUTVOTED)[1] == [(1, HERE.box)]
    assert checked(HERE, THERE, LOST, frames=OUTVOTED)[1] == []
    assert checked(HERE, replace(THERE, doubtful=True), THERE, frames=OUTVOTED)[1] == []
