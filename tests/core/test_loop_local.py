"""The rules of the local search, and of the verdict on its candidate."""

import pytest

from siamtrack.tracking.states import State, Verdict
from tests.core.scripted import HOME, OTHER_SCENE, SCENE, SURVEY, Script, Thing, lost_script

LOOKALIKE = Thing(-150, 0.5, looks=40)


@pytest.mark.parametrize(
    ("thing", "side"),
    [(Thing(), 96), (Thing(score=0.65), 128), (Thing(12), 128), (Thing(20), 224)],
)
def test_the_clearer_a_frame_the_smaller_the_next_window(thing, side):
    script = Script()
    script.show(thing)
    script.show(thing)
    assert script.sides[0] == side


@pytest.mark.parametrize(
    ("thing", "sides"),
    [
        (Thing(score=0.49), [96, 224]),
        (Thing(30), [96, 224, 96]),
        (Thing(score=0.4), [96, 352]),
        (Thing(150), [96, 352, 96]),
    ],
)
def test_a_doubtful_or_off_centre_match_is_sought_again_in_a_wider_window(thing, sides):
    script = Script()
    script.show(Thing())
    assert script.show(thing) is Verdict.ACCEPTED
    assert script.sides == sides


def test_a_close_up_and_its_sparse_window_share_the_score():
    script = Script()
    assert script.show(Thing(30, 0.81, sparse=0.49)) is Verdict.ACCEPTED
    assert script.result.score == pytest.approx(0.63)


def test_a_close_up_is_centred_on_its_peak_and_takes_no_other():
    script = Script()
    script.show(Thing(60, 0.6), Thing(20, 0.9, sparse=0))
    assert script.head.windows[1][:3] == (HOME[0] + 60, HOME[1], 1) and script.x == 60


def test_a_near_match_stands_against_a_far_one_that_a_close_up_shows_to_be_poor():
    script = Script()
    script.show(Thing())
    script.show(Thing(score=0.45, sparse=0), Thing(100, 0.2, sparse=0.9))
    assert script.sides == [96, 352, 96] and script.x == 0 and not script.result.lost


def test_a_head_that_needs_the_true_scale_gets_no_sparse_window():
    script = Script(coarseness=0)
    script.show(Thing(30))
    assert script.sides == [224] and script.head.windows[0][2:] == (1, 224, 224)


@pytest.mark.parametrize(("redetect", "between"), [("on", []), ("off", [224])])
def test_once_lost_the_local_search_is_one_wide_window_in_turn_with_the_rest(redetect, between):
    script, sides = Script(redetect=redetect), []
    for _ in range(7):
        script.show()
        sides.append(script.sides)
    assert sides == [[224, 352]] * 3 + [[224], between] * 2


def test_a_lost_frame_without_a_local_search_keeps_the_last_score():
    script = Script()
    for _ in range(7):
        script.show(Thing(score=0.15))
        assert script.result.lost and script.result.score == pytest.approx(0.15)


def test_the_search_is_centred_ahead_of_a_moving_target():
    script = Script()
    for x in range(10, 90, 10):
        script.show(Thing(x))
    assert script.head.windows[0].cx == pytest.approx(Thing(80).box.centre[0], abs=0.5)


@pytest.mark.parametrize(
    "other", [Thing(100), Thing(-30, size=140), Thing(-30, stain=1)], ids=["far", "large", "blue"]
)
def test_place_size_and_colour_outweigh_a_slightly_higher_score(other):
    script = Script()
    script.show(other, Thing(30, 0.76))
    assert script.x == 30


def test_the_size_follows_part_of_the_way_and_less_for_a_poor_score():
    widths = []
    for score in (0.5, 0.9):
        script = Script()
        script.show(Thing(score=score, size=70))
        widths.append(script.result.box.w)
    assert 56 < widths[0] < widths[1] < 65


def test_a_match_outside_the_frame_is_ignored():
    script = Script()
    script.show(Thing(-150))
    script.scene = script.scene.copy()
    script.scene[:, 0] = 48, 48, 208  # samples beyond the edge repeat it
    assert script.show(Thing(-226)) is Verdict.WEAK


@pytest.mark.parametrize(
    ("thing", "verdict"),
    [
        (Thing(30, 0.4), Verdict.ACCEPTED),
        (Thing(30, 0.36), Verdict.WEAK),
        (Thing(0, 0.25), Verdict.ACCEPTED),
        (Thing(0, 0.19), Verdict.WEAK),
        (Thing(0, 0.36, stain=0.3), Verdict.WEAK),
    ],
)
def test_a_low_score_is_a_loss_unless_place_and_colours_are_as_expected(thing, verdict):
    assert Script().show(thing) is verdict


