import copy
import gc
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from siamtrack import Box, Tracker, update_all
from siamtrack.errors import InputError
from siamtrack.kernels import cpu
from siamtrack.runtime.onnx_runtime import OnnxRuntime
from siamtrack.settings import HEADS
from tests.core.scenes import BLUE, follow, ground, line, overlaps, put, walk


@pytest.fixture(scope="module")
def clip():
    return walk(line((100, 100), (260, 190), 30))


@pytest.mark.parametrize("head", HEADS)
def test_every_head_follows_a_moving_target(head, clip):
    frames, boxes = clip
    tracker = Tracker(head)
    results = follow(tracker, frames, boxes[0])
    assert overlaps(results, boxes).min() > 0.55
    assert all(not r.lost and 0 < r.score <= 1 for r in results)
    assert all((r.mask is not None) == (head == "siammask") for r in results)
    heat = tracker.heat_map()
    row, column = np.unravel_index(heat.scores.argmax(), heat.scores.shape)
    cell = heat.region.w / heat.scores.shape[1]
    hottest = heat.region.x + (column + 0.5) * cell, heat.region.y + (row + 0.5) * cell
    assert hottest == pytest.approx(boxes[-1].centre, abs=cell)


@pytest.mark.parametrize("head", HEADS)
def test_every_head_follows_growth(head):
    frames = [ground() for _ in range(50)]
    boxes = [put(frame, (240, 160), 50 * 1.01**index) for index, frame in enumerate(frames)]
    last = follow(Tracker(head), frames, boxes[0])[-1].box
    assert last.w * last.h > 1.6 * boxes[0].w * boxes[0].h


@pytest.mark.parametrize(
    ("head", "kernel"),
    [
        ("siamrpn", "depthwise_correlate"),
        *((h, "normalised_correlate") for h in ("siamfc", "dsiam", "sasiam")),
    ],
)
def test_sliding_heads_depend_on_the_numba_kernels(head, kernel, clip, monkeypatch):
    real = getattr(cpu, kernel)
    monkeypatch.setattr(cpu, kernel, lambda *arrays, same: 0 * real(*arrays, same) * np.nan)
    assert follow(Tracker(head, redetect="off"), clip[0][:13], clip[1][0])[-1].lost


def test_the_mask_covers_a_slanted_object_and_its_rotated_box_fits():
    frames, truth = [ground() for _ in range(8)], np.zeros((320, 480), np.uint8)
    for index, frame in enumerate(frames):
        cv2.ellipse(frame, ((200 + 3 * index, 160), (130, 50), 35), BLUE, -1)
    cv2.ellipse(truth, ((221, 160), (130, 50), 35), 1, -1)
    x, y, w, h = Box.of_mask(truth)
    result = follow(Tracker("siammask"), frames, (x - 21, y, w, h))[-1]
    assert result.mask.dtype == bool
    assert (result.mask & truth).sum() / (result.mask | truth).sum() > 0.8
    sides = np.linalg.norm(result.rotated_box - np.roll(result.rotated_box, 1, 0), axis=1)
    assert sorted(sides) == pytest.approx([50, 50, 130, 130], abs=14)


@pytest.mark.parametrize("threads", [1, 2])
def test_targets_tracked_together_follow_their_solo_paths(threads, clip):
    frames, boxes = clip
    starts = [
        (head, box) for head in ("attention", "dsiam") for box in (boxes[0], (300, 40, 70, 50))
    ]
    alone = [[r.box for r in follow(Tracker(head), frames, box)[1:]] for head, box in starts]
    trackers = [Tracker(head, threads=threads) for head, _ in starts]
    for tracker, (_, box) in zip(trackers, starts, strict=True):
        tracker.init(frames[0], box)
    together = [[r.box for r in update_all(trackers, frame)] for frame in frames[1:]]
    np.testing.assert_allclose(np.swapaxes(together, 0, 1), alone, atol=1e-3)


def test_trackers_on_their_own_threads_agree(clip):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: follow(Tracker("siamrpn"), clip[0], clip[1][0]), range(4)))
    assert all(run == runs[0] for run in runs)


@pytest.mark.parametrize("head", ["attention", "dsiam"])
def test_starting_again_equals_a_fresh_tracker(head, clip):
    frames, boxes = clip
    used = Tracker(head)
    follow(used, frames[::-1], (300, 40, 70, 50))
    assert follow(used, frames, boxes[0]) == follow(Tracker(head), frames, boxes[0])


@pytest.mark.parametrize("head", HEADS)
def test_a_copy_goes_on_as_the_original_does(head, clip):
    frames = clip[0][:6] + [ground()] * 6 + clip[0][-4:]
    tracker = pickle.loads(pickle.dumps(Tracker(head)))
    results, copies = [tracker.init(frames[0], clip[1][0])], []
    for at, frame in enumerate(frames[1:], 1):
        if at in (4, 10):
            copies += [(at, copy.copy(tracker)), (at, pickle.loads(pickle.dumps(tracker)))]
        results.append(tracker.update(frame))
    assert results[9].lost and not results[3].lost
    for at, twin in copies:
        assert [twin.update(frame) for frame in frames[at:]] == results[at:]


def test_results_with_masks_compare_by_value(clip):
    first, again = (Tracker("siammask").init(clip[0][0], clip[1][0]) for _ in range(2))
    assert first == again and len({first, again}) == 1
    for change in ({"mask": ~first.mask}, {"mask": None}, {"rotated_box": first.rotated_box + 1}):
        assert first != replace(first, **change)
    assert first != replace(first, score=0.5) and first != first.box


def turn(degrees):
    return cv2.getRotationMatrix2D((240, 160), degrees, 1)


