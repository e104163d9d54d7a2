"""`--mode`, and what the summary asks the user to check."""

import json
from pathlib import Path

import pytest

from siamtrack.projects.project_file import load_project
from tests.cli.helpers import BLUE_BOX, RED_BOX, refused, table


def modes(path):
    return [target.mode for target in load_project(Path(path)).targets]


def test_careful_mode_checks_a_file_and_reports_what_is_left(siamtrack, script, squares):
    script.doubts = (*range(5, 9), *range(50, 60))
    done = siamtrack("track", squares, f"--box {RED_BOX} --mode Careful --out t.jsonl --out t.csv")
    assert "doubtful on frames 50-59;" in done.err
    lines = map(json.loads, Path("t.jsonl").read_text().splitlines())
    assert [line["frame"] for line in lines if line["doubtful"]] == list(range(50, 60))
    rows = table(Path("t.csv"))
    assert list(rows[55])[-2:] == ["score", "state"] and rows[55]["state"] == "tracked"
    refused(siamtrack("track", squares, f"--box {RED_BOX} --mode slow"), "unknown mode 'slow'")


@pytest.mark.parametrize("out", ["t.csv", "p.json"])
def test_the_summary_lists_overlaps_and_jumps(siamtrack, script, squares, out):
    boxes = f"a,0,{RED_BOX}\nb,0,{BLUE_BOX}\nb,40,90,16,20,20\nb,50,100,76,20,20"
    Path("boxes.csv").write_text(f"name,frame,x,y,w,h\n{boxes}\n")
    said = siamtrack("track", squares, f"--box boxes.csv --out {out}").err
    assert "lost on 0; jumps where corrections join, at frames 39-40, 49-50\n" in said
    assert "a and b overlap, so check frames 40-49\n" in said


def test_a_blur_is_careful_unless_told_otherwise(siamtrack, script, squares):
    blur = "--effect blur --video v.mp4 --force"
    siamtrack("track", squares, f"--box {RED_BOX} {blur} --out p.json")
    assert modes("p.json") == ["careful"]
    siamtrack("track", squares, f"--box {RED_BOX} {blur} --out p.json --mode fast")
    assert modes("p.json") == ["fast"]

    script.doubts, before = range(50, 60), Path("p.json").read_bytes()
    assert "careful" not in siamtrack(f"track p.json {blur} --mode fast").err
    done = siamtrack(f"track p.json {blur}")
    assert "again in careful mode" in done.err and "doubtful on frames 50-59" in done.err
    assert Path("p.json").read_bytes() == before
    assert "doubtful on frames 50-59" in siamtrack("track p.json --mode careful").err
    assert modes("p.json") == ["careful"]


def test_a_batch_takes_a_mode_and_a_row_overrides_it(siamtrack, script, squares):
    rows = [f'{squares},"{RED_BOX}",{rest}' for rest in ("a.json,", "b.json,fast")]
    Path("jobs.csv").write_text("\n".join(["input,box,out,mode", *rows]))
    assert siamtrack("batch jobs.csv --mode careful --workers 1").status == 0
    assert modes("a.json") + modes("b.json") == ["careful", "fast"]


def test_eval_does_not_reuse_the_results_of_another_mode(siamtrack, ladybird):
    Path("set/one").mkdir(parents=True)
    Path("set/one/video.mp4").write_bytes(ladybird.path.read_bytes())
    truth = (",".join(map(str, box)) for box in ladybird.boxes)
    Path("set/one/groundtruth.txt").write_text("\n".join(truth))
    assert siamtrack("eval set --mode careful --workers 1").status == 0
    assert "Reused" in siamtrack("eval set --mode careful --workers 1").err
    again = siamtrack("eval set --workers 1")
    assert again.status == 0 and "Reused" not in again.err
