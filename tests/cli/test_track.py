import collections
import json
import re
import signal
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from siamtrack.errors import InputError
from siamtrack.geometry import overlap
from siamtrack.media import demo
from siamtrack.media.images import write_image
from siamtrack.media.live import LiveSource
from tests.cli.helpers import (
    BLUE_BOX,
    RED_BOX,
    boxes_of,
    cut_short,
    frames_of,
    process,
    refused,
    table,
)
from tests.projects.scenes import BLUE, FPS, FRAMES, RED, picture, read_video, truth, write_clip

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def test_it_follows_the_target_and_writes_the_table_and_the_video(siamtrack, ladybird):
    result = siamtrack("track", ladybird.path, "--box", ladybird.box, "--out t.csv --video t.mp4")
    assert result.status == 0 and result.out == ""
    assert Path("t.csv").read_text().startswith("frame,time,target,x,y,w,h,score,state\n0,")
    rows = table(Path("t.csv"))
    assert frames_of(rows) == list(range(30)) and float(rows[15]["time"]) == 0.5
    assert overlap(boxes_of(rows), ladybird.boxes).mean() > 0.6
    assert len(read_video(Path("t.mp4"))) == 30


def test_streaming_and_a_project_give_the_same_table(siamtrack, ladybird):
    command = ("track", ladybird.path, "--box", ladybird.box, "--box 200,100,40,40 --end 8")
    streamed = siamtrack(*command).out
    assert siamtrack(*command, "--out - --out p.json").out == streamed
    assert siamtrack("track p.json --end 8 --format csv").out == streamed


def test_a_drag_in_any_direction_or_a_file_gives_the_same_fractional_box(siamtrack, ladybird):
    Path("box.txt").write_text("64.68 41.68 32.64 32.64\n")
    outputs = {
        siamtrack("track", ladybird.path, "--end 2 --box", box).out
        for box in ("64.68,41.68,32.64,32.64", "97.32,74.32,-32.64,-32.64", "box.txt")
    }
    assert len(outputs) == 1
    assert boxes_of(table(outputs.pop()))[0].tolist() == [64.68, 41.68, 32.64, 32.64]


def test_a_mask_starts_the_mask_head_from_its_box(siamtrack, ladybird):
    mask = np.zeros((270, 480), np.uint8)
    x, y, w, h = map(round, ladybird.boxes[0])
    mask[y : y + h, x : x + w] = 255
    write_image("mask.png", mask)
    lines = siamtrack("track", ladybird.path, "--mask mask.png --end 2 --format jsonl").out
    records = [json.loads(line) for line in lines.splitlines()]
    assert [records[0][key] for key in "xywh"] == [x, y, w, h]
    assert records[2]["mask"]["size"] == [270, 480]


@pytest.mark.parametrize("when", ["--frame 40 --end 45", "--frame 0:01.6 --end 1.8s"])
def test_frame_and_end_take_numbers_or_times(siamtrack, squares, script, when):
    rows = table(siamtrack("track", squares, "--box 90,16,20,20", when).out)
    assert frames_of(rows) == list(range(40, 46)) and script.starts == [40]


def test_lost_rows_have_no_box_and_a_redetection_is_flagged(siamtrack, squares, script):
    result = siamtrack("track", squares, "--box", RED_BOX, "--box", BLUE_BOX, "--name red")
    rows = table(result.out)
    lost = [row for row in rows if row["state"] == "lost"]
    assert frames_of(lost) == list(range(20, 30)) and np.isnan(boxes_of(lost)).all()
    assert tuple(boxes_of(rows)[-1]) == truth(BLUE, 59) and rows[-1]["target"] == "target 2"
    assert (
        "red: tracked on 50 frame(s), lost on 10; found again, so check frames 30-59" in result.err
    )


def test_both_ways_gives_every_frame_in_order(siamtrack, squares, script):
    rows = table(siamtrack("track", squares, "--box 90,16,20,20 --frame 40 --both-ways").out)
    assert frames_of(rows) == list(range(FRAMES)) and tuple(boxes_of(rows)[0]) == truth(RED, 0)


def test_rows_of_a_box_file_that_share_a_name_are_keyframes(siamtrack, squares, script):
    Path("boxes.csv").write_text("name,frame,x,y,w,h\na,50,100,76,20,20\na,40,90,16,20,20\n")
    boxes = boxes_of(table(siamtrack("track", squares, "--box boxes.csv").out))
    assert boxes.tolist() == [list(truth(RED if n < 50 else BLUE, n)) for n in range(40, 60)]


