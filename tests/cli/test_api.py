"""`track_video`, and the examples in the docs."""

import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from siamtrack import track_video
from siamtrack.errors import InputError
from siamtrack.geometry import overlap
from siamtrack.media.demo import demo_clip
from siamtrack.media.writer import VideoWriter
from tests.cli.helpers import RED_BOX, boxes_of, table
from tests.projects.scenes import BLUE, FRAMES, RED, truth

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = [
    pytest.param(code, id=f"{page}-{number}")
    for page in ("api.md", "projects.md")
    for number, code in enumerate(
        re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.S)
    )
]


def test_it_gives_the_commands_boxes(siamtrack, ladybird):
    rows = table(siamtrack("track", ladybird.path, "--end 9 --box", ladybird.box).out)
    records = list(track_video(ladybird.path, ladybird.box, end=9))
    assert np.allclose([record.box for record in records], boxes_of(rows), atol=0.01)
    assert overlap(records[-1].box, ladybird.boxes[9]) > 0.6


def test_records_come_as_frames_are_tracked(script, squares):
    records = track_video(squares, {"red": truth(RED, 0), "blue": np.array(truth(BLUE, 0))})
    first = [next(records) for _ in range(4)]
    assert [record[:3] for record in first[2:]] == [(1, 0.04, "red"), (1, 0.04, "blue")]
    assert script.updates == [1, 1]
    lost = [record for record in records if record.state == "lost"]
    assert [record.frame for record in lost] == list(range(20, 30)) and math.isnan(lost[0].x)


def test_it_takes_the_commands_options(script, squares):
    script.doubts = range(55, FRAMES)
    options = {"frame": "0.4s", "both_ways": True, "absent": "20-29", "mode": "careful"}
    records = list(track_video(squares, truth(RED, 10), head="siammask", name="red", **options))
    assert [r.state for r in records] == ["tracked"] * 20 + ["absent"] * 10 + ["tracked"] * 30
    assert [r.frame for r in records if r.doubtful] == [*script.doubts]
    assert records[0].target == "red" and records[0].mask.sum() == 400


def test_it_reads_a_project_and_leaves_it_alone(siamtrack, script, squares):
    siamtrack("track", squares, f"--box {RED_BOX} --end 9 --out p.json")
    before = Path("p.json").read_bytes()
    assert len(list(track_video("p.json"))) == FRAMES and Path("p.json").read_bytes() == before


def test_bad_arguments_name_their_cause(squares):
    with pytest.raises(TypeError, match="'out'"):
        track_video(squares, RED_BOX, out="t.csv")
    for box, options, message in [
        ((1, 2, 3), {}, "four numbers"),
        (None, {}, "say what to track"),
        (RED_BOX, {"mode": "slow"}, "unknown mode"),
        (None, {"point": (1, 2, 3)}, "not a point"),
        (None, {"point": 5}, "not a point"),
    ]:
        with pytest.raises(InputError, match=message):
            track_video(squares, box, **options)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path, frames = tmp_path_factory.mktemp("docs") / "clip.mp4", demo_clip(size=(640, 360))
    images = [next(frames)[0] for _ in range(8)]
    with VideoWriter(path, (640, 360), 30) as writer:
        for index, image in enumerate(images):
            writer.write(image, index / 30)
    return path, images


@pytest.mark.parametrize("code", EXAMPLES)
def test_the_documented_examples_run(code, clip, tmp_path, monkeypatch):
    from siamtrack import Tracker

    if "pandas" in code:
        pytest.importorskip("pandas")
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip[0], tmp_path)
    Path("labels.csv").write_text("frame,x,y,w,h\n0,76,155,40,50\n7,90,140,40,50")
    images, box, tracker = clip[1], (76, 155, 40, 50), Tracker()
    tracker.init(images[0], box)
    given = {"first_frame": images[0], "example": images[0], "frame": images[1], "frames": images}
    given |= {"box": box, "boxes": [box], "tracker": tracker, "detect": lambda frame: box}
    exec(code, given)
    if "table" in given:
        assert list(given["table"])[:4] == ["frame", "time", "target", "x"]
