"""Each rule of the precise loop, on a scripted segmenter and a scripted Siamese tracker."""

import numpy as np
import pytest

from siamtrack.geometry import Box, overlap
from siamtrack.heads.base import Peak
from siamtrack.precise.loop import PROBATION
from siamtrack.precise.schedule import BURST, LONGEST, RATE
from siamtrack.tracking.neighbours import Claim
from tests.precise.scripted import FAR, HOME, NEAR, Script, disc, picture, shared


def on(result, box):
    return overlap(result.box, box) > 0.85


def vanished():
    """A script in which both trackers have lost the target."""
    script = Script()
    assert script.show(HOME, None, lost=True).lost
    return script


def test_a_still_scene_gets_few_looks_and_no_doubt():
    script = Script()
    results = script.repeat(3 * LONGEST)
    assert len(script.sam.looks) == 3
    assert all(on(r, HOME) and not (r.doubtful or r.lost or r.refound) for r in results)
    assert all(shared(r.mask, disc(HOME)) > 0.9 for r in results)


def test_a_changing_target_gets_more_looks_up_to_the_limit():
    script = Script()
    for seed in range(2, 32):
        script.show(frame=picture(HOME, seed=seed))
    assert 8 < len(script.sam.looks) <= BURST + 30 * RATE


@pytest.mark.parametrize(
    "doubt", [{"doubtful": True}, {"lost": True}, {"siamese": HOME._replace(w=90)}]
)
def test_doubt_brings_a_look_at_once(doubt):
    script = Script()
    script.show(**doubt)
    assert len(script.sam.looks) == 1


def test_a_disagreement_that_a_look_has_seen_brings_no_more():
    script = Script()
    script.repeat(8, HOME._replace(x=35, w=90))
    assert len(script.sam.looks) == 1 and not script.corrections


def test_between_looks_the_mask_follows_the_pixels_and_not_a_lagging_box():
    script = Script()
    for step in range(1, 4):
        box = HOME._replace(x=HOME.x + 3 * step)
        result = script.show(HOME._replace(x=HOME.x + step), box, frame=picture(box))
    assert not script.sam.looks and shared(result.mask, disc(box)) > 0.85


def test_the_siamese_tracker_steers_the_mask_through_a_leap():
    script, box = Script(), HOME._replace(x=200)
    result = script.show(box, box, frame=picture(box))
    assert on(result, box) and all(overlap(look, box) > 0.6 for look in script.sam.looks)


def test_boxes_that_agree_are_averaged_by_the_masks_quality():
    siamese = HOME._replace(x=HOME.x + 6)
    good, poor = (Script().show(siamese, HOME, q, doubtful=True).box.x for q in (1.0, 0.3))
    assert good == pytest.approx(HOME.x + 3, abs=0.7)
    assert poor == pytest.approx(HOME.x + 5.1, abs=0.7)


def test_a_loose_box_stays_loose():
    script = Script(Box(50, 70, 60, 60), disc(HOME), picture(HOME))
    assert script.show(lost=True).box == pytest.approx((55, 75, 50, 50), abs=1.5)


def test_a_jump_to_a_neighbour_is_disputed_and_then_undone():
    script = Script(frame=picture(HOME, NEAR))
    first = script.show(NEAR)
    assert on(first, HOME) and first.doubtful and first.alternatives == (NEAR,)
    assert shared(first.mask, disc(HOME)) > 0.9 and not script.corrections
    script.show(NEAR)
    assert script.corrections == [pytest.approx(HOME, abs=1.5)]
    assert not script.show(HOME).doubtful


def test_sam_moves_a_lost_siamese_tracker_at_once():
    script = Script()
    result = script.show(FAR, HOME, lost=True, score=0.1)
    assert on(result, HOME) and result.doubtful and not result.lost
    assert script.corrections == [pytest.approx(HOME, abs=1.5)]


def test_a_poor_mask_neither_overrules_nor_is_remembered():
    script = Script(frame=picture(HOME, FAR))
    result = script.show(FAR, HOME, 0.4)
    assert on(result, FAR) and result.doubtful and not script.corrections
    script.show(FAR, FAR, 0.4, refound=True)
    assert not script.sam.memories
    script.repeat(LONGEST, FAR, FAR)
    assert script.sam.memories == [0.9]


def test_sam_also_looks_where_the_siamese_tracker_is():
    script = Script(frame=picture(HOME, FAR))
    result = script.show(FAR, FAR)
    assert len(script.sam.looks) == 2 and on(result, FAR) and not result.doubtful


def test_of_two_good_masks_the_one_like_the_last_wins():
    result = Script().show(sam={HOME: 0.8, HOME._replace(h=15): 0.85}, doubtful=True)
    assert shared(result.mask, disc(HOME)) > 0.9