def test_a_project_is_corrected_relinked_and_notices_another_video(siamtrack, script):
    write_clip(Path("a.mp4"))
    script.drifts_at = 35
    siamtrack("track a.mp4 --name red --out p.json --box", RED_BOX)
    script.updates.clear()
    result = siamtrack("track p.json --name red --frame 40 --box 90,16,20,20 --both-ways --out -")
    assert boxes_of(table(result.out)).tolist() == [list(truth(RED, n)) for n in range(FRAMES)]
    assert min(n for n in script.updates) == 30
    Path("a.mp4").rename("b.mp4")
    refused(siamtrack("track p.json"), "is missing: say where it is with --relink")
    assert "was already tracked" in siamtrack("track p.json --relink b.mp4").err
    write_clip(Path("b.mp4"), hidden=[5])
    refused(siamtrack("track p.json"), "is not the video that the project was made on")
    assert table(siamtrack("track p.json --retrack --out -").out)[5]["state"] == "lost"


def test_blur_lists_the_frames_on_which_it_hid_more(siamtrack, squares, script):
    result = siamtrack("track", squares, "--box 90,16,20,20 --frame 40 --effect blur --video b.mp4")
    assert "place is in doubt: frames 20-29\n" in result.err
    assert len(read_video(Path("b.mp4"))) == FRAMES
    command = ("track", squares, "--box", RED_BOX, "--effect blur --video c.mp4 --absent 20-1s")
    assert "place is in doubt: frames 26-29\n" in siamtrack(*command).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--box 5,5,0,0", "zero size"),
        ("--box 500,5,10,10", "wholly outside the 192x128 frame"),
        ("--box 1,2,3", "3 numbers, not four"),
        ("--box 1,2,nan,4", "not a finite number"),
        ("--box gone.txt", "cannot read gone.txt"),
        ("", "say what to track"),
        ("BOX --frame 60", "frame 60 is past the end"),
        ("BOX --frame 1:00", "60 s is past the end"),
        ("BOX --frame 9 --end 3", "before the start"),
        ("BOX --head nano", "unknown head 'nano'"),
        ("BOX --threads x", "--threads"),
        ("BOX --weights .", "weights"),
        ("BOX --video v.gif", "must end in"),
        ("BOX --effect blur", "--effect needs --video"),
        ("BOX --video v.mp4 --effect csv", "unknown effect"),
        ("BOX --quality low", "--quality needs --video"),
        ("BOX --video v.mp4 --quality 11", "quality must be one of"),
        ("BOX --video v.mp4 --crop 20x20", "goes with --effect follow"),
        ("BOX --certificate c.pem", "is for streams"),
        ("BOX --format kitti", "unknown format"),
        ("BOX --out t.dat", "add --format"),
        ("BOX --out old.csv", "named for two outputs"),
        ("BOX --out old.csv/t.csv", "is not a folder"),
        ("BOX BOX --absent 3-9", "naming one of: target 1, target 2"),
        ("BOX --absent 9-3", "ends before it starts"),
        ("BOX rtsp://ann:secret@camera.invalid/1", "rtsp://ann:***@camera.invalid"),
        ("BOX --fps 10", "has its own timing"),
        ("BOX --size 640x480", "is for cameras"),
        ("BOX --smooth -1", "smoothing must be"),
        ("BOX --name a --name b", "one --name each"),
        ("BOX --video CLIP", "is an input"),
    ],
)
def test_bad_input_is_refused_with_nothing_lost(siamtrack, squares, options, message):
    Path("old.csv").write_text("precious")
    words = options.replace("BOX", f"--box {RED_BOX}").split()
    words = [squares if word == "CLIP" else word for word in words]
    refused(siamtrack("track", squares, "--out old.csv --force", words), message)
    assert [path.name for path in Path().iterdir()] == ["old.csv"]
    assert Path("old.csv").read_text() == "precious"


def test_bad_sources_and_existing_outputs_are_refused(siamtrack, squares):
    Path("empty").mkdir()
    Path("notes.mp4").write_text("not a video")
    refused(siamtrack("track gone.mp4 --box", RED_BOX), "gone.mp4 does not exist")
    refused(siamtrack("track empty --box", RED_BOX), "holds no images")
    refused(siamtrack("track notes.mp4 --box", RED_BOX), "notes.mp4")
    refused(siamtrack("track", squares, "--video notes.mp4 --box", RED_BOX), "--force")


@pytest.mark.parametrize("extra", ["", "--both-ways"])
def test_a_file_cut_short_keeps_what_was_tracked(siamtrack, squares, script, tmp_path, extra):
    clip = cut_short(squares, tmp_path / "cut.mp4")
    result = siamtrack("track", clip, "--box", RED_BOX, "--out t.csv --video t.mp4", extra)
    refused(result, f"of {FRAMES} frames could be decoded")
    decoded = int(re.search(r"(\d+) of", result.err)[1])
    assert 10 < decoded == len(table(Path("t.csv"))) == len(read_video(Path("t.mp4")))


