"""Nothing of the user's is lost, whatever is exported and however the run ends."""

import errno
import io
import json
import os
import random
import re
import shutil
import signal
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from siamtrack.effects.registry import EFFECTS
from siamtrack.files import WORKING, Claim
from siamtrack.formats.registry import FORMATS
from siamtrack.media.images import write_image
from siamtrack.projects.project_file import load_project
from tests.cli.helpers import BLUE_BOX, RED_BOX, frames_of, process, refused, table
from tests.projects.scenes import FRAMES, ScriptedTracker, picture, read_video, write_clip

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
FOREIGN = {
    **dict.fromkeys(
        [
            "images/IMG_20240105_143022.jpg",
            "labels/IMG_20240105_143022.txt",
            "images/clip_000001.jpg",
            "labels/clip_000002.txt",
            "images/default/clip_000001.jpg",
            "images/default/other_000001.jpg",
            "clip_000003.jpg",
            "00002.png",
            "00050.png",
            "99999.png",
            "groundtruth.txt",
            "groundtruth_1.txt",
            "groundtruth_2019_backup.txt",
            "gt/gt.txt",
            "seqinfo.ini",
            "train.txt",
            "val.txt",
            ".0123456789ab/photo.jpg",
            "notes.txt",
        ]
    ),
    "data.yaml": "# mine\ntrain: images\nval: elsewhere\nnames: [cat, dog]\n",
    "annotations/instances_default.json": '{"categories": [{"id": 7, "name": "cat"}]}',
}


@pytest.fixture(autouse=True)
def clip(siamtrack, squares, script, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))
    shutil.copy(squares, "clip.mp4")


