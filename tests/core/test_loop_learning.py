"""The rules for learning a target's looks, its lookalikes and its mask."""

import pytest

from siamtrack.tracking.states import Verdict
from tests.core.scripted import OTHER_SCENE, SURVEY, Script, ScriptedMaskHead, Thing


def refreshes(script, count, thing):
    """The frames, counted from 1, that become the recent exemplar."""
    for frame in range(1, count + 1):
        script.show(thing._replace(looks=frame))
        if script.template[-1] == frame:
            yield frame


def surveys(script, count, thing):
    for frame in range(1, count + 1):
        script.show(thing)
        if script.surveyed:
            yield frame


@pytest.mark.parametrize(
    ("score", "frames"), [(0.8, [20, 40]), (0.6, list(range(4, 41, 4))), (0.45, [])]
)
def test_the_recent_exemplar_is_renewed_sooner_as_the_score_falls_but_not_on_a_poor_one(
    score, frames
):
    script = Script()
    assert list(refreshes(script, 40, Thing(score=score))) == frames
    assert script.template[0] == 0


@pytest.mark.parametrize("options", [{"update": "off"}, {"refresh_every": None}])
def test_refreshing_can_be_switched_off(options):
    assert list(refreshes(Script(**options), 21, Thing(score=0.6))) == []


def test_a_frame_with_unusual_colours_is_not_learned():
    script = Script()
    script.repeat(19, Thing())
    assert script.show(Thing(score=0.9, stain=0.3)) is Verdict.ACCEPTED
    assert len(script.template) == 1


def test_surveys_take_a_quarter_a_frame_and_grow_rarer():
    frames = [first + quarter for first in (1, 26, 101, 326) for quarter in range(SURVEY)]
    assert list(surveys(Script(), 400, Thing())) == frames


def test_there_is_no_survey_while_the_target_is_unsure():
    assert list(surveys(Script(), 9, Thing(score=0.55))) == []


def test_a_survey_leaves_out_what_is_off_the_frame():
    script = Script()
    list(script.loop.correct(Thing(-170).box, None))
    assert len(list(surveys(script, SURVEY, Thing(-170)))) == 2


@pytest.mark.parametrize(
    ("other", "noted"),
    [
        (Thing(150, 0.3), True),
        (Thing(-150, 0.3), True),
        (Thing(150, 0.1), False),
        (Thing(50, 0.3), False),
        (Thing(210, 0.3), False),
    ],
)
def test_a_lookalike_scores_well_is_seen_whole_and_does_not_touch_the_target(other, noted):
    script = Script()
    script.repeat(SURVEY, other, Thing())
    assert bool(script.loop.appearance.lookalikes) == noted


def test_a_mask_holds_a_target_that_the_head_misses_for_six_frames_in_a_row():
    script = Script(ScriptedMaskHead())
    for _ in range(2):
        assert script.repeat(6, Thing(10, 0)) == [Verdict.PROPAGATED] * 6
        assert not script.result.lost and script.x == pytest.approx(10, abs=1)
        script.show(Thing(10))
    assert script.repeat(7, Thing(10, 0))[-1] is Verdict.WEAK


def test_a_propagated_frame_teaches_its_looks_and_its_colours():
    script = Script(ScriptedMaskHead())
    script.show(Thing(score=0, looks=7))
    assert script.template == (0, 7)
    for stain in (0.1, 0.2, 0.3, 0.4, 0.5):
        assert script.show(Thing(score=0, stain=stain)) is Verdict.PROPAGATED
    assert script.show(Thing(score=0.5, stain=0.5)) is Verdict.ACCEPTED


@pytest.mark.parametrize("things", [[], [Thing(score=0, stain=1)], [Thing(score=0, size=150)]])
def test_a_mask_that_is_empty_or_has_other_colours_or_another_size_holds_nothing(things):
    assert Script(ScriptedMaskHead()).show(*things) is Verdict.WEAK


def test_the_mask_of_a_part_holds_nothing():
    head = ScriptedMaskHead()
    head.whole = False
    assert Script(head).show(Thing(score=0)) is Verdict.WEAK


def test_a_mask_holds_nothing_across_a_miss_or_a_cut():
    script = Script(ScriptedMaskHead())
    script.show()
    assert script.show(Thing(score=0)) is Verdict.WEAK
    script = Script(ScriptedMaskHead())
    script.scene = OTHER_SCENE
    assert script.show(Thing(score=0)) is Verdict.CUT


def test_a_weak_peak_shows_where_to_look_for_the_mask():
    assert Script(ScriptedMaskHead()).show(Thing(40, 0.05)) is Verdict.PROPAGATED


def test_a_mask_corrects_the_box():
    head = ScriptedMaskHead()
    head.correction = 1
    script = Script(head)
    script.show(Thing(size=70))
    assert script.result.box == pytest.approx(Thing(size=70).box)


def test_the_last_mask_is_the_next_ones_prior_except_after_a_miss():
    script = Script(ScriptedMaskHead())
    script.show(Thing())
    assert script.head.prior.box == Thing().box
    script.show()
    script.show(Thing())
    assert script.head.prior.box is None
