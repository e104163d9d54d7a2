"""Exporting a part: some targets, a range, every Nth frame, and a validation split."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from siamtrack.errors import InputError
from siamtrack.formats.dataset import held_out
from siamtrack.formats.moments import Moment
from siamtrack.formats.registry import FORMATS, read
from siamtrack.media.images import read_image
from siamtrack.projects.exporting import export_project
from siamtrack.projects.outputs import Output, Selection, check_selection
from siamtrack.projects.packed_mask import PackedMask
from siamtrack.projects.project import Project
from siamtrack.stretches import stretches
from tests.projects.scenes import BLUE, FRAMES, RED, SIDE, SIZE, number_of, truth


@pytest.fixture(scope="module")
def project(video):
    project, frames = Project.create(video), range(FRAMES)
    for number, (name, colour) in enumerate({"red": RED, "blue": BLUE}.items(), 1):
        boxes, square = [truth(colour, frame) for frame in frames], np.ones((SIDE, SIDE), bool)
        masks = {frame: PackedMask.placed(square, boxes[frame][:2], SIZE) for frame in frames}
        project = project.add_target(name, "square", "siammask")
        target = project.target(number).with_keyframes(np.array(frames), np.array(boxes), masks)
        project = project.with_target(target)
    return project


@pytest.fixture
def export(project, tmp_path):
    def write(kind, project=project, name="out", **choices):
        output = Output(tmp_path / name, kind, selection=Selection(**choices))
        write.notes = export_project(project, [output]).notes
        return output.path

    return write


@pytest.mark.parametrize("kind", [name for name, kind in FORMATS.items() if kind.reader])
def test_a_part_holds_just_those_targets_and_frames(export, source, kind):
    path = export(kind, targets=("blue",), first=Moment(7), last=Moment(seconds=1.68), every=5)
    (track,) = read(path, source, kind).tracks
    assert track.frames.tolist() == list(range(7, 43, 5))
    np.testing.assert_allclose(track.boxes, [truth(BLUE, n) for n in track.frames], atol=0.001)


def test_each_output_has_its_own_part_with_the_right_images(project, tmp_path):
    outputs = [
        Output(tmp_path / "a", "yolo", selection=Selection(every=20)),
        Output(tmp_path / "b", "yolo", selection=Selection(first=Moment(15), every=30)),
    ]
    export_project(project, outputs)
    images = [sorted(output.path.glob("images/*")) for output in outputs]
    assert [[number_of(read_image(i)) for i in own] for own in images] == [[0, 20, 40], [15, 45]]


def test_cvat_draws_lines_between_every_nth_frame(export):
    boxes = ElementTree.parse(export("cvat", targets=("red",), every=25)).findall("track/box")
    flags = [(box.get("frame"), box.get("outside")) for box in boxes]
    assert flags == [("0", "0"), ("25", "0"), ("50", "0"), ("51", "1")]


def test_a_dataset_keeps_frames_on_which_only_an_unchosen_target_is_unknown(project, export):
    project = project.with_target(project.target(1).without_keyframes(np.arange(1, FRAMES)))
    assert len(list(export("yolo", project, targets=("blue",), every=20).glob("labels/*"))) == 3
    assert "red is background" in export.notes[0]


def test_only_the_chosen_targets_need_masks(project, export):
    project = project.with_target(replace(project.target(1), head="attention", masks={}))
    assert (export("davis", project, targets=("blue",), every=30) / "00030.png").exists()


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"targets": ("green",)}, "named 'green': red, blue"),
        ({"first": Moment(FRAMES)}, "none of the frames"),
        ({"first": Moment(9), "last": Moment(8)}, "none of the frames"),
        ({"every": 0}, "1 or more"),
        ({"validation": 20}, "such as 0.2"),
    ],
)
def test_an_empty_or_impossible_part_is_refused(export, tmp_path, choices, message):
    with pytest.raises(InputError, match=message):
        export("csv", **choices)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kinds", "choices", "message"),
    [
        ([], {"every": 2}, "a project holds everything"),
        (["blur"], {"targets": ("red",)}, "hides every target"),
        (["annotate"], {"every": 2}, "keeps every frame"),
        (["csv"], {"validation": 0.2}, "coco or yolo"),
    ],
)
def test_a_choice_that_no_output_follows_is_refused(tmp_path, kinds, choices, message):
    with pytest.raises(InputError, match=message):
        check_selection(Selection(**choices), [Output(tmp_path / "a.mp4", k) for k in kinds])


@pytest.mark.parametrize("seed", range(20))
def test_validation_is_a_few_long_stretches_of_the_right_share(seed):
    random = np.random.default_rng(seed)
    count, step, share = int(10 ** random.uniform(0.4, 4)), 1 + seed % 3 * 7, random.uniform(0, 0.9)
    frames = range(5, 5 + count * step, step)
    held = held_out(frames, share, 30)
    runs = stretches(np.isin(frames, list(held)))
    assert abs(len(held) - share * count) < 1 and 0 < len(held) < count
    assert len(runs) == np.clip(int(share * (frames[-1] - 4) / 300), 1, 5)
    assert runs[0].start > 0 and runs[-1].stop == count


def test_yolo_and_coco_validate_on_the_same_last_frames(export):
    yolo, coco = (export(kind, name=kind, every=6, validation=0.3) for kind in ("yolo", "coco"))
    for split, frames in {"train": range(0, 42, 6), "val": range(42, FRAMES, 6)}.items():
        names = [f"clip_{frame:06d}.jpg" for frame in frames]
        assert (yolo / f"{split}.txt").read_text().split() == [f"./images/{n}" for n in names]
        document = json.loads((coco / f"{split}.json").read_text())
        assert [image["file_name"] for image in document["images"]] == names
        assert len(document["annotations"]) == 2 * len(names)
