"""Scores worked out by hand, for trackers that follow a script."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from siamtrack.errors import InputError
from siamtrack.evaluation.metrics import clipped_overlaps, success_auc
from siamtrack.evaluation.pixels import rasterise
from siamtrack.evaluation.protocols.anchor import anchors_of
from siamtrack.evaluation.protocols.reset import Reset
from siamtrack.evaluation.scoring import PROTOCOLS, evaluate, measure
from siamtrack.formats.vot import Mask
from siamtrack.geometry import Box
from tests.evaluation.scenes import ELSEWHERE, TARGET, scripted, still

HALF = Box(10, 10, 10, 10)


def test_success_needs_more_than_each_threshold():
    assert success_auc([TARGET], [TARGET]) == approx(20 / 21)
    assert success_auc([HALF, ELSEWHERE], [TARGET, [np.nan] * 4]) == approx(10 / 21)


def test_one_pass_weighs_sequences_equally_but_pools_ao():
    scores = evaluate(scripted(misses=range(4, 8)), [still(4, name="a"), still(10, (8, 9), "b")])
    assert scores.values["success_auc"] == approx(0.75 * 20 / 21)
    assert scores.values["precision"] == scores.values["normalised_precision"] == 0.75
    assert scores.values["ao"] == scores.values["sr50"] == approx(6 / 10)
    assert scores.sequences["b"]["ao"] == approx(3 / 7)


def test_normalised_precision_is_in_the_truths_size():
    for offset, share in (3, 1), (5, 0.25):
        values = evaluate(scripted(box=Box(10 + offset, 10, 20, 10)), [still(4)]).values
        assert (values["precision"], values["normalised_precision"]) == (1, share)


def test_got10k_shifts_a_box_that_starts_outside():
    assert clipped_overlaps(np.array([(-5, 0, 9, 9)]), np.array([(0, 0, 9, 9)]), (50, 50)) == 1


def test_lasot_counts_absence_as_misses_and_carries_boxes_forward():
    sequence = replace(still(5, absent=[3]), layout="lasot")
    sequence.rows[4, 0] = -1  # 0 in the file
    protocol = PROTOCOLS["one-pass"]
    [run] = protocol.run(scripted(misses=[4]), sequence)
    run.regions[2] = 0
    values = protocol.combine([measure(protocol, sequence, [run]).tally]).values
    assert (values["success_auc"], values["precision"]) == approx((3 / 5 * 20 / 21, 4 / 5))


def test_a_late_target_is_tracked_from_its_first_frame():
    assert evaluate(scripted(), [still(6, absent=[0, 1])]).values["success_auc"] == approx(20 / 21)


def test_reset_restarts_five_frames_on_or_when_the_target_is_back():
    sequence = still(20, absent=[1, 14, 15])
    [run] = Reset().run(scripted(misses=[2, 9]), sequence)
    codes = "".join(str(r) if isinstance(r, int) else "." for r in run.regions)
    assert codes == "1.200001.20000001..."


def test_reset_scores():
    protocol = Reset(2019)
    values = evaluate(scripted(misses=[21], box=HALF), [still(100)], protocol).values
    assert (values["reset_accuracy"], values["reset_failures"]) == (0.5, 1)
    assert values["reset_robustness"] == approx(math.exp(-0.3))
    # One fragment fails after 20 frames; the other lasts 73, which is where the curve ends.
    assert values["reset_eao"] == approx(np.mean([(10 / j + 0.5) / 2 for j in range(46, 74)]))
    assert math.isnan(evaluate(scripted(), [still(30)], "vot-reset").values["reset_eao"])


def test_anchors_avoid_absence_and_face_the_farther_end():
    placed = anchors_of(still(130, absent=range(48, 60)))
    assert placed == [(0, 1), (47, 1), (100, -1), (129, -1)]
    assert anchors_of(replace(still(4), anchors=np.array([0, -1, 1, 0]))) == [(1, -1), (2, 1)]


def test_anchor_runs_fail_after_ten_poor_frames():
    sequence = replace(still(40), anchors=np.r_[1, np.zeros(38), -1])
    assert (
        evaluate(scripted(range(10, 19)), [sequence], "vot-anchor").values["anchor_robustness"] == 1
    )
    values = evaluate(scripted(range(10, 20)), [sequence], "vot-anchor").values
    assert values["anchor_robustness"] == approx((10 + 20) / 80)
    assert values["anchor_accuracy"] == approx((9 + 19) / 30)
    assert values["anchor_eao"] == approx(np.mean([14 / (j - 1) for j in range(115, 755)]))


def test_a_lost_frame_ranks_below_every_tracked_one():
    gone = range(10, 20)
    sequence = still(30, absent=gone)
    honest = scripted(lost=gone, score=lambda frame: float(frame in gone))
    values = evaluate(honest, [sequence], "long-term").values
    assert (values["long_term_precision"], values["long_term_recall"]) == approx((1, 19 / 20))
    unaware = evaluate(scripted(), [sequence], "long-term").values
    assert unaware["long_term_precision"] == approx(19 / 29)
    [run] = PROTOCOLS["long-term"].run(honest, sequence)
    assert np.flatnonzero(run.lost).tolist() == list(gone)


def test_davis_skips_the_ends_and_gives_a_lost_frame_no_mask():
    mask = Mask.of(rasterise(TARGET, (0, 0, 64, 48)))
    sequence = replace(still(6), shapes=(mask,) * 6)
    values = evaluate(scripted(misses=[5], lost=[2]), [sequence], "davis").values
    assert values["davis_j"] == values["davis_f"] == 0.75
    with pytest.raises(InputError, match="needs masks"):
        evaluate(scripted(), [still(6)], "davis")


@pytest.mark.parametrize("name", ["one-pass", "vot-reset", "vot-anchor", "long-term"])
def test_the_first_failure_is_found(name):
    protocol, sequence = PROTOCOLS[name], still(40)
    for misses, frame in ((), None), (range(12, 30), 12):
        failure = measure(protocol, sequence, protocol.run(scripted(misses), sequence)).failure
        assert (failure and failure.frame) == frame