@pytest.mark.parametrize(("score", "verdict"), [(0.7, Verdict.WEAK), (0.8, Verdict.ACCEPTED)])
def test_wrong_colours_are_a_loss_unless_the_score_is_unmistakable(score, verdict):
    assert Script().show(Thing(score=score, stain=1)) is verdict


def test_colours_that_change_slowly_are_learned():
    script = Script()
    verdicts = [script.show(Thing(score=0.7, stain=step / 20)) for step in range(21)]
    assert set(verdicts) == {Verdict.ACCEPTED}


def test_colours_allow_for_the_light_of_the_whole_scene():
    script = Script()
    script.gain = 0.5
    assert script.show(Thing(score=0.7)) is Verdict.ACCEPTED


@pytest.mark.parametrize(
    ("score", "verdict"), [(0.45, Verdict.UNVERIFIED), (0.55, Verdict.ACCEPTED)]
)
def test_a_long_jump_with_a_poor_score_must_be_verified(score, verdict):
    assert Script().show(Thing(60, score, detected=0)) is verdict


@pytest.mark.parametrize(
    ("thing", "verdict"),
    [
        (Thing(30, 0.44), Verdict.WEAK),
        (Thing(0, 0.44), Verdict.WEAK),
        (Thing(30, 0.52, detected=0), Verdict.ACCEPTED),
        (Thing(60, detected=0), Verdict.UNVERIFIED),
        (Thing(60), Verdict.REDETECTED),
    ],
)
def test_after_a_miss_a_match_must_score_more_and_be_close_or_verified(thing, verdict):
    script = Script()
    script.show()
    assert script.show(thing) is verdict
    assert script.result.refound == (not script.result.lost)


def test_the_third_miss_in_a_row_starts_the_search_of_the_whole_frame():
    script, seen = Script(), []
    for things in ([], [], [Thing()], [], [], []):
        script.show(*things)
        seen.append((script.loop.state, bool(script.detector.windows)))
    missed = [(State.MISSED, False)] * 2
    assert seen == [*missed, (State.TRACKING, False), *missed, (State.LOST, True)]


def test_once_lost_even_a_match_in_the_last_place_must_be_verified():
    script = lost_script()
    assert script.repeat(2, Thing(detected=0)) == [Verdict.WEAK, Verdict.UNVERIFIED]
    assert script.show(Thing()) is Verdict.REDETECTED


def test_a_cut_loses_the_target_at_once_and_moves_nothing():
    script = Script()
    script.scene = OTHER_SCENE
    assert script.show(Thing(10)) is Verdict.CUT
    assert (script.loop.state, script.x, script.result.lost) == (State.LOST, 0, True)
    assert script.repeat(2, Thing(10, detected=0)) == [Verdict.WEAK, Verdict.UNVERIFIED]
    assert script.result.score <= script.head.tuning.regain


def test_a_picture_that_always_changes_much_has_no_cuts():
    script, verdicts = Script(), []
    for scene in (OTHER_SCENE, SCENE) * 4:
        script.scene = scene
        verdicts.append(script.show(Thing()))
    assert Verdict.CUT not in verdicts[2:]


def test_a_jump_on_to_a_known_lookalike_is_refused():
    for looks, verdict in ((40, Verdict.LOOKALIKE), (0, Verdict.ACCEPTED)):
        script = Script()
        script.repeat(SURVEY, Thing(), LOOKALIKE)
        assert script.show(Thing(30, looks=looks)) is verdict
        assert script.x == (0 if looks else 30)


def test_a_lookalike_in_the_targets_place_is_refused_only_after_a_miss():
    for misses, verdict in ((0, Verdict.ACCEPTED), (1, Verdict.LOOKALIKE)):
        script = Script()
        script.repeat(SURVEY, Thing(), LOOKALIKE)
        script.repeat(misses)
        assert script.show(Thing(looks=40)) is verdict


@pytest.mark.parametrize(("score", "x"), [(0.15, 50), (0.05, 0)])
def test_while_lost_the_box_follows_a_faint_peak_and_keeps_its_size(score, x):
    script = Script()
    assert script.show(Thing(50, score, size=70)) is Verdict.WEAK
    assert script.result.box == Thing(x).box


def test_while_lost_the_box_coasts_and_slows():
    script, xs = Script(), []
    for things in [[Thing(x)] for x in range(10, 60, 10)] + [[], []]:
        script.show(*things)
        xs.append(script.x)
    assert 0 < xs[-1] - xs[-2] < 0.95 * (xs[-2] - xs[-3])
