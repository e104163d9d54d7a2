"""`--import`."""

from pathlib import Path

import pytest

from siamtrack.projects.project_file import load_project
from tests.cli.helpers import boxes_of, refused, table
from tests.projects.scenes import BLUE, FRAMES, RED, truth


@pytest.fixture
def labels(siamtrack):
    """MOTChallenge's ground truth on every tenth frame. Blue's stops at frame 20."""
    rows = [(n, 1, RED) for n in (0, 10, 30, 40, 50)] + [(n, 2, BLUE) for n in (0, 10, 20)]
    lines = (
        f"{frame + 1},{number},{box.x + 1},{box.y + 1},{box.w},{box.h},1,1,1"
        for frame, number, colour in rows
        for box in [truth(colour, frame)]
    )
    Path("gt.txt").write_text("\n".join(lines))
    return "--import gt.txt"


def test_labels_become_full_tracks(siamtrack, script, squares, labels):
    done = siamtrack("track", squares, labels, "--name red --name blue --label square")
    rows = [row for row in table(done.out) if row["target"] == "red" and row["state"] == "tracked"]
    shown = [frame for frame in range(FRAMES) if not 20 <= frame < 30]
    assert boxes_of(rows).tolist() == [list(truth(RED, frame)) for frame in shown]
    assert "marked absent where the file labels others but not them" in done.err


def test_a_blur_does_not_stop_where_the_labels_do(siamtrack, script, squares, labels):
    siamtrack("track", squares, labels, "--effect blur --video v.mp4 --out p.json")
    blue = load_project(Path("p.json")).target(2)
    assert blue.mode == "careful" and blue.result(FRAMES - 1).box == truth(BLUE, FRAMES - 1)


def test_a_box_corrects_an_imported_target(siamtrack, script, squares, labels):
    correction = ["--name", "target 1", "--frame", "5", "--box", "21,16,20,20"]
    siamtrack("track", squares, labels, correction, "--out p.json")
    red, _ = load_project(Path("p.json")).targets
    assert red.keyframes[5] == (21, 16, 20, 20) and len(red.keyframes) == 6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--import none.xml", "none.xml does not exist"),
        ("--import gt.txt --frame 3", "go with a --box"),
        ("--import gt.txt --name a --name b --name c", "for 2 track(s)"),
        ("--import gt.txt --name a --name A", "two tracks"),
        ("--import gt.txt --out gt.txt --format mot --force", "gt.txt"),
        ("--box 9,9,9,9 --import-format mot", "goes with --import"),
    ],
)
def test_bad_imports_get_one_line(siamtrack, squares, labels, words, message):
    refused(siamtrack("track", squares, words), message)
