import configparser
import csv
import json
from dataclasses import replace
from fractions import Fraction
from xml.etree import ElementTree

import av
import numpy as np
import pytest
import yaml
from PIL import Image

from siamtrack.errors import InputError, OutputError
from siamtrack.formats.masks import encode_mask
from siamtrack.formats.vot import bounding_box, read_regions
from siamtrack.geometry import Box
from siamtrack.media.images import read_image
from siamtrack.projects.exporting import export_project
from siamtrack.projects.outputs import Output
from siamtrack.projects.progress import CancelledError
from siamtrack.projects.project import Project
from siamtrack.projects.smoothing import smooth, smoothed_boxes
from siamtrack.tracking.result import Result
from tests.projects.scenes import BLUE, FRAMES, RED, SIZE, number_of, read_video, tracked, truth

SEEN = [*range(20), *range(30, FRAMES)]
AWKWARD = '=no: <"é"> & #'


@pytest.fixture
def project(start):
    """The red square is lost on frames 20 to 29."""
    project = start("hiding", head="siammask", label="ball").add_target(
        AWKWARD, AWKWARD, "siammask"
    )
    return tracked(project.with_keyframe(2, 0, truth(BLUE, 0)))


@pytest.fixture
def export(project, tmp_path):
    def write(name, kind, project=project, **options):
        export_project(project, [Output(tmp_path / name, kind)], **options)
        return tmp_path / name

    return write


def test_csv_has_no_box_where_lost_or_absent_and_keeps_names_as_text(project, export):
    project = project.with_target(project.target(1).with_absent(25, 26))
    rows = list(csv.reader(export("t.csv", "csv", project).open(encoding="utf-8")))
    assert rows[0] == ["frame", "time", "target", "x", "y", "w", "h", "score", "state"]
    assert rows[3] == [
        "1",
        "0.040000",
        "red",
        "12.000",
        "16.000",
        "20.000",
        "20.000",
        "0.900",
        "tracked",
    ]
    assert rows[41][3:] == ["", "", "", "", "0.100", "lost"]
    assert rows[51][3:] == ["", "", "", "", "", "absent"]
    assert rows[2][2] == "'" + AWKWARD and len(rows) == 1 + 2 * FRAMES


def test_json_lines_flag_the_redetection(export):
    records = [json.loads(line) for line in export("t.jsonl", "jsonl").read_text().splitlines()]
    assert [(r["frame"], r["target"]) for r in records if r["refound"]] == [(30, "red")]
    assert records[40]["x"] is None and "mask" not in records[40]
    assert records[0]["rotated_box"][2] == [30, 36]


def test_motmetrics_reads_mot(export):
    motmetrics = pytest.importorskip("motmetrics")
    table = motmetrics.io.loadtxt(export("t.txt", "mot"), fmt="mot15-2D")
    red = table.xs(1, level="Id")
    assert list(red.index) == [frame + 1 for frame in SEEN]
    assert red[["X", "Y", "Width", "Height"]].values.tolist() == [list(truth(RED, n)) for n in SEEN]


@pytest.mark.parametrize(
    ("name", "document", "images"),
    [
        ("coco", "coco/annotations/instances_default.json", "coco/images/default"),
        ("t.json", "t.json", "t_images"),
    ],
)
def test_pycocotools_reads_coco(project, export, tmp_path, name, document, images):
    export(name, "coco")
    coco = pytest.importorskip("pycocotools.coco").COCO(tmp_path / document)
    files = [tmp_path / images / image["file_name"] for image in coco.imgs.values()]
    assert [number_of(read_image(file)) for file in files] == SEEN
    red, blue = coco.loadAnns(coco.getAnnIds(imgIds=[41]))
    assert red["bbox"] == list(truth(RED, 40)) and red["area"] == 400
    assert coco.cats[blue["category_id"]]["name"] == AWKWARD
    np.testing.assert_equal(coco.annToMask(red), project.target(1).result(40).mask)