@pytest.fixture
def on_frame(monkeypatch):
    """What to do when the tracker reaches a frame, by its number."""
    actions, update = {}, ScriptedTracker.update

    def acting(tracker, image):
        result = update(tracker, image)
        actions.pop(tracker.frame, lambda: None)()
        return result

    monkeypatch.setattr(ScriptedTracker, "update", acting)
    return actions


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def put(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def working_files():
    return [p for p in Path().rglob(f"*{WORKING}*") if not p.name.endswith("exports")]


def ctrl_c(times=1):
    return lambda: [signal.raise_signal(signal.SIGINT) for _ in range(times)]


@contextmanager
def largest_file(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("kind", [*FORMATS, "coco.json", *EFFECTS])
def test_every_export_leaves_every_foreign_byte(siamtrack, on_frame, kind):
    name, _, suffix = kind.partition(".")
    rng, statuses = random.Random(kind), set()
    write_clip(Path("other.mp4"), 12)
    for number in range(3):
        root = Path(f"destination{number}")
        shared = root / "out_images" if suffix else root
        if name in EFFECTS:
            output = f"--effect {name} --video {root}/out.mp4"
        else:
            ending = f"/out{FORMATS[name].suffix}" * bool(suffix or not FORMATS[name].folder_writer)
            output = f"--format {name} --out {root}{ending}"
        names = rng.sample(sorted(FOREIGN), (0, 6, len(FOREIGN))[number])
        foreign = {shared / name: FOREIGN[name] or f"{rng.random()}" for name in names}
        for path, text in foreign.items():
            put(path, text)
        for run in range(5):
            on_frame.clear()
            if run and (presses := rng.choice([0, 0, 1, 2])):
                on_frame[3] = ctrl_c(presses)
            video, force = rng.choice(["clip", "clip", "other"]), rng.choice(["", *["--force"] * 2])
            options = f"--end {rng.randint(4, 8)} {force} {rng.choice(['', '--both-ways'])}"
            result = siamtrack(f"track {video}.mp4 --box {RED_BOX} {output} {options}")
            statuses.add(result.status)
            assert {path: path.read_text() for path in foreign} == foreign
            assert working_files() == []
            # A file of ours that the user edits is theirs from then on.
            ours = [
                p for p in contents(shared) if p.suffix in (".png", ".jpg") and p not in foreign
            ]
            for path in rng.sample(sorted(ours), min(len(ours), rng.randint(0, 1))):
                put(path, foreign.setdefault(path, "edited"))
    assert {0, 1} <= statuses <= {0, 1, 130}


def test_a_second_video_adds_to_a_yolo_dataset_even_under_the_same_name(siamtrack):
    Path("b").mkdir()
    write_clip(Path("b/clip.mp4"), 12)
    export = "--out set --format yolo --force"
    siamtrack(f"track clip.mp4 --box {RED_BOX} --label ball --end 15 {export}")
    siamtrack(f"track b/clip.mp4 --box {RED_BOX} --box {BLUE_BOX} --label cup --label ball", export)
    siamtrack(f"track clip.mp4 --box {RED_BOX} --label ball --end 9 {export}")
    stems = [f"clip-2_{n:06d}" for n in range(12)] + [f"clip_{n:06d}" for n in range(10)]
    assert sorted(path.stem for path in Path("set/images").iterdir()) == stems
    settings = yaml.safe_load(Path("set/data.yaml").read_text())
    assert settings["names"] == {0: "ball", 1: "cup"}
    assert [line[0] for line in Path("set/labels/clip-2_000003.txt").read_text().splitlines()] == [
        "1",
        "0",
    ]
    train, val = (Path("set", settings[split]).read_text().split() for split in ("train", "val"))
    assert [Path(name).stem for name in val] == [*stems[10:12], stems[-1]]
    assert sorted(Path(name).stem for name in train + val) == stems


@pytest.mark.parametrize(
    ("files", "settings", "labels", "names"),
    [
        ({"data.yaml": "train: images/train\nnames: {0: cat, 1: ball}"}, "data", "labels/train", 2),
        ({"data.yaml": "train: ../train/images\nnc: 1\nnames: [cat]"}, "data-2", "train/labels", 2),
        ({"labels/classes.txt": "cat\ndog\n"}, "data", "labels", 3),
        ({"labels/a.txt": "3 0.5 0.5 0.1 0.1\n"}, "data", "labels", 5),
    ],
)
def test_another_tools_yolo_dataset_keeps_its_classes(siamtrack, files, settings, labels, names):
    for name, text in {**files, "images/train/a.jpg": "", "train/images/a.jpg": ""}.items():
        put(f"set/{name}", text)
    siamtrack(
        f"track clip.mp4 --box {RED_BOX} --label ball --end 2 --out set --format yolo --force"
    )
    found = yaml.safe_load(Path(f"set/{settings}.yaml").read_text())
    assert len(found["names"]) == found.get("nc", names) == names
    assert found["names"][int(Path(f"set/{labels}/clip_000002.txt").read_text()[0])] == "ball"


def test_a_corrected_label_and_its_image_survive_the_next_export(siamtrack):
    command = f"track clip.mp4 --box {RED_BOX} --out set --format yolo --force"
    siamtrack(command, "--end 5")
    put("set/labels/clip_000004.txt")
    assert "kept 1 file(s) that you edited" in siamtrack(command, "--end 1").err
    assert sorted(int(path.stem[5:]) for path in Path("set/images").iterdir()) == [0, 1, 4]


@pytest.mark.parametrize(
    ("out", "document"), [("set", "set/annotations/instances_default.json"), ("a.json", "a.json")]
)
def test_a_second_video_adds_to_a_coco_dataset(siamtrack, out, document):
    write_clip(Path("other.mp4"), 4)
    export = f"--box {RED_BOX} --out {out} --format coco --force"
    for options in (
        "clip.mp4 --label a --end 5",
        "other.mp4 --label b",
        "clip.mp4 --label a --end 1",
    ):
        assert siamtrack("track", options, export).status == 0
    coco = pytest.importorskip("pycocotools.coco").COCO(document)
    found = [
        (coco.imgs[note["image_id"]]["file_name"][:-11], coco.cats[note["category_id"]]["name"])
        for note in coco.anns.values()
    ]
    assert sorted(found) == [("clip", "a")] * 2 + [("other", "b")] * 4
    assert len(list(Path().rglob("*.jpg"))) == len(coco.imgs) == 6


def test_edited_coco_annotations_keep_their_images(siamtrack):
    command = f"track clip.mp4 --box {RED_BOX} --out set --format coco --force"
    siamtrack(command, "--end 5")
    with Path("set/annotations/instances_default.json").open("a") as file:
        file.write("\n")
    before = contents("set/images") | contents("set/annotations")
    assert "wrote annotations/instances_default-2.json" in siamtrack(command, "--end 1").err
    assert before.items() <= contents("set").items()
    assert len(contents("set/images/default-2")) == 2


def test_a_prescribed_name_that_is_taken_is_refused_before_any_tracking(siamtrack, script):
    put("masks/00002.png")
    put("masks/00060.png")  # past the video's end
    command = "track clip.mp4 --box 90,16,20,20 --frame 40 --out masks --format davis --force"
    refused(siamtrack(command, "--both-ways"), "00002.png is not from an export of this video")
    assert script.updates == [] and siamtrack(command).status == 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("find frames/0.png frames --heat-map frames/2.png", "is an input"),
        ("find frames/0.png frames --heat-map frames/heat.png", "would become a frame"),
        ("find frames/0.png frames --heat-map raw.png", "is an input"),
        ("track frames BOX --out frames/1.png --format csv", "is an input"),
        ("track frames BOX --out frames --format davis", "is an input"),
        ("track p.json --out frames/1.png --format csv", "is an input"),
        ("track frames BOX --weights w --out w/manifest.json", "is an input"),
    ],
)
def test_no_command_writes_over_a_frame_or_any_other_input(siamtrack, command, message):
    put("w/manifest.json")
    Path("frames").mkdir()
    for number in range(3):
        write_image(f"frames/{number}.png", picture(number))
    Path("raw.png").hardlink_to("frames/1.png")
    for _ in range(2):  # a table may go among the frames
        assert not siamtrack(
            f"track frames --box {RED_BOX} --out frames/t.csv --out p.json --force"
        ).status
    before = contents()
    refused(siamtrack(command.replace("BOX", f"--box {RED_BOX}"), "--force"), message)
    assert contents() == before


