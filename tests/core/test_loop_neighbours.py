"""The rules for pixel matches, neighbours and other targets, on a scripted head."""

import pytest

from siamtrack.heads.base import Peak
from siamtrack.tracking.neighbours import Claim
from siamtrack.tracking.states import State, Verdict
from tests.core.scripted import OTHER_SCENE, Script, ScriptedMaskHead, Thing, lost_script

UNSEEN = Thing(score=0)  # in plain view, and missed by the head


def held(thing, score=0.9):
    return [Claim(Peak.on(thing.box, score))]


def settled(*beside, frames=9, **options):
    """A script whose target has stood still, and whose next frame goes to the head."""
    script = Script(pixels=True, **options)
    script.repeat(frames, Thing(), *beside)
    script.loop.continuity.skips = 0
    return script


def test_three_frames_in_four_skip_the_head_and_still_move_the_box():
    script = Script(pixels=True)
    verdicts = [script.show(Thing(x)) for x in range(3, 25, 3)]
    assert verdicts == [Verdict.ACCEPTED, *[Verdict.UNCHANGED] * 3] * 2
    assert script.x == pytest.approx(24, abs=0.6) and not script.sides
    assert (script.result.score, script.result.doubtful) == (0.8, False)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (Thing(score=0.6), Thing()),
        (Thing(size=64), Thing(size=64)),
        (Thing(), Thing(stain=0.5)),
        (Thing(), Thing(20)),
    ],
    ids=["poor score", "changing size", "changed pixels", "moved far"],
)
def test_the_head_looks_unless_all_is_as_it_was(first, second):
    script = Script(pixels=True)
    script.show(first)
    assert script.show(second) is not Verdict.UNCHANGED


def test_nothing_is_skipped_with_masks_across_a_cut_or_near_another_target():
    scripts = [Script(ScriptedMaskHead(), pixels=True), Script(pixels=True), Script(pixels=True)]
    for script in scripts:
        script.show(Thing())
    scripts[1].scene, scripts[2].held = OTHER_SCENE, held(Thing(100))
    assert Verdict.UNCHANGED not in [script.show(Thing()) for script in scripts]


def test_skipped_frames_count_towards_a_refresh_and_a_change_of_size():
    script = settled(frames=21)
    assert len(script.template) == 2
    script, plain = Script(pixels=True), Script()
    for each in (script, plain):
        each.repeat(4, Thing())
        each.show(Thing(size=66))
    assert script.result.box.w > plain.result.box.w + 2


def test_pixels_hold_a_target_that_the_head_misses_but_doubtfully_and_not_for_long():
    script = settled()
    assert script.repeat(10, UNSEEN) == [Verdict.IN_PLACE] * 10
    assert script.result.doubtful and not script.result.lost
    assert script.show(UNSEEN) is Verdict.WEAK


def test_there_is_no_leap_while_the_target_is_in_its_place():
    script, far = settled(), Thing(100, 0.9, stain=0.1)
    assert script.show(UNSEEN, far) is Verdict.IN_PLACE
    assert script.x == pytest.approx(0, abs=0.5) and far.box in script.result.alternatives
    assert settled().show(far) is Verdict.ACCEPTED


@pytest.mark.parametrize("thing", [Thing(20, 0), Thing(score=0, stain=0.35)])
def test_pixels_that_are_off_a_steady_path_or_much_changed_hold_nothing(thing):
    assert settled().show(thing) is Verdict.WEAK


@pytest.mark.parametrize(
    ("other", "count"), [(Thing(200, 0), 1), (Thing(90, 0), 1), (Thing(90, 0, stain=1), 0)]
)
def test_pixels_find_the_lookalikes_that_the_head_does_not_show(other, count):
    assert len(settled(other, frames=1).loop.neighbours.tracks) == count


def test_a_lookalikes_track_follows_it_and_ends_after_it_has_gone():
    script = settled(Thing(110, 0), frames=1)
    for x in range(107, 70, -3):
        script.show(Thing(), Thing(x, 0))
    (claim,) = script.loop.neighbours.claims
    assert claim.peak.cx == pytest.approx(Thing(71).box.centre[0], abs=2)
    script.repeat(17, Thing())
    assert not script.loop.neighbours.claims


def test_a_peak_that_is_a_neighbours_is_not_taken():
    script = settled(Thing(70, 0))
    assert script.show(Thing(70, 0.9)) is Verdict.LOOKALIKE
    assert script.x == pytest.approx(0, abs=1)


def test_of_two_peaks_each_goes_to_its_own_object():
    script = Script()
    script.held = held(Thing(-30))
    script.show(Thing(-30, 0.95), Thing(32, 0.6))
    assert script.x == 32


def test_a_target_coasts_behind_a_neighbour_and_comes_out_on_its_way():
    script, verdicts = Script(), []
    script.held = held(Thing(150))
    for x in range(5, 260, 5):
        verdicts.append(script.show(Thing(150), *[Thing(x)] * (abs(x - 150) > 40)))
        assert script.x == pytest.approx(x, abs=3)
    assert set(verdicts) == {Verdict.ACCEPTED, Verdict.HIDDEN} and not script.detector.windows
    assert script.result.box.w == pytest.approx(56)


def test_a_target_that_never_comes_out_is_sought():
    script = Script()
    script.held = held(Thing(20))
    assert script.repeat(40, Thing(20)) == [Verdict.HIDDEN] * 40 and script.sides == [128]
    script.repeat(3, Thing(20))
    assert script.loop.state is State.LOST


def test_nothing_is_learned_while_a_neighbour_overlaps():
    script = Script()
    script.held = held(Thing(40))
    assert set(script.repeat(25, Thing(size=64))) == {Verdict.ACCEPTED}
    assert (len(script.template), script.result.box.w) == (1, 56)


@pytest.mark.parametrize(("score", "lost"), [(0.9, True), (0.7, False)])
@pytest.mark.parametrize("pixels", [False, True])
def test_of_two_targets_on_one_object_the_weaker_gives_way(score, lost, pixels):
    script = Script(pixels=pixels)
    script.show(Thing())
    script.held = [claim._replace(variance=400) for claim in held(Thing(), score)]
    script.show(Thing())
    assert script.result.lost == lost


def test_redetection_leaves_what_another_target_holds():
    script = lost_script()
    script.held = held(Thing(500))
    assert Verdict.REDETECTED not in script.repeat(5, Thing(500))
    assert Verdict.REDETECTED in script.repeat(6, Thing(500), Thing(800, 0.7)) and script.x == 800


def test_a_find_is_doubtful_until_it_is_confirmed():
    script, found = lost_script(), Thing(400, detected=0.6)
    script.repeat(6, found)
    assert script.result.doubtful
    script.repeat(3, Thing(400))
    assert not script.result.doubtful