def test_the_first_exemplar_stays_and_update_off_adds_none():
    frames = [ground() for _ in range(30)]
    boxes = [put(frame, (240, 160), 54) for frame in frames]
    frames = [cv2.warpAffine(f, turn(3 * index), None) for index, f in enumerate(frames)]
    auto, off = Tracker(), Tracker(update="off")
    for tracker in (auto, off):
        follow(tracker, frames, boxes[0])
    assert (len(auto.exemplars), len(off.exemplars)) == (2, 1)
    np.testing.assert_array_equal(auto.exemplars[0], off.exemplars[0])
    assert auto.exemplars[1].shape == (112, 112, 3)


def test_other_frame_formats_give_the_same_result(clip):
    grey = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in clip[0][:6]]
    plain = [np.dstack([frame] * 3) for frame in grey]
    expected = follow(Tracker(), plain, clip[1][0])
    for frames in (
        grey,
        [frame[..., None] for frame in grey],
        [np.dstack([frame] * 3 + [frame // 2]) for frame in grey],
        [frame.astype(np.uint16) * 257 for frame in plain],
        [frame[..., ::-1] for frame in plain],
        [np.asfortranarray(frame) for frame in plain],
    ):
        assert follow(Tracker(), frames, clip[1][0]) == expected


def test_a_caller_may_reuse_the_frame_buffer(clip):
    frames, boxes = clip
    tracker, buffer = Tracker(), frames[0].copy()
    results = [tracker.init(buffer, boxes[0])]
    for frame in frames[1:]:
        buffer[:] = frame
        results.append(tracker.update(buffer))
    assert results == follow(Tracker(), frames, boxes[0])


def test_motion_of_less_than_a_pixel_is_seen():
    frames, boxes = walk(line((100, 100), (103, 100), 11), length=24)
    box = Box(64.68, 41.68, 32.64, 32.64)
    assert Tracker().init(frames[0], box).box == box
    xs = [result.box.centre[0] for result in follow(Tracker(), frames, boxes[0])[1:]]
    assert np.polyfit(range(10), xs, 1)[0] == pytest.approx(0.3, abs=0.12)


def test_a_four_pixel_target_is_followed():
    frames = [np.full((120, 160, 3), 90, np.uint8) for _ in range(30)]
    for index, frame in enumerate(frames):
        frame[50:54, 40 + index : 44 + index] = 250, 240, 60
    last = follow(Tracker(), frames, (40, 50, 4, 4))[-1]
    assert not last.lost and last.box.centre == pytest.approx((71, 52), abs=1)


def test_a_target_that_nearly_fills_the_frame_is_followed():
    frames, boxes = walk(line((230, 160), (250, 160), 12), length=310)
    assert overlaps(follow(Tracker(), frames, boxes[0]), boxes).min() > 0.75


@pytest.mark.parametrize("head", HEADS)
def test_noise_and_odd_boxes_give_finite_bounded_results(head):
    noise = np.random.default_rng(0).integers(0, 256, (5, 61, 83, 3), np.uint8)
    for box in (
        (2.2, 0.2, 0.01, 0.01),
        (-1e9, -1e9, 3e9, 3e9),
        (0, 30, 83, 1),
        (-122.5, 7.5, 123, 50),
    ):
        for result in follow(Tracker(head), list(noise), box)[1:]:
            x, y, w, h = result.box
            assert 0 < w <= 83 and 0 < h <= 61 and -w <= x <= 83 and -h <= y <= 61
            assert 0 <= result.score <= 1


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("wild", [1e30, -1e30, np.inf, np.nan])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_wild_network_outputs_never_reach_the_box(head, wild, clip, monkeypatch):
    real = OnnxRuntime.run

    def run(self, graph, *inputs):
        outputs = real(self, graph, *inputs)
        if graph in ("attention", "siamrpn_propose") or graph.endswith(("fuse", "sint")):
            outputs[min(1, len(outputs) - 1)][:] = wild
        return outputs

    monkeypatch.setattr(OnnxRuntime, "run", run)
    for result in follow(Tracker(head), clip[0][:5], clip[1][0]):
        assert np.isfinite(result.box).all() and 0 <= result.score <= 1
        assert result.box.w <= 480 and result.box.h <= 320


def test_memory_levels_off(clip):
    frames, tracker = clip[0] + clip[0][::-1], Tracker()
    follow(tracker, frames, clip[1][0])
    tracemalloc.start()
    used = []
    for laps in (2, 15, 15, 15):
        for frame in frames * laps:
            tracker.update(frame)
        gc.collect()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert np.diff(used).min() < 20_000  # a leak shows every time, and a cache that resizes once


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"head": "kcf"}, "unknown head 'kcf': choose from attention"),
        ({"update": "often"}, "unknown update"),
        ({"threads": 0}, "threads must be"),
        ({"weights": "nowhere"}, "not a folder of weights"),
    ],
)
def test_bad_settings_name_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        Tracker(**options)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (None, "numpy array, not NoneType"),
        (np.zeros((320, 480, 3), np.float32), "not float32"),
        (np.zeros((320, 480, 2), np.uint8), "grey, BGR or BGRA"),
        (np.zeros((100, 120, 3), np.uint8), "120x100 and the first was 480x320"),
    ],
)
def test_a_bad_frame_names_its_cause_and_harms_nothing(frame, cause, clip):
    frames, boxes = clip
    tracker = Tracker()
    with pytest.raises(InputError, match="call init"):
        tracker.update(frames[0])
    tracker.init(frames[0], boxes[0])
    with pytest.raises(InputError, match=cause):
        tracker.update(frame)
    assert tracker.update(frames[1]) == follow(Tracker(), frames[:2], boxes[0])[1]