def test_a_sure_track_that_sam_cannot_see_is_doubtful_and_keeps_its_shape():
    script = Script()
    script.sam.presence = -1
    script.repeat(LONGEST)
    last = script.repeat(20, FAR)[-1]
    assert on(last, FAR) and last.doubtful and not last.lost
    assert shared(last.mask, disc(FAR)) > 0.85


def test_an_unsure_track_that_sam_cannot_see_is_lost_and_found_again():
    script = Script()
    script.show(HOME, None, doubtful=True)
    results = script.repeat(6, HOME, None, score=0.45)
    assert not results[0].lost and results[0].doubtful
    assert results[-1].lost and results[-1].mask is None and not results[-1].doubtful
    found = [r for r in script.repeat(6, score=0.45) if not r.lost]
    assert [r.refound for r in found] == [True] + [False] * (len(found) - 1)


def test_sam_finds_the_target_beside_its_last_place():
    script, box = vanished(), HOME._replace(x=170)
    results = script.repeat(8, FAR._replace(x=360), box, frame=picture(box), lost=True)
    found = next(result for result in results if not result.lost)
    assert on(found, box) and found.refound and found.doubtful and script.corrections


def test_finding_again_needs_a_better_mask_than_following():
    assert not Script().show(lost=True, quality=0.6).lost
    assert all(r.lost for r in vanished().repeat(12, lost=True, quality=0.6))


def test_a_find_by_the_siamese_tracker_is_checked_at_once():
    result = vanished().show(FAR, FAR, refound=True)
    assert result.refound and not result.doubtful and shared(result.mask, disc(FAR)) > 0.9


def test_sam_alone_does_not_take_an_object_of_other_colours():
    results = vanished().repeat(8, HOME, NEAR, frame=picture(NEAR, gain=0.2), lost=True)
    assert all(result.lost for result in results)


def test_after_an_absence_the_track_is_doubtful_for_a_while():
    script = vanished()
    script.repeat(4, HOME, None, lost=True)
    results = [script.show(refound=True), *script.repeat(PROBATION)]
    assert [result.doubtful for result in results] == [True] * PROBATION + [False]


def test_a_long_absence_gets_few_looks():
    script = vanished()
    script.repeat(28, FAR, None, lost=True)
    assert len(script.sam.looks) == 8
    script.repeat(3 * LONGEST, FAR, None, lost=True)
    assert script.sam.looks[8:] == [FAR] * 3


def test_sam_does_not_take_another_targets_object():
    script = Script(frame=picture(HOME, NEAR))
    script.held = [Claim(Peak.on(NEAR))]
    assert script.show(HOME, NEAR, lost=True).lost
    assert on(Script(frame=script.frame).show(HOME, NEAR, lost=True), NEAR)


def test_a_tiny_target_stays_with_the_siamese_tracker_until_it_grows():
    tiny, moved = Box(60, 80, 6, 6), Box(70, 80, 6, 6)
    script = Script(tiny)
    result = script.repeat(2 * LONGEST, moved, None)[-1]
    assert result.box == moved == Box.of_mask(result.mask) and not result.doubtful
    script.show(HOME, doubtful=True)
    assert script.first.sum() == 36 and not script.sam.prompts and not script.sam.looks
    assert shared(script.show(HOME).mask, disc(HOME)) > 0.9 and script.sam.prompts == [HOME]


def test_a_target_that_becomes_tiny_is_not_doubted_for_that():
    script, tiny = Script(), Box(77, 97, 6, 6)
    script.show(tiny, None)
    looks = len(script.sam.looks)
    last = script.repeat(2 * LONGEST, tiny, None)[-1]
    assert len(script.sam.looks) == looks and last.mask.any() and not last.doubtful


def test_a_given_mask_is_kept_and_guides_the_next_frame():
    ring = disc(HOME) & ~disc(Box(70, 90, 20, 20))
    script = Script(mask=ring)
    assert np.array_equal(script.first, ring) and shared(script.show().mask, ring) > 0.9


def test_a_visible_target_has_a_mask_wherever_its_box_is():
    script, random = Script(), np.random.default_rng(0)
    for _ in range(60):
        box = Box(*random.uniform((-30, -30, 0.2, 0.2), (410, 210, 30, 30)))
        result = script.show(box, None)
        assert result.mask.any() and result.rotated_box.shape == (4, 2)


@pytest.mark.parametrize("shown", [True, False])
def test_a_users_correction_moves_the_mask_and_drops_recent_memories(shown):
    script = Script(frame=picture(HOME, FAR))
    script.repeat(LONGEST)
    script.loop.correct(FAR, script.frame if shown else None)
    assert not script.sam.memories and (FAR in script.sam.prompts) == shown
    result = script.show(FAR, FAR)
    assert shared(result.mask, disc(FAR)) > 0.9 and not result.doubtful
    assert len(script.sam.looks) == 2 - shown