def test_yolo_leaves_out_lost_frames_but_not_those_marked_absent(project, export):
    folder = export("yolo", "yolo", project.with_target(project.target(1).with_absent(20, 22)))
    stems = [f"hiding_{frame:06d}" for frame in sorted([*SEEN, 20, 21])]
    for part in ("images", "labels"):
        assert sorted(file.stem for file in (folder / part).iterdir()) == stems
    expected = [0, 20 / SIZE[0], 26 / SIZE[1], 20 / SIZE[0], 20 / SIZE[1]]
    assert np.loadtxt(folder / "labels/hiding_000000.txt")[0] == pytest.approx(expected, abs=1e-6)
    assert np.loadtxt(folder / "labels/hiding_000020.txt")[0] == 1
    assert yaml.safe_load((folder / "data.yaml").read_bytes())["names"] == {0: "ball", 1: AWKWARD}


def test_exporting_again_removes_stale_frames_and_nothing_else(export):
    folder = export("yolo", "yolo")
    (folder / "labels/notes.txt").write_text("mine")
    export("yolo", "yolo", stop=2)
    names = sorted(file.name for file in (folder / "labels").iterdir())
    assert names == ["hiding_000000.txt", "hiding_000001.txt", "notes.txt"]


def test_cvat_ends_each_stretch_with_an_outside_keyframe(export):
    root = ElementTree.parse(export("t.xml", "cvat")).getroot()
    red, blue = root.iter("track")
    assert [int(box.get("frame")) for box in red if box.get("outside") == "0"] == SEEN
    assert [box.get("frame") for box in red if box.get("outside") == "1"] == ["20"]
    assert [float(red[0].get(key)) for key in ("xtl", "ytl", "xbr", "ybr")] == [10, 16, 30, 36]
    assert blue.get("label") == blue[0][0].text == AWKWARD
    assert root.findtext("meta/task/size") == str(FRAMES)


@pytest.mark.parametrize(("kind", "name"), [("cvat", "t.xml"), ("coco", "c"), ("yolo", "y")])
def test_datumaro_reads_exports(export, kind, name):
    datumaro = pytest.importorskip("datumaro")
    reader = {"cvat": "cvat", "coco": "coco_instances", "yolo": "yolo"}[kind]
    dataset = datumaro.Dataset.import_from(str(export(name, kind)), reader)
    found = [
        annotation.get_bbox()
        for item in sorted(dataset, key=lambda item: item.id)
        for annotation in item.annotations
        if annotation.label == 0
        and annotation.type.name == ("polygon" if kind == "coco" else "bbox")
        if not annotation.attributes.get("outside")
    ]
    np.testing.assert_allclose(found, [truth(RED, frame) for frame in SEEN], atol=0.01)


def test_vot_has_a_line_for_every_frame_of_the_video(start, export):
    regions = read_regions(export("vot", "vot") / "groundtruth_1.txt")
    assert [bounding_box(r) for r in regions] == [
        truth(RED, n) if n in SEEN else None for n in range(FRAMES)
    ]
    regions = read_regions(export("one.txt", "vot", tracked(start(frame=58))))
    assert regions == [0] * 58 + [truth(RED, 58), truth(RED, 59)]


def test_davis_masks_are_palette_indices(export):
    folder = export("masks", "davis")
    first = Image.open(folder / "00000.png")
    assert first.mode == "P" and first.getpalette()[3:9] == [128, 0, 0, 0, 128, 0]
    assert (first.getpixel((15, 20)), first.getpixel((155, 80))) == (1, 2)
    assert np.unique(Image.open(folder / "00025.png")).tolist() == [0, 2]


def test_outputs_that_cannot_be_filled_are_refused(start, export):
    with pytest.raises(InputError, match="needs masks"):
        export("masks", "davis", start())
    with pytest.raises(InputError, match="face has no box, so it cannot be blurred"):
        export("v.mp4", "blur", start().add_target("face"))
    with pytest.raises(InputError, match="name a folder"):
        export("t.txt", "vot")
    with pytest.raises(OutputError, match="is an input"):
        export("hiding.mp4", "annotate")