def test_a_project_has_one_writer_but_can_still_be_exported(siamtrack, on_frame):
    siamtrack(f"track clip.mp4 --box {RED_BOX} --end 5 --out p.json")
    before = Path("p.json").read_bytes()
    with Claim(Path("p.json")):
        for options in (
            f"p.json --box {BLUE_BOX}",
            "p.json",
            f"clip.mp4 --box {RED_BOX} --out p.json",
        ):
            refused(siamtrack("track", options, "--force"), "p.json is in use by another")
        result = siamtrack("track p.json --out -")
    assert len(table(result.out)) == FRAMES and "not saved in the project" in result.err
    assert Path("p.json").read_bytes() == before
    second = []
    on_frame[10] = lambda: second.append(
        process("track", "p.json", "--box", BLUE_BOX).communicate()
    )
    assert siamtrack("track p.json").status == 0 and "is in use" in second[0][1]


def test_an_edit_made_while_a_project_is_tracked_is_not_overwritten(siamtrack, on_frame):
    siamtrack(f"track clip.mp4 --box {RED_BOX} --end 5 --name Ann --out p.json")
    on_frame[10] = lambda: put("p.json", Path("p.json").read_text().replace("Ann", "Annabel"))
    result = siamtrack("track p.json")
    refused(result, "another program has changed it")
    assert load_project(Path("p.json")).target(1).name == "Annabel"
    assert load_project(Path(result.err.split()[-1])).target(1).result(59)


def test_a_head_or_an_update_goes_only_to_the_named_target(siamtrack, script):
    def methods():
        return [(t.head, t.update) for t in load_project(Path("p.json")).targets]

    siamtrack(f"track clip.mp4 --box {RED_BOX} --head siammask --out p.json")
    siamtrack(f"track p.json --box {BLUE_BOX} --name blue --head sint --update off")
    assert methods() == [("siammask", "auto"), ("sint", "off")] and script.starts == [0, 0]
    assert load_project(Path("p.json")).target(1).result(9).mask.any()
    siamtrack("track p.json --name blue --head dsiam")
    assert methods() == [("siammask", "auto"), ("dsiam", "off")]
    refused(siamtrack("track p.json --name green --head dsiam"), "no target is named 'green'")
    siamtrack("track p.json --head attention")
    assert methods() == [("attention", "auto"), ("attention", "off")]


@posix
@pytest.mark.parametrize("extra", ["", "--both-ways"])
def test_on_a_full_disk_earlier_outputs_survive(siamtrack, extra):
    command = (
        f"track clip.mp4 --box {RED_BOX} --out t.csv --out t.xml --video t.mp4 --force {extra}"
    )
    siamtrack(command)
    before = contents()
    with largest_file(1000):
        result = siamtrack(command, "--name another")
    assert result.status == 1 and result.err.count("the earlier one is kept") == 3
    assert contents() == before and WORKING not in result.err


