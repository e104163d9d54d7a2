"""The rules for finding a lost target, and for rechecking a find."""

import pytest

from siamtrack.crops import Window
from siamtrack.tracking.redetection import GLANCE, TILE
from siamtrack.tracking.states import State, Verdict
from tests.core.scripted import RED_SCENE, Script, Thing, lost_script

LOOKALIKE = Thing(-150, 0.5, looks=40)
IMPOSTOR = Thing(400, 0.62, looks=9, detected=0.55)


def is_found(thing, *beside, frames=1, **options):
    return Verdict.REDETECTED in lost_script(*beside, **options).repeat(frames, thing)


def test_the_targets_colours_lead_straight_to_it():
    script = lost_script()
    assert script.show(Thing(950)) is Verdict.REDETECTED
    assert script.result.box == Thing(950).box and script.result.refound


@pytest.mark.parametrize("size", [28, 56, 130])
def test_tiles_cover_the_frame_at_several_scales(size):
    assert is_found(Thing(800, size=size), frames=400, scene=RED_SCENE)


def test_the_first_tile_is_the_nearest():
    script = Script(scene=RED_SCENE)
    for x in range(100, 1000, 100):
        script.show(Thing(x))
    script.repeat(4)
    (tile,) = script.detector.windows
    assert tile.cx > 900


def test_neither_a_find_nor_a_better_match_lies_outside_the_frame():
    outside = Thing(-226, 0, detected=0.9)
    script = Script(scene=RED_SCENE)
    script.show(Thing(-120))
    script.repeat(3)
    assert script.show(Thing(-205, detected=0), outside) is Verdict.UNVERIFIED
    script, near = lost_script(scene=RED_SCENE), IMPOSTOR._replace(x=-90)
    assert script.show(near) is Verdict.REDETECTED
    assert set(script.repeat(6, near, outside)) == {Verdict.ACCEPTED}


def test_a_proposal_that_no_close_up_could_save_is_not_looked_at_closely():
    counts = []
    for stain in (0, 0.7):
        script = lost_script()
        script.show(Thing(500, 0.4, stain=stain))
        counts.append(len(script.detector.windows))
    assert counts == [3, 2]


def test_frames_take_turns_at_two_proposed_places_and_at_one_tile():
    script, sides = lost_script(), []
    for _ in range(6):
        script.show()
        sides.append([max(window[3:]) for window in script.detector.windows])
    assert sides == [[GLANCE, GLANCE], [TILE]] * 3


def test_each_proposed_place_gets_its_turn():
    decoys = [Thing(x, 0) for x in range(300, 700, 100)]
    script = lost_script()
    script.loop.redetector._next_tile = lambda: Window(0, 0, 1, 16, 16)
    assert Verdict.REDETECTED in script.repeat(10, *decoys, Thing(900, stain=0.1))


def test_redetect_off_searches_only_near_the_last_place():
    assert not is_found(Thing(400), frames=9, redetect="off")
    assert is_found(Thing(60), redetect="off")


def test_a_find_stands_still():
    script = Script()
    for x in (20, 40, 60):
        script.show(Thing(x))
    script.repeat(4)
    script.show(Thing(600))
    script.show(Thing(600))
    assert script.head.windows[0].cx == Thing(600).box.centre[0]


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({}, True),
        ({"detected": 0.4}, False),
        ({"x": 500}, False),
        ({"size": 80}, False),
        ({"stain": 0.3}, False),
    ],
    ids=["plain", "weak", "far", "large", "stained"],
)
def test_a_find_must_score_more_the_more_it_differs(change, found):
    assert is_found(Thing(score=0.6, detected=0.46)._replace(**change)) == found


@pytest.mark.parametrize(("change", "wait"), [({"x": 500}, 30), ({"size": 80}, 50)])
def test_a_longer_absence_allows_a_greater_change(change, wait):
    script = lost_script()
    script.repeat(wait)
    assert script.show(Thing(score=0.6, detected=0.46)._replace(**change)) is Verdict.REDETECTED


@pytest.mark.parametrize(
    ("looks", "score", "found"),
    [(0, 0.56, True), (18, 0.56, False), (18, 0.9, True), (22, 0.9, False)],
)
def test_a_find_must_be_more_like_the_target_than_like_a_lookalike(looks, score, found):
    assert is_found(Thing(500, score, looks=looks), LOOKALIKE) == found


def misled(**options):
    script = lost_script(**options)
    assert script.show(IMPOSTOR) is Verdict.REDETECTED
    return script


def test_a_wrong_find_is_given_up_for_a_better_match_and_what_it_taught_is_dropped():
    script = misled()
    script.repeat(14, IMPOSTOR)
    assert script.template == (0, IMPOSTOR.looks)
    assert any(script.show(IMPOSTOR, Thing()) is Verdict.SWITCHED for _ in range(8))
    assert (script.loop.state, script.result.lost, script.x) == (State.SWITCHED, True, 0)
    assert script.template == (0,) and len(script.loop.appearance.exemplars) == 1
    assert script.show(IMPOSTOR, Thing(score=0.6)) is Verdict.ACCEPTED and script.result.refound


@pytest.mark.parametrize("options", [{"rechecks": False}, {"redetect": "off"}])
def test_rechecks_can_be_switched_off(options):
    script, near = lost_script(**options), IMPOSTOR._replace(x=60)
    assert script.show(near) is Verdict.REDETECTED
    assert Verdict.SWITCHED not in script.repeat(9, near, Thing(600))


@pytest.mark.parametrize(
    ("followed", "other", "switched"),
    [(0.55, 0.7, True), (0.55, 0.64, False), (0.3, 0.64, True)],
)
def test_a_better_match_must_be_clearly_better(followed, other, switched):
    verdicts = misled().repeat(8, IMPOSTOR._replace(detected=followed), Thing(900, other))
    assert (Verdict.SWITCHED in verdicts) == switched


def test_a_better_match_is_a_separate_object():
    script = misled()
    things = IMPOSTOR._replace(detected=0.3), Thing(IMPOSTOR.x + 33, 0, detected=0.9)
    assert Verdict.SWITCHED not in script.repeat(6, *things)


def test_a_recheck_takes_one_step_a_frame_for_a_while_around_the_box_and_afar():
    script, searched, around = misled(), [], []
    for frame in range(1, 70):
        script.show(IMPOSTOR)
        searched += [frame] * bool(script.detector.windows)
        close = (w for w in script.detector.windows if w.cx == IMPOSTOR.box.centre[0])
        around += [frame] * any(w.width == TILE for w in close)
    assert (searched, around) == (list(range(1, 54)), list(range(1, 54, 4)))


def test_a_recheck_ends_once_the_match_is_confirmed():
    script = misled()
    script.repeat(4, IMPOSTOR._replace(detected=0.8))
    assert Verdict.SWITCHED not in script.repeat(9, IMPOSTOR, Thing())
