"""What the user wrote is used, named or refused."""

import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from siamtrack.jobs.options import OPTIONS
from siamtrack.jobs.spec import build_job
from siamtrack.jobs.table import read_jobs
from siamtrack.media.images import write_image
from tests.cli.helpers import RED_BOX, frames_of, process, refused, table
from tests.projects.scenes import FRAMES, RED, truth

# For each option: its cell, its value on the command line, and what else it needs.
VIDEO, PROJECT = {"video": "v.mp4"}, {"input": "p.json"}
EXAMPLES = {
    "box": ("5 6 7 8", ["5,6,7,8"], {}),
    "mask": ("m.png", Path("m.png"), {}),
    "like": ("l.png", Path("l.png"), {"box": ""}),
    "point": ("5,6+7,8", ["5,6+7,8"], {}),
    "import": ("l.xml", Path("l.xml"), {}),
    "import_format": ("CVAT", "cvat", {"import": "l.xml"}),
    "name": ("Ann", ["Ann"], {}),
    "label": ("cat", ["cat"], {}),
    "frame": ("12.0", "12", {}),
    "end": ("0:03", "0:03", {}),
    "both_ways": ("Yes", True, {}),
    "absent": ("3-5, 9-12", ["3-5", "9-12"], {}),
    "out": ("u.xml", [Path("u.xml")], {}),
    "format": ("MOT", "mot", {}),
    "only": ("Ann", ["Ann"], {}),
    "range": ("3-0:05", "3-0:05", {}),
    "every": ("5", 5, {}),
    "validation": ("0,2", 0.2, {"format": "coco"}),
    "video": ("w.mp4", Path("w.mp4"), {}),
    "effect": ("Blur", "blur", VIDEO),
    "crop": ("64x48", "64x48", VIDEO | {"effect": "follow"}),
    **dict.fromkeys(("ellipse", "feather", "mosaic"), ("Yes", True, VIDEO | {"effect": "blur"})),
    "quality": ("Best", "best", VIDEO),
    "smooth": ("2,5", 2.5, {}),
    "force": ("x", True, {}),
    "mode": ("Careful", "careful", {}),
    "head": ("SINT", "sint", {}),
    "update": ("off", "off", {}),
    "redetect": ("off", "off", {}),
    "device": ("cuda", "cuda", {}),
    "threads": ("2", 2, {}),
    "weights": ("w", Path("w"), {}),
    "model": ("m", Path("m"), {"mode": "precise"}),
    "fps": ("12", 12.0, {}),
    "timeout": ("3", 3.0, {}),
    "relink": ("b.mp4", Path("b.mp4"), PROJECT),
    "retrack": ("true", True, PROJECT),
}
FOR_CAMERAS = {"size": "640x480", "certificate": "c.pem"}


def entry(folder, **cells):
    cells = {"input": "a.mp4", "box": "1 2 3 4", "out": "t.csv"} | cells
    (folder / "jobs.csv").write_text(f"{';'.join(cells)}\n{';'.join(cells.values())}")
    (found,) = read_jobs(folder / "jobs.csv", folder)
    return found


@pytest.mark.parametrize("name", OPTIONS)
def test_every_option_of_track_is_a_column(tmp_path, name):
    if name in FOR_CAMERAS:
        assert f"--{name} is for" in entry(tmp_path, **{name: FOR_CAMERAS[name]}).fault
        return
    cell, value, needs = EXAMPLES[name]
    values = {"box": ["1,2,3,4"], "out": [Path("t.csv")], **needs, name: value}
    values |= {key: Path(values[key]) for key in ("video", "import") if key in values}

    def placed(value):
        if isinstance(value, list):
            return list(map(placed, value))
        return tmp_path / value if isinstance(value, Path) else value

    source = str(tmp_path / values.pop("input", "a.mp4"))
    expected = build_job(source, {key: placed(value) for key, value in values.items()})
    heading = name.replace("_", " ").title()
    cells = needs | {name if name in ("box", "out") else heading: cell}
    assert entry(tmp_path, **cells).job == expected != entry(tmp_path, **needs).job


@pytest.mark.parametrize(
    ("cells", "effect"),
    [
        ({"blur": "yes"}, "blur"),
        ({"Blur?": "no"}, "annotate"),
        ({"Video effect": "blur"}, "blur"),
        ({"Blur mask": "x", "effect": "blur-mask"}, "blur-mask"),
        ({"Effect (optional)": "cutout"}, "cutout"),
    ],
)
def test_a_job_table_may_ask_for_an_effect_in_several_ways(tmp_path, cells, effect):
    assert entry(tmp_path, **VIDEO, **cells).job.outputs[-1].kind == effect


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        ({"blur": "yes", "effect": "follow"}, "contradicts"),
        ({"blur": "faces"}, "blur must be yes or no"),
        ({"Blur the faces": "yes"}, "did you mean 'effect'"),
        ({"effect": "blur", "appears": "0:12"}, "will not run with the column 'appears' unused"),
    ],
)
def test_a_row_that_might_leave_a_face_sharp_is_refused(tmp_path, cells, fault):
    assert fault in entry(tmp_path, **VIDEO, **cells).fault


