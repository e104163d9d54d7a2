import csv
import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from PIL import Image

from siamtrack.errors import InputError, OutputError
from siamtrack.formats.vot import bounding_box, read_regions
from siamtrack.media.images import read_image
from siamtrack.projects.exporting import CancelledError, export_project
from siamtrack.projects.outputs import Output
from siamtrack.projects.smoothing import smooth, smoothed_boxes
from siamtrack.tracking.result import Result
from tests.projects.scenes import BLUE, FRAMES, RED, SIZE, number_of, tracked, truth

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
        if annotation.label == 0 and annotation.type == datumaro.AnnotationType.bbox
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