@pytest.mark.parametrize(("name", "kind"), [("t.csv", "csv"), ("y", "yolo"), ("v.mp4", "blur")])
def test_a_cancelled_export_changes_nothing(export, tmp_path, name, kind):
    (tmp_path / "t.csv").write_text("earlier")
    progress = []
    with pytest.raises(CancelledError):
        export(name, kind, progress=lambda *p: progress.append(p), cancelled=lambda: progress[20:])
    assert progress[-1][1] == FRAMES
    assert sorted(path.name for path in tmp_path.iterdir()) == ["hiding.mp4", "t.csv"]
    assert (tmp_path / "t.csv").read_text() == "earlier"


def test_smoothing_steadies_the_export_and_leaves_keyframes_and_the_raw_track(start, export):
    project, random = start(), np.random.default_rng(0)
    target = project.target(1)
    track = target.track
    for frame in range(1, FRAMES):
        box = truth(RED, frame)
        track = track.written(frame, Result(box._replace(y=box.y + random.normal()), 1, False), 0)
    project = project.with_target(replace(target, track=track))

    def heights(**options):
        rows = csv.DictReader(export("t.csv", "csv", project, **options).open())
        return np.array([float(row["y"]) for row in rows])

    steadied, raw = heights(smooth=3), heights()
    assert steadied[0] == 16 and steadied.std() < raw.std() / 2 and raw.std() > 0.7


@pytest.mark.parametrize("count", [1, 2, 5, 50])
def test_smoothing_passes_steady_motion_unchanged(count):
    line = np.outer(np.arange(count), [3.0, -1]) + 7
    np.testing.assert_allclose(smooth(line, 4), line, atol=1e-9)


def test_smoothing_does_not_reach_across_a_loss_or_a_keyframe(project):
    columns = tracked(project.with_keyframe(1, 45, truth(BLUE, 45))).target(1).columns(0, FRAMES)
    np.testing.assert_allclose(smoothed_boxes(columns, 5), columns.boxes, atol=1e-9)


def wandering(project, path):
    track = project.target(1).track
    for frame in range(1, FRAMES):
        track = track.written(frame, Result(path(frame), 0.9, False), 0)
    return project.with_target(replace(project.target(1), track=track))


def test_cvat_gets_few_keyframes_and_draws_the_same_track_from_them(start, export):
    random = np.random.default_rng(0)
    project = start().with_keyframe(1, 7, truth(RED, 7))
    project = wandering(
        project, lambda n: truth(RED, n)._replace(y=16 + max(n - 30, 0) + random.normal(0, 0.2))
    )
    boxes = ElementTree.parse(export("t.xml", "cvat", project)).findall("track/box")
    keys = [box for box in boxes if box.get("keyframe") == "1"]
    frames = [int(box.get("frame")) for box in keys]
    assert len(boxes) == FRAMES and {0, 7, FRAMES - 1} <= set(frames) and len(frames) < 8
    for edge in ("xtl", "ytl", "xbr", "ybr"):
        drawn = np.interp(range(FRAMES), frames, [float(box.get(edge)) for box in keys])
        np.testing.assert_allclose(drawn, [float(box.get(edge)) for box in boxes], atol=1.001)


def test_every_row_of_mot_ground_truth_counts(export):
    """TrackEval keeps rows of class 1 whose seventh column, as an integer, is not 0."""
    folder = export("sequence", "mot-gt")
    rows = np.loadtxt(folder / "gt/gt.txt", delimiter=",")
    assert len(rows) == len(SEEN) + FRAMES and (rows[:, 6:] == 1).all()
    assert rows[0, :6].tolist() == [1, 1, 11, 17, 20, 20]
    info = configparser.ConfigParser()
    info.read(folder / "seqinfo.ini")
    assert (info["Sequence"]["seqLength"], info["Sequence"]["imWidth"]) == ("60", "192")
    assert export("gt.txt", "mot-gt").read_text() == (folder / "gt/gt.txt").read_text()


