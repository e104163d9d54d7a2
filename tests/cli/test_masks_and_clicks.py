"""`--mask`, `--point` and `--mode precise`."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from siamtrack.errors import InputError
from siamtrack.formats.masks import decode_mask
from siamtrack.geometry import Box, overlap
from siamtrack.jobs.clicks import parse_clicks
from siamtrack.projects.project_file import load_project
from tests.cli.helpers import RED_BOX, refused
from tests.projects.scenes import RED, SIZE, detail, read_video, truth


def ring(box, size=SIZE):
    """A shape that no tracker would give by itself."""
    mask, (x, y) = np.zeros(size[::-1], np.uint8), map(round, Box(*box).centre)
    return cv2.circle(mask, (x, y), round(min(box[2:]) / 2) - 2, 1, 3).astype(bool)


def lines(path):
    return list(map(json.loads, Path(path).read_text().splitlines()))


@pytest.fixture
def clicks(monkeypatch):
    """Stands in for SAM, and lists each object's clicks."""
    asked = []

    class Selector:
        def __init__(self, frame, model, threads):
            pass

        def mask(self, points):
            asked.append(points)
            return ring(Box.around(*points[0][:2], 20, 20)) & (points[0][0] > 0)

    monkeypatch.setattr("siamtrack.precise.selection.Selector", Selector)
    return asked


@pytest.mark.parametrize("more", ["", "--out p.json --both-ways"])
def test_a_mask_is_exported_exactly_on_its_frame(siamtrack, ladybird, more):
    mask = ring(ladybird.boxes[3], (480, 270))
    Image.fromarray(mask).save("m.png")
    siamtrack("track", ladybird.path, "--mask m.png --frame 3 --end 5 --out t.jsonl", more)
    masks = {line["frame"]: decode_mask(line["mask"]) for line in lines("t.jsonl")}
    assert np.array_equal(masks[3], mask) and masks[4].any()


@pytest.mark.parametrize(("mode", "head"), [("fast", "siammask"), ("precise", "attention")])
def test_a_mask_starts_the_tracker_and_is_saved(siamtrack, script, squares, mode, head):
    first, second = ring(truth(RED, 0)), ring(truth(RED, 40))
    Image.fromarray(first).save("a.png")
    Image.fromarray(second).save("b.png")
    siamtrack("track", squares, f"--mask a.png --name red --mode {mode} --out p.json")
    siamtrack("track p.json --mask b.png --name red --frame 40")
    target = load_project(Path("p.json")).target(1)
    assert (target.mode, target.head) == (mode, head)
    for frame, mask in ((0, first), (40, second)):
        assert np.array_equal(script.masks[frame], mask)
        assert np.array_equal(target.result(frame).mask, mask)


def test_a_head_without_masks_is_named(siamtrack, script, squares):
    Image.fromarray(ring(truth(RED, 0))).save("a.png")
    done = siamtrack("track", squares, "--mask a.png --head siamrpn --out p.json")
    assert "has a mask on that frame only" in done.err


def test_each_point_is_an_object_and_signs_add_or_remove_parts(siamtrack, script, squares, clicks):
    siamtrack("track", squares, "--point 20,26+24,30-5,5 --point 160,86 --end 2 --out p.json")
    assert clicks == [((20, 26, True), (24, 30, True), (5, 5, False)), ((160, 86, True),)]
    red, blue = load_project(Path("p.json")).targets
    assert np.array_equal(red.result(0).mask, ring(truth(RED, 0)))
    assert blue.result(2).mask.any()


def test_a_table_takes_points_between_semicolons(siamtrack, script, squares, clicks):
    Path("jobs.csv").write_text(f'input,point,end,out\n{squares},"20,26 -5,5; 160,86",1,p.json')
    assert siamtrack("batch jobs.csv --workers 1").status == 0
    assert list(map(len, clicks)) == [2, 1]


@pytest.mark.parametrize("text", ["20,26", " (20, 26) ", "20 26", "+20.0,26."])
def test_a_point_as_people_type_it(text):
    assert parse_clicks(text) == ((20, 26, True),)


@pytest.mark.parametrize("text", ["", "20", "20,26,30,30", "-20,26", "20,26+", "a,b", "nan,2"])
def test_what_is_no_point_is_refused(text):
    with pytest.raises(InputError, match="is not a point"):
        parse_clicks(text)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--point 0.4,0.2", "looks like fractions"),
        ("--point 0,26", "no object was found at 0,26"),
        ("--point 20,26 --like a.png", "--like finds its own box"),
        (f"--box {RED_BOX} --model sam", "--model is for --mode precise and --point"),
    ],
)
def test_bad_clicks_get_one_line(siamtrack, squares, clicks, words, message):
    refused(siamtrack("track", squares, words), message)


@pytest.mark.parametrize(
    "words",
    [
        "track {} --point 20,26 --out t.csv",
        f"track {{}} --box {RED_BOX} --mode precise --out t.csv --out p.json",
        "batch jobs.csv --mode precise",
    ],
)
def test_without_the_extra_one_line_says_what_to_do(siamtrack, squares, monkeypatch, words):
    monkeypatch.setattr("siamtrack.precise.model.is_installed", lambda: False)
    done = siamtrack(words.format(squares), "--model nowhere")
    refused(done, "pip install 'siamtrack[precise]'")
    assert not list(Path().iterdir())


def test_precise_doubt_reaches_the_summary_the_exports_and_the_blur(siamtrack, script, squares):
    script.strays = range(50, 60)
    outputs = "--out set --format yolo --out t.jsonl --effect blur --video v.mp4"
    done = siamtrack("track", squares, f"--box {RED_BOX} --mode precise {outputs}")
    assert "doubtful on frames 50-59" in done.err and "careful" not in done.err
    assert [line["frame"] for line in lines("t.jsonl") if line["doubtful"]] == [*script.strays]
    assert len(list(Path("set/labels").rglob("*.txt"))) == 40
    blurred, sharp = read_video("v.mp4")[55], read_video(squares)[55]
    assert detail(blurred, truth(RED, 55)) < detail(sharp, truth(RED, 55)) / 3


def test_a_model_column_is_for_the_rows_that_use_sam(siamtrack, script, squares):
    rows = [f'{squares},"{RED_BOX}",1,{rest}' for rest in ("a.json,precise,sam", "b.json,,GoPro")]
    Path("jobs.csv").write_text("\n".join(["input,box,end,out,mode,model", *rows]))
    first, second, _ = siamtrack("batch jobs.csv --workers 1").err.splitlines()
    assert "done" in first and "did not use" not in first
    assert "did not use the column 'model'" in second


@pytest.mark.sam
def test_a_click_with_the_real_model(siamtrack, ladybird):
    point = "{:.0f},{:.0f}".format(*ladybird.boxes[0].centre)
    siamtrack("track", ladybird.path, f"--point {point} --mode precise --end 4 --out t.jsonl")
    for line, box in zip(lines("t.jsonl"), ladybird.boxes[:5], strict=True):
        assert overlap(Box.of_mask(decode_mask(line["mask"])), box) > 0.6