def test_a_job_table_reads_times_and_names_what_it_does_not_use(tmp_path):
    job = entry(tmp_path, **{"Start time": "2", "End (s)": "3,5", "Client": "Acme"}).job
    assert (job.frame.seconds, job.end.seconds) == (2, 3.5)
    assert job.notes == ["did not use the column 'Client'"]


def test_a_table_may_name_its_input_and_its_output_as_videos(tmp_path):
    (tmp_path / "jobs.csv").write_text("Video file,box,Output video\na.mp4,1 2 3 4,b.mp4")
    (found,) = read_jobs(tmp_path / "jobs.csv", tmp_path)
    assert (Path(found.job.input).name, found.job.outputs[0].path.name) == ("a.mp4", "b.mp4")


def test_a_target_with_two_labels_is_refused(siamtrack, squares):
    Path("b.csv").write_text("name,label,frame,box\nAnn,cat,0,9 9 9 9\nAnn,dog,5,9 9 9 9")
    refused(siamtrack("track", squares, "--box b.csv"), "Ann has two labels, cat and dog")


def test_an_unused_column_is_named_and_stops_a_blur(siamtrack, squares, script):
    Path("b.csv").write_text("x,y,w,h,appears\n10,16,20,20,40\n")
    for extra in ("", "--both-ways"):
        result = siamtrack("track", squares, "--box b.csv", extra)
        assert result.status == 0 and "did not use the column 'appears' of b.csv" in result.err
    refused(siamtrack("track", squares, "--box b.csv --effect blur --video v.mp4"), "'appears'")
    assert not Path("v.mp4").exists()


@pytest.mark.parametrize(
    "text",
    [
        "".join("{},{},{},{}\n".format(*truth(RED, n % FRAMES)) for n in range(350)),
        "".join("{}\t{}\t{}\t{}\n".format(*truth(RED, n % FRAMES)) for n in range(3000)),
        "".join(f"{n % 6 * 30} {n // 6 * 12} 5 5\n" for n in range(FRAMES)),  # a fast ball
        "frame,x,y,w,h\n" + "".join(f"{n},{20 * n},9,5,5\n" for n in range(8)),
    ],
    ids=["overlapping", "long", "a row a frame", "numbered"],
)
def test_a_ground_truth_file_is_not_taken_for_many_targets(siamtrack, squares, text):
    Path("groundtruth.txt").write_text(text)
    refused(siamtrack("track", squares, "--box groundtruth.txt"), "looks like one object's track")


def test_many_separate_or_named_boxes_are_many_targets(siamtrack, squares, script):
    Path("a.txt").write_text("".join(f"{20 * n},16,18,18\n" for n in range(8)))
    Path("b.csv").write_text("name,x,y,w,h\n" + "".join(f"t{n},{n},9,30,30\n" for n in range(8)))
    for name in ("a.txt", "b.csv"):
        assert frames_of(table(siamtrack("track", squares, "--end 0 --box", name).out)) == [0] * 8


def test_a_huge_file_is_refused_without_reading_it(siamtrack, squares):
    Path("small.txt").write_text("1,2,3")
    siamtrack("track", squares, "--box small.txt")  # loads the modules
    with Path("film.json").open("wb") as file:
        file.truncate(3 << 30)
    Path("many.txt").write_text("10,10,5,5\n50,50,5,5\n" * 200_000)
    tracemalloc.start()
    refused(siamtrack("track", squares, "--box film.json"), "too large for a file of at most 1,000")
    refused(siamtrack("batch film.json"), "too large for a table")
    refused(siamtrack("track film.json"), "too large")
    refused(siamtrack("track", squares, "--box many.txt"), "more than the 1,000 boxes")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 << 20


def test_quality_sets_the_videos_size(siamtrack, ladybird):
    for quality in ("low", "best"):
        video = f"--end 5 --video {quality}.mp4 --quality {quality}"
        siamtrack("track", ladybird.path, "--box", ladybird.box, video)
    assert Path("low.mp4").stat().st_size * 2 < Path("best.mp4").stat().st_size


def test_exporting_a_finished_project_does_not_speak_of_tracking(siamtrack, squares, script):
    siamtrack("track", squares, "--out p.json --box", RED_BOX)
    assert siamtrack("track p.json --out t.csv").err.endswith("\nWrote t.csv\n")


def test_any_name_prints_on_a_windows_console(tmp_path, ladybird):
    say = "import siamtrack.cli.track as t; run = t.run_and_report"
    say += "; t.run_and_report = lambda job: (print(job.names[0]), run(job))"
    arguments = ("track", ladybird.path, "--box", ladybird.box, "--end", 1, "--name", "猫")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    with process(*arguments, before=say, env=environment, encoding="utf-8") as running:
        out, err = running.communicate()
    assert running.returncode == 0 and out.count("猫") == 3, err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["find {picture} {clip} --end 0", "track {clip}", "--version"])
def test_a_full_standard_output_is_one_line(tmp_path, ladybird, command):
    write_image(tmp_path / "a.png", ladybird.images[0])
    words = command.format(picture=tmp_path / "a.png", clip=ladybird.path).split()
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [
                sys.executable,
                "-m",
                "siamtrack",
                *words,
                *["--box", ladybird.box] * (len(words) > 1),
            ],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert "No space left on device" in done.stderr
