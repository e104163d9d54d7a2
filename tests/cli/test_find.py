from pathlib import Path

import numpy as np
import pytest

from siamtrack.geometry import overlap
from siamtrack.media.images import read_image, write_image
from tests.cli.helpers import boxes_of, frames_of, refused, table


@pytest.fixture
def example(siamtrack, ladybird):
    x, y, w, h = map(round, ladybird.boxes[0])
    write_image("example.png", ladybird.images[0][y : y + h, x : x + w])
    write_image("blank.png", np.full((270, 480, 3), 128, np.uint8))


def test_find_ranks_matches_and_draws_a_heat_map(siamtrack, ladybird, example):
    write_image("first.png", ladybird.images[0])
    command = ("find first.png", ladybird.path, "--box", ladybird.box)
    rows = table(siamtrack(*command, "--frame 2 --end 6 --every 4 --heat-map h.png").out)
    scores = [float(row["score"]) for row in rows]
    assert scores == sorted(scores, reverse=True) and set(frames_of(rows)) == {2, 6}
    assert overlap(boxes_of(rows)[0], ladybird.boxes[frames_of(rows)[0]]) > 0.5
    assert read_image("h.png").shape == (270, 480, 3)


def test_find_says_when_there_is_no_match(siamtrack, example):
    refused(siamtrack("find example.png blank.png --heat-map h.png"), "No match")
    assert Path("h.png").exists()
    refused(siamtrack("find example.png blank.png --heat-map blank.png --force"), "is an input")
    refused(siamtrack("find example.png blank.png --heat-map h.txt"), "image type")


def test_track_like_starts_at_the_first_match(siamtrack, ladybird, example):
    Path("frames").mkdir()
    for number, image in enumerate([read_image("blank.png"), *ladybird.images[:4]]):
        write_image(f"frames/{number}.png", image)
    rows = table(siamtrack("track frames --like example.png").out)
    assert frames_of(rows) == [1, 2, 3, 4]
    assert overlap(boxes_of(rows), ladybird.boxes[:4]).min() > 0.4
    refused(siamtrack("track blank.png --like example.png"), "nothing like example.png")
