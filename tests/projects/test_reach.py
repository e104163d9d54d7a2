from dataclasses import replace

import numpy as np
import pytest

from siamtrack.effects.blur import Cover
from siamtrack.geometry import Box
from siamtrack.projects.exporting import trajectory_of
from siamtrack.projects.privacy import best_keyframe
from siamtrack.projects.target import Target
from siamtrack.projects.track import Mark, Track
from siamtrack.stretches import stretches
from siamtrack.tracking.result import Result

SCORES = {"-": 0.1, "|": 0.1, "u": 0.55, "w": 0.3}


def track_of(story, backward=False, speed=0):
    """Words such as `l30` are runs of frames, after a keyframe on the left object.

    `l` and `r` are on the left or right object, and a capital is a re-detection. `f` is filled in
    on the right. On the left, `d` is doubtful, `u` a little unsure and `w` weak. `-` is lost, and
    `|` lost at a cut. `c` is filled in at a cut, on the left.
    """
    letters = "l" + "".join(word[0] * int(word[1:] or 1) for word in story.split())
    frames = range(len(letters))[:: -1 if backward else 1]
    track = Track()
    for time, (frame, letter) in enumerate(zip(frames, letters, strict=True)):
        box = Box((800 if letter in "rRf" else 400) + speed * time, 400, 20, 20)
        result = Result(box, SCORES.get(letter, 0.8), letter in "-|", letter.isupper())
        result = replace(result, doubtful=letter == "d")
        track = track.written(frame, result, frames[0], letter in "fc")
        track = track.marked(np.array([frame]), Mark.CUT) if letter in "|c" else track
    target = Target(1, "walker", keyframes={frames[0]: Box(400, 400, 20, 20)}, track=track)
    return trajectory_of(target, len(letters))


def runs(flags):
    return [(run[0], run[-1]) for run in stretches(flags)]


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize(
    ("story", "untrusted"),
    [
        ("l9 u l9", []),
        ("l9 d2 l3 w l", [(10, 11), (15, 15)]),
        ("l4 -3 R r19", [(5, 7)]),
        ("l4 -3 R r18 -", [(5, 27)]),  # too brief to trust
        ("l4 -3 f30 R r2", [(5, 40)]),
        ("l9 u l20 f5 R r20", [(10, 56)]),  # it was elsewhere when last seen: either may be wrong
        ("l30 - R r20", [(31, 52)]),
        ("l9 u l20 - L l20", [(31, 31)]),
        ("l9 u l20 R r L l20", [(31, 32)]),  # a brief leap says nothing against the rest
        ("l9 u l20 | R r20", [(31, 31)]),  # nor does a leap at a cut
        ("l9 c L l5", [(10, 16)]),  # after a cut, the same place may hold someone else
    ],
)
def test_which_boxes_are_not_trusted(story, untrusted, backward):
    reach = track_of(story, backward).reach[:: -1 if backward else 1]
    assert runs(~np.isnan(reach[:, 0])) == untrusted


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("speed", [0.5, 3, 12])
def test_the_reach_holds_a_target_that_keeps_its_speed_in_any_direction(speed, backward):
    reach = track_of("l20 -300", backward, speed).reach[:: -1 if backward else 1][21:]
    last, gone = np.array([400 + 20 * speed, 400]), speed * np.arange(1, 301)[:, None]
    assert (reach[:, :2] < last - gone).all() and (reach[:, 2:] > last + 20 + gone).all()
    assert (reach[0, 2:] - reach[0, :2] < 70 + 6 * speed).all()


def test_the_reach_of_a_still_target_grows_and_narrows_to_where_it_is_next_sure():
    reach = track_of("l20 -41 R r20").reach[21:62]
    heights = reach[:, 3] - reach[:, 1]
    assert heights.argmax() == 20 and heights[20] > 1.5 * heights[0] == 1.5 * heights[-1]
    assert (reach[:, 0] < 400).all() and (reach[:, 2] > 820).all()


def test_between_cuts_the_target_may_be_anywhere():
    assert runs(np.isinf(track_of("l9 -5 | -9 | -5 L l20").reach[:, 0])) == [(15, 25)]


def test_the_best_keyframe_is_amid_the_stretch_that_hides_the_most():
    tracks = [track_of("l9 d40 l50"), track_of("l9 d5 l45 | -9 | L l28")]
    assert best_keyframe(Cover(tracks, (1280, 720))) == (1, 65)
    assert best_keyframe(Cover(tracks, (1280, 720)), stop=60).track == 0
    assert best_keyframe(Cover([track_of("l9")], (1280, 720))) is None


@pytest.mark.parametrize("story", ["l5 d l5", "l5 - L l20"])
def test_every_candidate_is_hidden_and_nothing_far_from_them(story):
    image = np.random.default_rng(0).integers(0, 256, (720, 1280, 3), np.uint8)
    result = Result(Box(400, 400, 20, 20), 0.8, False, alternatives=(Box(1000, 100, 20, 20),))
    drawn = Cover([track_of(story)], (1280, 720)).draw(image, 6, [result])
    assert drawn[390:430, 390:430].std() < 10 and drawn[90:130, 990:1030].std() < 10
    assert (drawn != image).any(2).mean() < 0.02


def test_a_correction_elsewhere_casts_doubt_on_the_track_that_led_to_it():
    track = Track()
    for frame in range(10):
        result = Result(Box(400, 400, 20, 20), 0.55 if frame == 5 else 0.8, False)
        track = track.written(frame, result, 0)
    keyframes = {0: Box(400, 400, 20, 20), 10: Box(800, 400, 20, 20)}
    reach = trajectory_of(Target(1, "walker", keyframes=keyframes, track=track), 11).reach
    assert runs(~np.isnan(reach[:, 0])) == [(5, 9)]


@pytest.mark.parametrize(("letter", "padding"), [("l", 8), ("u", 14)])
def test_a_box_is_joined_with_its_neighbours_and_padded_more_if_unsure(letter, padding):
    track = track_of(f"l4 {letter} l4", speed=10)
    region = Cover([track], (1280, 720)).region(track, 5, None)
    assert region.corners == (430 - padding, 400 - padding, 490 + padding, 420 + padding)


def test_the_reach_holds_a_still_target_that_runs_off_and_is_never_found():
    reach, gone = track_of("l20 -100").reach[21:], 5 * np.arange(1, 101)[:, None]
    assert (reach[:, :2] < 400 - gone).all() and (reach[:, 2:] > 420 + gone).all()
    assert np.ptp(track_of("l20 -100 L l20").reach[70]) < 200
