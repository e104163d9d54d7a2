"""The exports for editors, read back as those programs read them."""

import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from siamtrack.errors import InputError
from siamtrack.projects.exporting import export_project
from siamtrack.projects.outputs import Output, Selection
from siamtrack.projects.project import Project
from tests.media.clips import write_clip
from tests.projects.scenes import SIZE

NAME = "../é\"'''); raise SystemExit # <&amp;>\\"
SEEN = np.array([3, 4, 5, 6, 11, 12])
BOXES = np.array([(10.6 + 2 * n, 20, 4 * n, n) for n in SEEN])


def project_of(video, frames=SEEN, boxes=BOXES):
    project = Project.create(video).add_target(NAME)
    return project.with_target(project.target(1).with_keyframes(frames, boxes, {}))


@pytest.fixture
def export(video, tmp_path):
    def write(kind, project=None, name="out.txt", **choices):
        output = Output(tmp_path / name, kind, selection=Selection(**choices))
        write.notes = export_project(project or project_of(video), [output]).notes
        return output.path if output.path.is_dir() else output.path.read_text("utf-8")

    return write


def run_in_blender(script, monkeypatch, version=(4, 4, 0), fps=25):
    """The video that it loads, and each track's markers by frame."""
    loaded, tracks = [], {}

    def new(name, frame):
        markers = tracks[name] = {frame: None}

        def insert_frame(frame, co):
            markers[frame] = SimpleNamespace(co=co)
            return markers[frame]

        return SimpleNamespace(markers=SimpleNamespace(insert_frame=insert_frame))

    def load(path):
        loaded.append(path)
        tracking = SimpleNamespace(tracks=SimpleNamespace(new=new))
        return SimpleNamespace(fps=fps, source="MOVIE" if fps else "SEQUENCE", tracking=tracking)

    bpy = SimpleNamespace(
        app=SimpleNamespace(version=version),
        context=SimpleNamespace(scene=SimpleNamespace()),
        data=SimpleNamespace(movieclips=SimpleNamespace(load=load)),
    )
    monkeypatch.setitem(sys.modules, "bpy", bpy)
    exec(script, {})
    return *loaded, tracks


def box_of(marker, size):
    corners = np.add(marker.co, marker.pattern_corners) * size
    return [corners[0, 0], size[1] - corners[2, 1], *np.ptp(corners, 0)]


def test_after_effects_gets_the_centre_and_scale_from_frame_0(export):
    start, facts, *blocks, end = export("after-effects").split("\n\n")
    assert (start, end) == ("Adobe After Effects 6.0 Keyframe Data", "End of Keyframe Data\n")
    assert facts.startswith("\tUnits Per Second\t25\n\tSource Width\t192\n\tSource Height\t128\n")
    tables = {b.split("\n")[0]: np.loadtxt(b.split("\n")[2:]) for b in blocks}
    assert all(table[:, 0].tolist() == [0, *SEEN] for table in tables.values())
    centres = (BOXES[:, :2] + BOXES[:, 2:] / 2)[[0, *range(6)]]
    np.testing.assert_allclose(tables["Position"][:, 1:3], centres)
    assert tables["Scale"][[0, -1], 1:].tolist() == [[100, 100, 100], [400, 400, 100]]


def test_kdenlive_gets_whole_pixels_from_frame_0(export):
    keys = export("kdenlive").split(";")
    assert keys[:2] + keys[-1:] == ["0=17 20 12 3 1", "3=17 20 12 3 1", "12=35 20 48 12 1\n"]


def test_keyframes_follow_the_times_of_a_variable_rate(export, tmp_path):
    video = write_clip(tmp_path / "phone.mp4", 6, times=[0, 0.1, 0.2, 0.6, 0.7, 0.8])
    project = project_of(video, np.arange(6), BOXES)
    frames = [int(key.split("=")[0]) for key in export("kdenlive", project).split(";")]
    assert frames[-1] == round(0.8 * project.video.fps) and np.diff(frames).max() > 1


@pytest.mark.parametrize("kind", ["after-effects", "kdenlive"])
def test_several_targets_need_a_folder_or_a_choice(export, video, kind):
    project = project_of(video).add_target("ball").with_keyframe(2, 30, BOXES[0])
    with pytest.raises(InputError, match="name a folder"):
        export(kind, project)
    one, two = sorted(export(kind, project, "keys").glob("*.txt"))
    assert (one.name, two.name) == ("1-_é_raise_SystemExit_amp_.txt", "2-ball.txt")
    assert two.read_text() == export(kind, project, targets=("ball",))


@pytest.mark.parametrize("kind", ["after-effects", "kdenlive", "blender", "shotcut"])
def test_a_target_that_no_exported_frame_shows_gets_a_note(export, video, kind):
    project = project_of(video).add_target("ball").with_keyframe(2, 31, BOXES[0])
    export(kind, project, "out", every=2)
    assert "no exported frame shows ball" in export.notes[0]


def test_shotcut_finds_a_smooth_keyframe_on_every_fifth_frame(export, video):
    root = ElementTree.fromstring(export("shotcut"))
    assert root.findtext("producer[@id='video']/property[@name='resource']") == str(video)
    assert root.find("tractor").get("out") == "59"
    assert root.find("profile").get("frame_rate_num") == "25"
    tracker = {item.get("name"): item.text for item in root.find("producer/filter")}
    assert (tracker["mlt_service"], tracker["shotcut:name"]) == ("opencv.tracker", NAME)
    keys = dict(key.split("=") for key in tracker["results"].split(";"))
    assert list(keys) == ["0~", "3", "4", "5~", "6", "10~", "11", "12", "15~"]
    assert (keys["10~"], keys["15~"]) == ("30.60 20.00 40.00 10.00 0", keys["12"])


def test_blender_gets_markers_that_are_off_at_each_end(export, video, monkeypatch):
    loaded, tracks = run_in_blender(export("blender"), monkeypatch)
    markers = tracks[NAME]
    assert loaded == str(video)
    assert sorted(frame for frame in markers if markers[frame].mute) == [3, 8, 11, 14]
    np.testing.assert_allclose([box_of(markers[n + 1], SIZE) for n in SEEN], BOXES, atol=0.001)


@pytest.mark.parametrize(
    ("version", "size", "box"),
    [((4, 4, 0), (64, 96), [10, 20, 4, 6]), ((4, 3, 2), (96, 64), [70, 10, 6, 4])],
)
def test_only_newer_blenders_turn_a_video(export, tmp_path, monkeypatch, version, size, box):
    video = write_clip(tmp_path / "up.mp4", 2, prepare=lambda s: s.set_display_rotation(90))
    script = export("blender", project_of(video, np.array([0]), np.array([(10, 20, 4, 6)])))
    _, tracks = run_in_blender(script, monkeypatch, version)
    np.testing.assert_allclose(box_of(tracks[NAME][1], size), box, atol=0.001)


def test_blender_takes_a_folder_of_images_and_shotcut_does_not(export, tmp_path, monkeypatch):
    (folder := tmp_path / "frames").mkdir()
    for number in range(13):
        Image.new("RGB", SIZE).save(folder / f"{number:02d}.png")
    loaded, tracks = run_in_blender(export("blender", project_of(folder)), monkeypatch, fps=0)
    assert loaded == str(folder / "00.png") and max(tracks[NAME]) == 14
    with pytest.raises(InputError, match="needs a video file"):
        export("shotcut", project_of(folder))