@posix
@pytest.mark.parametrize("extra", ["", "--both-ways"])
def test_on_a_full_disk_each_output_keeps_what_fits(siamtrack, extra):
    outputs = f"--out t.xml --out t.jsonl --out t.csv --video t.mp4 {extra}"
    with largest_file(Path("clip.mp4").stat().st_size * 9 // 10):
        result = siamtrack(f"track clip.mp4 --box {RED_BOX} --video t.mp4 {extra}")
    assert "it ends early" in result.err and 0 < len(read_video(Path("t.mp4"))) < FRAMES
    with largest_file(5000):
        result = siamtrack(f"track clip.mp4 --box {RED_BOX} {outputs} --force")
    refused(result, "wrote t.csv")
    last = dict(re.findall(r"write (\S+): File too large; stopped after frame (\d+)", result.err))
    assert len(table(Path("t.csv"))) == FRAMES
    assert [json.loads(line)["frame"] for line in Path("t.jsonl").read_text().splitlines()][
        -1
    ] == int(last["t.jsonl"])
    shown = ElementTree.parse("t.xml").findall("track/box[@outside='0']")
    frames = [int(box.get("frame")) for box in shown]
    assert frames == [n for n in range(int(last["t.xml"]) + 1) if n not in range(20, 30)]


@pytest.mark.parametrize("kind", ["yolo", "coco"])
def test_a_dataset_that_fills_the_disk_keeps_the_frames_that_fit(siamtrack, monkeypatch, kind):
    """The disk holds 12 files, so there is no room for the lists until some frames have gone."""

    def limited(path, mode="r", *arguments, **options):
        if "w" in mode and sum(len(files) for *_, files in os.walk("set")) >= 12:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return io.open(path, mode, *arguments, **options)  # noqa: UP020

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", limited)
        result = siamtrack(f"track clip.mp4 --box {RED_BOX} --out set --format {kind} --out t.csv")
    refused(result, "No space left on device; stopped after frame")
    count = int(re.search(r"after frame (\d+)", result.err)[1]) + 1
    assert len(list(Path("set").rglob("*.jpg"))) == count > 1 and WORKING not in result.err
    if kind == "coco":
        assert len(json.loads(next(Path("set").rglob("*.json")).read_text())["images"]) == count
    else:
        assert len(list(Path("set/labels").iterdir())) == count and Path("set/data.yaml").exists()
    assert len(table(Path("t.csv"))) == FRAMES


def test_a_failed_project_save_skips_no_other_output(siamtrack, monkeypatch):
    def dump(document, file, **options):
        if tempfile.tempdir not in file.name:
            raise OSError(errno.ENOSPC, "No space left")
        file.write(json.dumps(document))

    monkeypatch.setattr(json, "dump", dump)
    result = siamtrack(f"track clip.mp4 --box {RED_BOX} --out p.json --out t.csv")
    refused(result, "cannot write p.json: No space left; the tracks are saved as the project")
    assert len(table(Path("t.csv"))) == FRAMES and "wrote t.csv" in result.err


def test_running_out_of_memory_keeps_the_results(siamtrack, on_frame, monkeypatch):
    for extra in ("--out a.csv", "--out b.csv --both-ways"):
        on_frame[7] = lambda: bytes(2**62)
        refused(siamtrack(f"track clip.mp4 --box {RED_BOX} {extra}"), "ran out of memory")
    assert frames_of(table(Path("a.csv"))) == frames_of(table(Path("b.csv"))) == list(range(7))
    monkeypatch.setattr("siamtrack.media.images.read_image", lambda path: bytes(2**62))
    refused(siamtrack("find a.png clip.mp4"), "ran out of memory")


@posix
def test_a_closed_terminal_saves_the_results(siamtrack, on_frame):
    on_frame[45] = lambda: [signal.raise_signal(signal.SIGHUP) for _ in range(2)]
    before = signal.signal(signal.SIGHUP, lambda *_: None)
    result = siamtrack("track clip.mp4 --box 90,16,20,20 --frame 40 --both-ways --out t.csv")
    signal.signal(signal.SIGHUP, before)
    assert result.status == 130 and frames_of(table(Path("t.csv"))) == list(range(40, 46))


@posix
def test_what_a_killed_export_leaves_is_cleared_by_the_next(siamtrack):
    put("t.csv")
    stall = (
        "import time, siamtrack.formats.yolo as y; y.YoloWriter.finish = lambda *_: time.sleep(60)"
    )
    command = f"track clip.mp4 --box {RED_BOX} --end 3 --out set --format yolo"
    with process(*command.split(), "--out", "t.csv", "--force", before=stall) as running:
        while len(list(Path("set").rglob("*.txt"))) < 4 and running.poll() is None:
            time.sleep(0.05)
        refused(siamtrack(command), "set is in use")
        running.kill()
    assert Path("t.csv").read_text() == "mine" and working_files()
    assert siamtrack(command).status == 0
    assert siamtrack(f"track clip.mp4 --box {RED_BOX} --out t.csv --force").status == 0
    assert working_files() == []
