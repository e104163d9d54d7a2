"""The rules for pixel matches, neighbours and other targets, on a scripted head."""

from types import SimpleNamespace

import pytest

from siamtrack.heads.base import Peak
from siamtrack.tracking.neighbours import Claim
from siamtrack.tracking.states import State, Verdict
from tests.core.scripted import (
    HOME,
    OTHER_SCENE,
    SURVEY,
    Script,
    ScriptedMaskHead,
    Thing,
    lost_script,
)

UNSEEN = Thing(score=0)  # in plain view, and missed by the head


def held(thing, score=0.9):
    return [Claim(Peak.on(thing.box, score))]


def settled(*beside, frames=9, **options):
    """A script whose target has stood still, and whose next frame goes to the head."""
    script = Script(pixels=True, **options)
    script.repeat(frames, Thing(), *beside)
    script.loop.continuity.skips = 0
    return script


def looks(script, things):
    """The frames, counted from 1, at which the head looks."""
    verdicts = (script.show(thing) for thing in things)
    return [frame for frame, v in enumerate(verdicts, 1) if v is not Verdict.UNCHANGED]


def test_a_rigid_target_skips_the_head_for_longer_and_longer_and_still_moves_the_box():
    script = Script(pixels=True)
    assert looks(script, map(Thing, range(3, 120, 3))) == [1, 5, 18, 31]
    assert script.x == pytest.approx(117, abs=0.3) and not script.sides
    assert (script.result.score, script.result.doubtful) == (0.8, False)


def biased(script, wider=0.0, right=0.0):
    """The head's boxes are off by this many pixels."""
    search = script.head.search

    def off(*arguments):
        response = yield from search(*arguments)
        peaks = [peak._replace(cx=peak.cx + right, w=peak.w + wider) for peak in response.peaks]
        return response._replace(peaks=peaks)

    script.head.search = off
    return script


def test_unchanged_pixels_outweigh_the_heads_jitter_and_are_not_learned_again():
    script = biased(Script(pixels=True), wider=3, right=2)
    script.repeat(45, Thing())
    assert script.result.box == pytest.approx(Thing().box, abs=0.1) and len(script.template) == 1


@pytest.mark.parametrize(("right", "skipped"), [(1.2, 3), (2.5, 1), (4, 0)])
def test_the_more_the_head_and_changing_pixels_disagree_the_fewer_frames_are_skipped(
    right, skipped
):
    script = matching(biased(Script(pixels=True), right=right), Thing(score=0.88))
    script.loop.continuity.remember = lambda *_: None
    assert looks(script, [Thing()] * 5)[1] == skipped + 2


def test_unchanged_pixels_do_not_hold_a_box_that_has_yet_to_fit():
    script = Script(pixels=True)
    script.repeat(9, Thing(size=90))
    assert script.result.box.w > 85


def test_pixels_are_sought_off_the_prediction_only_while_they_last():
    script = Script(pixels=True)
    script.show(Thing(8, 0.55))
    assert script.loop.continuity.match is None
    script = settled()
    script.show(Thing(8, 0.55))
    assert script.loop.continuity.match


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (Thing(score=0.62), Thing()),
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


def test_nothing_is_skipped_across_a_cut_or_near_another_target():
    scripts = [Script(pixels=True), Script(pixels=True)]
    for script in scripts:
        script.show(Thing())
    scripts[0].scene, scripts[1].held = OTHER_SCENE, held(Thing(100))
    assert Verdict.UNCHANGED not in [script.show(Thing()) for script in scripts]


def test_skipped_frames_count_towards_a_refresh_and_a_change_of_size():
    script = Script(pixels=True)
    assert looks(script, [Thing()] * 30 + [Thing(size=66)]) == [1, 5, 18, 31]
    assert len(script.template) == 1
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
    ("other", "count"), [(Thing(180, 0), 1), (Thing(90, 0), 1), (Thing(90, 0, stain=1), 0)]
)
def test_pixels_find_the_lookalikes_that_the_head_does_not_show(other, count):
    assert len(settled(other, frames=SURVEY).loop.neighbours.tracks) == count


def test_a_lookalikes_track_follows_it_and_ends_after_it_has_gone():
    script = settled(Thing(110, 0), frames=SURVEY)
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
    assert script.repeat(40, Thing(20)) == [Verdict.HIDDEN] * 40 and script.sides == [96]
    script.repeat(3, Thing(20))
    assert script.loop.state is State.LOST


@pytest.mark.parametrize(("score", "grows"), [(0.7, False), (0.8, True)])
def test_while_a_neighbour_overlaps_only_a_clear_match_teaches_and_only_the_size(score, grows):
    script = Script()
    script.held = held(Thing(40))
    assert set(script.repeat(25, Thing(score=score, size=64))) == {Verdict.ACCEPTED}
    assert (len(script.template), script.result.box.w > 56) == (1, grows)


def test_a_clear_target_is_not_doubtful_for_touching_another():
    script = settled()
    script.held = held(Thing(50))
    assert script.show(Thing()) is Verdict.ACCEPTED and not script.result.doubtful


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


def test_a_low_score_is_no_change_of_pose_for_an_unproved_find():
    script = lost_script()
    script.repeat(2, Thing(400, detected=0.6))
    assert script.show(Thing(400, 0.3, detected=0)) is Verdict.WEAK


def test_a_find_is_doubtful_until_it_is_confirmed():
    script, found = lost_script(), Thing(400, detected=0.6)
    script.repeat(6, found)
    assert script.result.doubtful
    script.repeat(4, Thing(400))
    assert not script.result.doubtful


