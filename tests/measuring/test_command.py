"""`siamtrack measure`, on tracks that are given."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from siamtrack.projects.calibration import Calibration
from siamtrack.projects.project_file import load_project, save_project
from siamtrack.tracking.result import Result
from tests.cli.helpers import refused
from tests.measuring.scenes import read_table, tracked
from tests.projects.scenes import write_clip

FRAMES = 30  # at 25 a second, and 128 pixels high
WALK = [(5 + 2 * n, 23, 10, 10) for n in range(FRAMES)]
SCALE = "--scale 0,0,100,0,1m"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("measure") / "v.mp4", FRAMES)


@pytest.fixture
def measure(siamtrack, video, tmp_path):
    def call(options="", project=None):
        project = replace(project or tracked(video, WALK), calibration=Calibration(camera="fixed"))
        save_project(project, tmp_path / "p.json")
        return siamtrack("measure p.json", options)

    return call


def test_y_is_up_from_the_bottom_left_and_lengths_are_metres(measure):
    table = read_table(measure("--scale 0,0,60,80,100cm").out)
    assert [
        table[name][-1] for name in ("time", "x", "y", "vx", "vy", "distance")
    ] == pytest.approx([29 / 25, 0.68, 1, 0.5, 0, 0.58], abs=1e-6)


def test_without_a_scale_it_says_pixels(measure):
    result = measure()
    assert read_table(result.out)["speed"] == pytest.approx(50) and "in pixels" in result.err


def test_origin_tilt_unit_anchor_and_range(measure):
    options = "--origin 10,33 --tilt 90 --unit cm --anchor bottom --start 10 --end 19"
    table = read_table(measure(f"{SCALE} {options}").out)
    assert table["frame"].tolist() == list(range(10, 20))
    assert table["x"] == pytest.approx(0, abs=1e-6) and table["y"] == pytest.approx(
        -2 * table["frame"]
    )


def test_nothing_reaches_across_a_loss(measure, video):
    boxes = [*WALK[:12], None, *((x + 80, y + 60, w, h) for x, y, w, h in WALK[13:])]
    result = measure(project=tracked(video, boxes))
    table = read_table(result.out)
    assert np.isnan([table[name][12] for name in ("x", "speed", "ay", "distance")]).all()
    assert np.delete(table["speed"], 12) == pytest.approx(50)
    assert table["distance"][-1] == pytest.approx(2 * 27)
    assert "a is not measured on frames 12: it has no box" in result.err


def test_a_correction_is_not_a_burst_of_speed(measure, video):
    target = tracked(video, WALK).with_keyframe(1, 15, (35, 29, 10, 10)).target(1)
    track = target.track
    for frame, (x, y, w, h) in list(enumerate(WALK))[16:]:
        track = track.written(frame, Result((x, y + 6, w, h), 0.9, False), 15)
    project = tracked(video, WALK).with_target(replace(target, track=track))
    assert read_table(measure(project=project).out)["speed"] == pytest.approx(50)


def test_a_loosely_drawn_first_box_is_not_a_burst_of_speed(measure, video):
    table = read_table(measure(project=tracked(video, [(2, 20, 12, 12), *WALK[1:]])).out)
    assert table["x"][0] == 8 and table["speed"] == pytest.approx(50, rel=0.005)


def test_doubtful_frames_are_left_out_unless_kept(measure, video):
    project = tracked(video, WALK, doubtful=range(5, 9))
    assert np.isnan(read_table(measure(project=project).out)["x"]).sum() == 4
    kept = measure("--doubtful keep", project)
    assert read_table(kept.out)["speed"] == pytest.approx(50) and "frames 5-8" in kept.err


def test_distance_and_angle(measure, video):
    turns = np.radians(20 + 4 * np.arange(FRAMES))
    hand = [(90 + 40 * np.cos(turn), 70 - 40 * np.sin(turn), 10, 10) for turn in turns]
    project = tracked(video, [(140, 70, 10, 10)] * FRAMES, [(90, 70, 10, 10)] * FRAMES, hand)
    table = read_table(measure(f"{SCALE} --target c --distance b,c --angle a,b,c", project).out)
    assert set(table["target"]) == {"c", "b - c", "a - b - c"}
    assert table["separation"][table["target"] == "b - c"] == pytest.approx(0.4, abs=1e-4)
    assert table["angle"][-FRAMES:] == pytest.approx(np.degrees(turns), abs=0.01)
    assert table["angular_velocity"][-FRAMES:] == pytest.approx(100, abs=0.1)


def test_the_calibration_is_saved_only_on_request(measure, siamtrack, tmp_path):
    options = f"{SCALE} --origin 3,4 --capture-fps 240 --window 9"
    measure(options)
    assert load_project(tmp_path / "p.json").calibration == Calibration(camera="fixed")
    assert measure(f"{options} --save").out == siamtrack("measure p.json").out


def test_plots_have_labelled_axes_and_names_stay_text(measure, video, tmp_path):
    project = tracked(video, WALK)
    project = project.with_target(replace(project.target(1), name='=$nan_<b>,"%d"$'))
    measure(f"{SCALE} --out m.csv --plot m.svg", project)
    picture = (tmp_path / "m.svg").read_text(encoding="utf-8")
    assert all(text in picture for text in ("Time (s)", "ay (m/s²)", "parabola", "$nan_&lt;b"))
    assert set(read_table(tmp_path / "m.csv")["target"]) == {"'" + project.target(1).name}


def test_a_folder_of_images_says_which_rate_it_took(measure, tmp_path):
    (tmp_path / "frames").mkdir()
    for n in range(4):
        cv2.imwrite(str(tmp_path / "frames" / f"{n}.png"), np.zeros((64, 64, 3), np.uint8))
    project = tracked(tmp_path / "frames", WALK[:4])
    assert "taken as 30 a second" in measure(project=project).err
    assert read_table(measure("--capture-fps 0.5", project).out)["vx"] == pytest.approx(1)


def test_files_are_kept(measure, tmp_path):
    (tmp_path / "m.csv").write_text("mine")
    refused(measure("--out m.csv"), "--force")
    assert (tmp_path / "m.csv").read_text() == "mine"
    (tmp_path / "link.csv").symlink_to("p.json")
    refused(measure("--out link.csv --force"), "input")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--scale 0,0,100,0,1.5", "a number and a unit"),
        ("--scale 0,0,100,1m", "X1,Y1,X2,Y2,LENGTH"),
        ("--scale 5,5,5,5,1m", "same place"),
        ("--scale 0,0,100,0,0m", "more than zero"),
        ("--scale 0,0,900,0,1m", "192x128"),
        (f"{SCALE} --scale-frame 30", "frame 30"),
        ("--plane 0,0,90,90,90,0,0,90,1m,1m", "in order"),
        ("--plane 0,0,50,0,90,0,0,90,1m,1m", "no view of a rectangle"),
        ("--capture-fps nan", "capture rate"),
        ("--camera drone", "fixed, moving"),
        ("--window 4", "odd"),
        ("--unit cm", "needs a scale"),
        ("--distance a,z", "no target is named 'z'"),
        ("--angle a,a,a", "3 different names"),
        ("--out m.png", "--plot"),
        ("--plot m.gif", ".png"),
    ],
)
def test_bad_input_is_refused(measure, options, message):
    refused(measure(options), message)
