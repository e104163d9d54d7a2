import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

from siamtrack import Box, Tracker
from siamtrack.geometry import overlap, rotated_box
from siamtrack.heads.segments import Segment
from siamtrack.runtime.onnx_runtime import OnnxRuntime
from siamtrack.tracking.mask_result import MaskResult
from siamtrack.tracking.masks import MOST_CARRIED
from tests.core.scenes import BLUE, RED, follow, ground, line, overlaps, walk


def test_the_mask_of_a_part_stays_in_its_box():
    frames, boxes = walk(line((200, 160), (230, 160), 15), length=110)
    x, y, w, h = boxes[0]
    for result in follow(Tracker("siammask"), frames, (x, y, 0.6 * w, h)):
        assert Box.of_mask(result.mask).w < 1.25 * result.box.w < 0.9 * w


def test_a_mask_carries_a_whole_object_through_a_sudden_change_of_shape():
    frames, boxes = [], []
    for axes in [(40, 14)] * 6 + [(12, 44)] * 8:
        frames.append(cv2.ellipse(ground(), (200, 160), axes, 0, 0, 360, RED, cv2.FILLED))
        boxes.append(Box.around(200.5, 160.5, 2 * axes[0] + 1, 2 * axes[1] + 1))
    results = follow(Tracker("siammask"), frames, boxes[0])
    assert not any(r.lost for r in results)
    assert overlaps(results[10:], boxes[10:]).min() > 0.7
    assert overlap(Box.of_mask(results[-1].mask), boxes[-1]) > 0.8


def test_a_mask_does_not_carry_a_target_that_has_gone():
    frames, boxes = walk([*line((200, 160), (210, 160), 6), *[None] * 4])
    results = follow(Tracker("siammask"), frames, boxes[0])
    assert np.flatnonzero([r.lost for r in results]).tolist() == [6, 7, 8, 9]


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def badge(pattern, count, turn=0.02):
    """Frames of a blue disc that moves and turns; the masks of its red part, and of all of it."""
    floor, (y, x), rows = ground(), np.mgrid[:320, :480], []
    for time in range(count):
        places = (x - 180 - 3 * time + 1j * (y - 150 - time)) * np.exp(1j * turn * time)
        whole, frame = abs(places) < 50, floor.copy()
        part = whole & pattern(places)
        frame[whole], frame[part] = BLUE, RED
        rows.append((frame, part, whole))
    return zip(*rows, strict=True)


PATTERNS = {
    "ring": lambda places: abs(places) > 30,
    "cross": lambda places: np.minimum(abs(places.real), abs(places.imag)) < 14,
    "core": lambda places: abs(places) < 28,
}


@pytest.mark.parametrize("name", PATTERNS)
def test_a_given_mask_picks_a_part_that_its_box_does_not(name):
    frames, parts, wholes = badge(PATTERNS[name], 20)
    box, tracker = Box.of_mask(wholes[0]), Tracker("siammask")
    assert iou(follow(tracker, frames[:3], box)[-1].mask, wholes[2]) > 0.9
    assert np.array_equal(tracker.init(frames[0], box, parts[0]).mask, parts[0])
    for frame, part in zip(frames[1:], parts[1:], strict=True):
        assert iou(tracker.update(frame).mask, part) > 0.8


def test_a_given_mask_is_remembered_after_an_absence():
    frames, parts, _ = badge(PATTERNS["ring"], 10)
    tracker = Tracker("siammask")
    tracker.init(frames[0], mask=parts[0])
    assert all(tracker.update(ground()).lost for _ in range(2))
    assert iou([tracker.update(frame) for frame in frames[1:]][-1].mask, parts[-1]) > 0.8


@pytest.mark.parametrize("where", [np.s_[0, 0], np.s_[100], np.s_[:], np.s_[::319, ::479]])
def test_a_mask_of_any_shape_can_be_given(where):
    frame, mask, tracker = ground(), np.zeros((320, 480), bool), Tracker("siammask")
    mask[where] = True
    assert np.array_equal(tracker.init(frame, mask=mask).mask, mask)
    result = tracker.update(frame)
    assert result.lost or result.mask.shape == mask.shape


@pytest.fixture
def looks(monkeypatch):
    """Gains an item each time that the network makes a mask."""
    calls, run = [], OnnxRuntime.run

    def counted(runtime, graph, *inputs):
        calls.extend([graph] * (graph == "siammask_read"))
        return run(runtime, graph, *inputs)

    monkeypatch.setattr(OnnxRuntime, "run", counted)
    return calls


def test_a_steady_mask_moves_with_its_box_without_the_network(looks):
    frames, _, wholes = badge(PATTERNS["cross"], 31, turn=0)
    tracker = Tracker("siammask")
    tracker.init(frames[0], Box.of_mask(wholes[0]))
    looks.clear()
    for frame, whole in zip(frames[1:], wholes[1:], strict=True):
        assert iou(tracker.update(frame).mask, whole) > 0.92
    assert 30 / (MOST_CARRIED + 1) <= len(looks) <= 15


def test_a_mask_whose_shape_is_changing_is_made_afresh(looks):
    frames, parts, _ = badge(PATTERNS["cross"], 16, turn=0.1)
    tracker = Tracker("siammask")
    tracker.init(frames[0], mask=parts[0])
    looks.clear()
    for frame, part in zip(frames[1:], parts[1:], strict=True):
        assert iou(tracker.update(frame).mask, part) > 0.85
    assert len(looks) >= 15


@pytest.mark.parametrize("seed", range(20))
def test_a_results_mask_is_its_whole_segment_resampled(seed):
    """It works on the mask's own surroundings alone, which may lie partly or wholly outside."""
    random = np.random.default_rng(seed)
    logits = cv2.resize(random.normal(-1, 2, (4, 6)).astype(np.float32), (36, 24))
    logits = np.pad(logits, 4, constant_values=-9)
    cell, box = random.uniform(0.3, 6), Box(5, 6, 7, 8)
    region = Box(*random.uniform(-90, 110, 2), 44 * cell, 32 * cell)
    segment = Segment.of(logits, region, box, True)
    result = MaskResult.of(box, 1.0, False, segment, (100, 140, 3))
    expected = segment.resampled(Box(0, 0, 140, 100), 140, 100) > 0
    assert (result.mask != expected).sum() <= 0.003 * expected.sum()
    np.testing.assert_allclose(result.rotated_box, rotated_box(result.mask, box), atol=0.01)


def test_a_mask_is_made_once_and_only_when_it_is_read(monkeypatch):
    frames, _, wholes = badge(PATTERNS["core"], 5)
    tracker, made, pixels = Tracker("siammask"), [], Segment.pixels
    tracker.init(frames[0], Box.of_mask(wholes[0]))
    monkeypatch.setattr(Segment, "pixels", lambda *args: made.append(1) or pixels(*args))
    first, second, third, _ = map(tracker.update, frames[1:])
    assert not made
    assert iou(first.mask, wholes[1]) > 0.95 and first.rotated_box.shape == (4, 2)
    assert first.mask is first.mask and len(made) == 1
    assert iou(replace(second, doubtful=True).mask, wholes[2]) > 0.95
    assert pickle.loads(pickle.dumps(third)) == third
    assert not hasattr(third, "masks")