def matching(script, *matches):
    """Scripts the pixel template too: it finds these things, with their scores as correlations."""
    peaks = [Peak.on(thing.box, thing.score) for thing in matches]
    script.loop.continuity.template = SimpleNamespace(
        matches=lambda *_: peaks,
        best_match=lambda *given: peaks[0] if peaks[0].score >= given[-1] else None,
    )
    return script


@pytest.mark.parametrize(("score", "skipped"), [(0.9, True), (0.85, False)])
def test_only_a_close_match_skips_the_head(score, skipped):
    script = Script(pixels=True)
    script.show(Thing())
    verdict = matching(script, Thing(score=score)).show(Thing())
    assert (verdict is Verdict.UNCHANGED) == skipped


@pytest.mark.parametrize(
    ("score", "beside", "verdict"),
    [(0.85, 200, Verdict.IN_PLACE), (0.7, 200, Verdict.WEAK), (0.7, 45, Verdict.IN_PLACE)],
)
def test_a_partial_match_will_do_only_where_a_neighbour_overlaps(score, beside, verdict):
    script = matching(settled(), Thing(score=score))
    script.held = held(Thing(beside))
    assert script.show(UNSEEN) is verdict


def test_frames_beside_a_neighbour_do_not_use_up_the_pixels_time():
    script = settled()
    script.held = held(Thing(45))
    script.repeat(15, UNSEEN)
    script.held = ()
    assert script.show(UNSEEN) is Verdict.IN_PLACE


def test_a_match_that_is_a_neighbours_is_not_taken():
    script = matching(Script(), Thing(20, 0.95))
    script.held = held(Thing(20), score=0.1)
    assert script.show() is Verdict.HIDDEN


@pytest.mark.parametrize(
    ("other", "count"), [(Thing(90, 0.9), 1), (Thing(90, 0.7), 0), (Thing(90, 0.9, stain=1), 0)]
)
def test_a_lookalike_matches_closely_and_has_the_targets_colours(other, count):
    script = matching(settled(), Thing(), other)
    script.show(Thing(score=0.6), other._replace(score=0))
    assert len(script.loop.neighbours.tracks) == count


def test_after_one_lookalike_the_next_is_noticed_even_on_clear_frames():
    script = settled(Thing(180, 0), frames=SURVEY)
    script.repeat(17, Thing())
    assert not script.loop.neighbours.tracks and script.loop.camera.thumbnail
    script.repeat(13, Thing(), Thing(-110, 0))
    assert len(script.loop.neighbours.tracks) == 1


def test_a_track_ends_where_another_target_is_and_takes_no_distant_peak():
    script = settled(Thing(90, 0))
    script.show(Thing(), Thing(-90, 0))
    assert sorted(round(t.last.cx - HOME[0]) for t in script.loop.neighbours.tracks) == [-90, 90]
    script.held = held(Thing(90))
    script.show(Thing())
    assert len(script.loop.neighbours.tracks) == 1


def test_one_lookalike_gets_one_track():
    script = matching(settled(), Thing(), Thing(90, 0.95), Thing(98, 0.9))
    script.show(Thing(score=0.6), Thing(94, 0))
    assert len(script.loop.neighbours.tracks) == 1


def test_the_cameras_jolt_moves_the_target_and_its_lookalikes():
    script = settled(Thing(90, 0))
    script.loop.camera.advance = lambda thumbnail: None
    script.loop.camera.jolt = 40
    assert script.show(Thing(40), Thing(130, 0)) is Verdict.ACCEPTED
    assert script.sides == [96] and len(script.loop.neighbours.tracks) == 1


def test_a_lost_target_comes_to_rest_in_the_scene():
    script = Script()
    script.loop.camera.advance = lambda thumbnail: None
    script.loop.camera.shift = 5
    script.repeat(30)
    before = script.x
    script.show()
    assert script.x - before == pytest.approx(5, abs=0.3)


def test_a_mask_holds_nothing_under_a_neighbour():
    script = matching(Script(ScriptedMaskHead()), Thing())
    script.held = held(Thing(45))
    assert script.show(UNSEEN) is Verdict.IN_PLACE


def test_a_partial_match_moves_the_box_but_hardly_the_velocity():
    script = matching(settled(), Thing(6, 0.6))
    script.held = held(Thing(50))
    assert script.show(UNSEEN) is Verdict.IN_PLACE and script.x == 6
    assert abs(script.loop.motion.filter.velocity) < 1


def test_the_head_looks_at_every_frame_while_a_find_is_in_doubt():
    script = lost_script(pixels=True)
    assert Verdict.UNCHANGED not in script.repeat(9, Thing(400, detected=0.6))


@pytest.mark.parametrize(("x", "kept"), [(55, True), (400, False)])
def test_a_small_correction_keeps_the_velocity(x, kept):
    script = Script()
    for place in range(10, 60, 10):
        script.show(Thing(place))
    list(script.loop.correct(Thing(x).box, None))
    script.show()
    assert script.x == pytest.approx(x + 10 * kept, abs=1)


def test_pixels_do_not_hold_a_find_that_the_head_has_not_confirmed():
    script = lost_script(pixels=True)
    assert script.show(Thing(400)) is Verdict.REDETECTED
    assert script.show(Thing(400, 0)) is Verdict.WEAK


def test_a_small_target_that_outruns_the_window_is_found_at_once_and_keeps_its_speed():
    script = Script(widest=224)
    assert script.show(Thing(200)) is Verdict.REDETECTED and not script.result.refound
    assert script.show(Thing(400)) is Verdict.ACCEPTED


def test_a_clear_target_that_touches_an_identical_object_is_doubtful():
    script = settled(Thing(70, 0))
    for x in range(67, 50, -3):
        script.show(Thing(), Thing(x, 0))
    assert script.loop.verdict is Verdict.IN_PLACE and script.result.doubtful
