"""Export and then import, for every format, on seeded random tracks."""

import shutil
from dataclasses import replace
from fractions import Fraction

import cv2
import numpy as np
import pytest

from siamtrack.formats.masks import fill_polygons, polygons_of
from siamtrack.formats.registry import FORMATS, Masks, read
from siamtrack.geometry import Box
from siamtrack.projects.exporting import export_project
from siamtrack.projects.outputs import Output
from siamtrack.projects.project import Project
from siamtrack.tracking.result import Result
from tests.media.clips import write_clip
from tests.projects.scenes import FRAMES, SIZE

NAMES = ['=no: <"é"> & #', "a,b;c", "7"]
LABELS = ["no", "a: b", "no"]
FILES = {"csv": "t.csv", "jsonl": "t.jsonl", "mot": "t.txt", "cvat": "t.xml"}
READABLE = [name for name, kind in FORMATS.items() if kind.reader]
LANE = SIZE[1] // len(NAMES)


def blob(random, box, wide):
    """With holes and islands, in whole pixels of a video whose pixels are this wide."""
    mask = np.zeros((SIZE[1], SIZE[0] // wide), bool)
    left, top, right, bottom = map(int, np.divide(box.corners, (wide, 1, wide, 1)))
    mask[top:bottom, left:right] = random.random((bottom - top, right - left)) < 0.7
    return mask.repeat(wide, 1)


@pytest.fixture(scope="module")
def wide_video(tmp_path_factory):
    def stretch(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    images = [np.zeros((SIZE[1], SIZE[0] // 2, 3), np.uint8)] * FRAMES
    return write_clip(tmp_path_factory.mktemp("wide") / "clip.mp4", images, prepare=stretch)


def random_project(video, seed, masked, wide):
    """Each target wanders in a lane of its own, starts late, and has one absence."""
    random, project = np.random.default_rng(seed), Project.create(video)
    start, stop = random.integers(0, 4), random.integers(20, FRAMES + 1)
    for lane, (name, label) in enumerate(zip(NAMES, LABELS, strict=True)):
        steps = random.normal(0, (2, 0.3, 0.3, 0.3), (FRAMES, 4)).cumsum(0)
        boxes = np.add(steps, (80, lane * LANE + 9, 22, 20)).round(3).tolist()
        project = project.add_target(name, label, "siammask")
        target = project.with_keyframe(lane + 1, start, Box(*boxes[start])).target(lane + 1)
        track = target.track
        for frame in range(start, stop):
            mask = blob(random, Box(*boxes[frame]), wide) if masked else None
            track = track.written(frame, Result(Box(*boxes[frame]), 0.9, False, mask=mask), start)
        gone = random.integers(5, 15)
        project = project.with_target(replace(target, track=track).with_absent(gone, gone + 3))
    return project


@pytest.mark.parametrize(("seed", "wide"), [(0, 1), (1, 1), (2, 2), (3, 1), (5, 2)])
@pytest.mark.parametrize("kind", READABLE)
def test_an_export_imports_as_the_same_boxes_and_masks(
    video, wide_video, tmp_path, kind, seed, wide
):
    video = wide_video if wide > 1 else video
    masked = FORMATS[kind].masks == Masks.NEEDED or (FORMATS[kind].masks and seed % 2)
    project, path = random_project(video, seed, masked, wide), tmp_path / FILES.get(kind, "out")
    export_project(project, [Output(path, kind)])
    if seed > 1 and path.is_dir():
        path = shutil.make_archive(tmp_path / "download", "zip", tmp_path, "out")
    with project.video.open() as source:
        found = read(path, source)

    assert found.format == kind
    tracks = sorted(found.tracks, key=lambda track: track.boxes[0, 1])
    for target, track in zip(project.targets, tracks, strict=True):
        columns = target.columns(0, FRAMES)
        assert track.frames.tolist() == np.flatnonzero(columns.visible).tolist()
        masks = {n: target.result(n).mask for n in track.frames.tolist() if masked}
        np.testing.assert_equal({n: mask.pixels(SIZE) for n, mask in track.masks.items()}, masks)
        boxes = columns.boxes[columns.visible]
        if masked and kind in ("vot", "davis"):  # they hold a mask in place of the box
            boxes = list(map(Box.of_mask, masks.values()))
        np.testing.assert_allclose(track.boxes, boxes, atol=0.0011 * wide)
        if kind in ("csv", "jsonl", "cvat", "coco"):
            assert track.name == target.name
        if kind in ("jsonl", "cvat", "coco", "yolo"):
            assert track.label == target.label
        if kind in ("csv", "jsonl", "cvat", "coco", "yolo"):
            assert tuple(track.absent + track.implied) == target.absent


@pytest.mark.parametrize("seed", range(30))
def test_filling_a_masks_outlines_gives_the_mask(seed):
    random = np.random.default_rng(seed)
    mask = cv2.blur(random.random((24, 32)), (1 + seed % 3,) * 2) > 0.5
    outlines = [np.reshape(points, (-1, 2)) for points in polygons_of(mask)]
    np.testing.assert_equal(fill_polygons(outlines, (32, 24)).pixels((32, 24)), mask)


@pytest.mark.parametrize("seed", range(10))
def test_a_polygon_fills_the_pixels_whose_centres_it_holds(seed):
    points = np.random.default_rng(seed).uniform(-10, 40, (7, 2)).astype(np.float32)
    inside = [
        [cv2.pointPolygonTest(points, (x + 0.5, y + 0.5), False) > 0 for x in range(32)]
        for y in range(24)
    ]
    np.testing.assert_equal(fill_polygons([points], (32, 24)).pixels((32, 24)), inside)