def test_an_unplugged_camera_ends_with_a_message_and_the_results(siamtrack, script, monkeypatch):
    def open_camera(number, size, fps, timeout):
        def feed():
            yield from ((n / FPS, picture(n)) for n in range(12))
            raise InputError("camera 3 was unplugged")

        assert (number, size, fps, timeout) == (3, (192, 128), 25, 2)
        return LiveSource("camera 3", feed(), fps, timeout, drops=False)

    monkeypatch.setattr("siamtrack.media.camera.open_camera", open_camera)
    camera = ("track 3 --size 192x128 --fps 25 --timeout 2 --box", RED_BOX)
    refused(siamtrack(*camera, "--out t.xml"), "unplugged; frames 0-11 were tracked and saved")
    assert Path("t.xml").read_text().count("<box ") == 12
    assert frames_of(table(siamtrack(*camera, "--end 0.2s").out)) == list(range(6))
    refused(siamtrack(*camera, "--both-ways"), "record it first")


def test_a_stream_gets_the_certificate(siamtrack, monkeypatch):
    def open_stream(address, name, timeout, certificate):
        raise InputError(f"asked to trust {certificate}")

    monkeypatch.setattr("siamtrack.media.stream.open_stream", open_stream)
    write_image("a.png", picture(0))
    stream = "https://camera.invalid/1 --certificate c.pem --end 5"
    for command in (f"track {stream} --box {RED_BOX}", f"find a.png {stream}"):
        refused(siamtrack(command), "asked to trust c.pem")


def test_memory_does_not_grow_with_the_length(siamtrack, script, monkeypatch):
    images = [picture(n) for n in range(FRAMES)]

    def open_camera(*_):
        feed = ((n / FPS, images[n % FRAMES]) for n in range(2000))
        return LiveSource("camera", feed, FPS, 10, drops=False)

    def peak(frames):
        tracemalloc.start()
        siamtrack(f"track 0 --head siammask --out t.jsonl --force --end {frames} --box", RED_BOX)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    monkeypatch.setattr("siamtrack.media.camera.open_camera", open_camera)
    script.updates = collections.deque(maxlen=1)
    peak(1)
    bound = peak(100) + 50_000
    assert any(peak(1000) < bound for _ in range(3))  # another thread may add to one run


@posix
def test_ctrl_c_keeps_the_rows_and_a_playable_video(tmp_path, ladybird):
    folder = tmp_path / "frames"
    folder.mkdir()
    write_image(tmp_path / "still.jpg", ladybird.images[0])
    for number in range(3000):
        (folder / f"{number}.jpg").hardlink_to(tmp_path / "still.jpg")
    loaded = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    outputs = ("--out", "-", "--video", tmp_path / "t.mp4")
    with process("track", folder, "--box", ladybird.box, *outputs, before=loaded) as running:
        early = "".join(running.stdout.readline() for _ in range(5))
        running.send_signal(signal.SIGINT)
        rows, err = table(early + running.stdout.read()), running.stderr.read()
    assert running.returncode == 130
    assert f"interrupted; frames 0-{len(rows) - 1} were tracked and saved" in err
    assert len(read_video(tmp_path / "t.mp4")) == len(rows) < 3000
    assert "onnxruntime" in err.split() and not {"torch", "PyQt6"} & set(err.split())


@posix
def test_a_full_disk_keeps_whole_rows_and_says_where_it_stopped(siamtrack, squares, script):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        result = siamtrack("track", squares, "--out t.csv --box", RED_BOX)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    rows = table(Path("t.csv"))
    assert len(rows) > 10 and rows[-1]["state"] == "tracked"
    refused(result, f"cannot write t.csv: File too large; stopped after frame {len(rows) - 1}")


def test_the_demo_tracks_its_clip_and_never_replaces_an_earlier_one(siamtrack, monkeypatch):
    monkeypatch.setattr(demo, "write_demo", partial(demo.write_demo, frames=12, size=(480, 270)))
    for folder in (Path("siamtrack-demo"), Path("siamtrack-demo-2")):
        assert siamtrack("demo").status == 0
        assert [row["state"] for row in table(folder / "track.csv")] == ["tracked"] * 12
        assert len(read_video(folder / "tracked.mp4")) == 12
    refused(siamtrack("demo --out siamtrack-demo"), "--force")
    assert siamtrack("demo --force").status == 0
    Path("clip.mp4").write_text("mine")
    refused(siamtrack("demo --out . --force"), "clip.mp4 is not from an export")
    assert Path("clip.mp4").read_text() == "mine"


def test_no_command_opens_the_app(siamtrack, monkeypatch):
    monkeypatch.setattr("siamtrack.cli.gui.command", lambda: print("the app"))
    assert siamtrack().out == "the app\n"


def test_help_lists_the_commands(siamtrack):
    result = siamtrack("--help")
    assert result.status == 0 and all(name in result.out for name in ("track", "find", "batch"))
    refused(siamtrack("trak"), "No such command")
