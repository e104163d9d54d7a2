"""The real model, on short generated clips."""

import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

from siamtrack import Box, Tracker, update_together
from siamtrack.cli.main import run
from siamtrack.errors import InputError
from siamtrack.geometry import overlap
from siamtrack.media.demo import scenery
from siamtrack.precise import model, segmenter
from siamtrack.precise.selection import Selector
from siamtrack.settings import Settings
from tests.core.scenes import BLUE, RED, ground
from tests.evaluation.scenes import write_clip
from tests.precise.scripted import shared

pytestmark = pytest.mark.sam


def lay(frame, centre, colour=RED, length=70):
    """Draws a ladybird and gives its mask."""
    sprite = scenery.ladybird(length, colour, scenery.SEVEN_SPOTS)
    return scenery.lay(frame, sprite, np.array(centre, float), 0, 1) > 0


def scene(step, present=True):
    """A frame, and the masks of a red ladybird and a blue one."""
    frame = ground()
    blue = lay(frame, (380, 90 + 4 * step), BLUE)
    return frame, lay(frame if present else frame.copy(), (100 + 6 * step, 160 + step)), blue


def test_a_box_gives_masks_until_the_target_vanishes_and_after_it_returns():
    frame, truth, _ = scene(0)
    tracker = Tracker(mode="precise")
    assert shared(tracker.init(frame, Box.of_mask(truth)).mask, truth) > 0.8
    for step in range(1, 20):
        frame, truth, _ = scene(step, present=not 7 <= step < 12)
        result = tracker.update(frame)
        if 9 <= step < 12:
            assert result.lost and result.mask is None
        elif not 7 <= step < 16:
            assert shared(result.mask, truth) > 0.75
            assert overlap(result.box, Box.of_mask(truth)) > 0.7


def test_given_masks_are_kept_and_targets_and_copies_go_their_own_ways():
    frame, *truths = scene(0)
    trackers = [Tracker(mode="precise", threads=2) for _ in truths]
    for tracker, truth in zip(trackers, truths, strict=True):
        assert np.array_equal(tracker.init(frame, mask=truth).mask, truth)
    copies = [pickle.loads(pickle.dumps(trackers[0])), copy.copy(trackers[1])]
    for step in 3, 6:
        frame, *truths = scene(step)
        results = update_together(trackers, frame)
        assert results == update_together(copies, frame)
        assert all(shared(r.mask, t) > 0.75 for r, t in zip(results, truths, strict=True))


def test_the_memory_is_bounded_and_tells_two_objects_apart():
    frame = ground()
    red, blue = lay(frame, (200, 160)), lay(frame, (280, 160), BLUE)
    own = segmenter.Segmenter(Settings())
    own.prompt(frame, Box.of_mask(blue))
    best = max(own.look(frame, Box.of_mask(red | blue)), key=lambda proposal: proposal.quality)
    assert best.presence > 0 and shared(best.patch.mask(frame.shape), blue) > 0.75
    for _ in range(segmenter.POINTERS):
        own.remember(best)
    size = len(pickle.dumps(own))
    own.remember(best)
    assert len(pickle.dumps(own)) == size < 1e6


def test_clicks_select_a_small_object_add_another_and_remove_it():
    frame = ground((1920, 1080))
    red, blue = lay(frame, (900, 500)), lay(frame, (975, 500), BLUE)
    selector, clicks = Selector(frame), [(895, 508, True), (970, 508, True)]
    first = selector.mask(clicks[:1])
    assert shared(first, red) > 0.7
    assert shared(selector.mask(clicks), red | blue) > 0.7
    assert shared(selector.mask([(970, 508, False), clicks[0]]), red) > 0.7
    assert np.array_equal(selector.mask(clicks[:1]), first)
    assert not selector.mask([(5, 5, False)]).any()
    with pytest.raises(InputError, match="outside the 1920x1080 frame"):
        selector.mask([(2000, 5, True)])


def test_eval_runs_from_a_model_folder_in_worker_processes(tmp_path):
    write_clip(tmp_path / "clips/one", frames=6)
    options = ["--mode", "precise", "--model", str(model.location()), "--workers", "2"]
    assert run(["eval", str(tmp_path / "clips"), "--out", str(tmp_path / "out"), *options]) == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())["attention"]
    assert summary["success_auc"] > 0.6 and summary["settings"]["mode"] == "precise"


def test_tracking_loads_no_torch():
    code = "import sys, siamtrack; siamtrack.Tracker(mode='precise'); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