def test_coco_without_masks_has_polygons_that_pycocotools_fills(start, export):
    folder = export("coco", "coco", tracked(start(), stop=2))
    coco = pytest.importorskip("pycocotools.coco").COCO(next(folder.glob("annotations/*")))
    assert Box.of_mask(coco.annToMask(coco.anns[2])) == truth(RED, 1)


@pytest.mark.parametrize("form", ["boxes", "polygons", "runs"])
def test_train_reads_a_coco_export_with_its_masks(start, export, form):
    from siamtrack.training.sources import read_scenes

    rows, columns = np.indices(SIZE[::-1])
    disc = np.hypot(columns - 19.5, rows - 25.5) < 10
    project, mask = start(), None if form == "boxes" else disc
    track = project.target(1).track.written(0, Result(truth(RED, 0), 1, False, mask=mask), 0)
    folder = export("coco", "coco", project.with_target(replace(project.target(1), track=track)))
    if form == "runs":  # as 0.1.0 exported them
        document = json.loads((path := next(folder.glob("annotations/*"))).read_text())
        document["annotations"][0]["segmentation"] = encode_mask(disc)
        path.write_text(json.dumps(document))
    (scene,) = read_scenes(folder)
    learned = scene.read(np.random.default_rng(0)).frames[0][..., 3] > 0
    assert not learned.any() if form == "boxes" else (learned ^ disc).sum() < 0.2 * disc.sum()


@pytest.mark.parametrize("turned", [False, True])
def test_tools_that_decode_the_video_get_its_stored_pixels(export, script, tmp_path, turned):
    """Each stored pixel is shown twice as wide."""
    with av.open(tmp_path / "wide.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, width=96, height=128)
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        if turned:
            stream.set_display_rotation(90)
        for image in (np.zeros((128, 96, 3), np.uint8), None):
            frame = None if image is None else av.VideoFrame.from_ndarray(image, "bgr24")
            container.mux(stream.encode(frame))
    box, mask = Box(80, 60, 40, 20), np.zeros(SIZE if turned else SIZE[::-1], bool)
    mask[60:80, 80:120] = True
    project = Project.create(tmp_path / "wide.mp4").add_target(head="siammask")
    target = project.with_keyframe(1, 0, box).target(1)
    track = target.track.written(0, Result(box, 1, False, mask=mask), 0)
    project = project.with_target(replace(target, track=track))
    stored, size = (Box(80, 30, 40, 10), (128, 96)) if turned else (Box(40, 60, 20, 20), (96, 128))

    root = ElementTree.parse(export("t.xml", "cvat", project))
    corners = [float(root.find("track/box").get(edge)) for edge in ("xtl", "ytl", "xbr", "ybr")]
    assert Box.between(*corners) == stored
    assert root.findtext("meta/task/original_size/width") == str(size[0])
    mot = np.loadtxt(export("t.txt", "mot", project), delimiter=",")
    assert tuple(mot[2:6] - (1, 1, 0, 0)) == stored
    assert bounding_box(read_regions(export("v.txt", "vot", project))[0]) == stored
    indices = Image.open(export("masks", "davis", project) / "00000.png")
    assert (indices.size, Box.of_mask(np.array(indices) > 0)) == (size, stored)
    assert export("t.csv", "csv", project).read_text().count("80.000,60.000,40.000,20.000") == 1


def test_smoothing_steadies_a_follow_video(start, export):
    project = wandering(start(), lambda n: truth(RED, 0)._replace(x=80 + 30 * (n // 4 % 2)))

    def shake(**options):
        outputs = [Output(project.video.path.with_name("f.mp4"), "follow", (32, 32))]
        export_project(project, outputs, **options)
        return np.abs(np.diff(np.array(read_video(outputs[0].path)[10:], float), axis=0)).mean()

    assert shake(smooth=10) < 0.7 * shake()
