"""Following, stabilising and trails, judged on the pixels of videos from a shaken camera."""

from dataclasses import replace
from itertools import cycle, pairwise

import cv2
import numpy as np
import pytest

from siamtrack.effects.crop import check_crop, parse_crop
from siamtrack.effects.motion import CameraSteps
from siamtrack.errors import InputError
from siamtrack.geometry import Box
from siamtrack.media.drawing import target_colour
from siamtrack.media.writer import VideoWriter
from siamtrack.projects.exporting import export_project
from siamtrack.projects.outputs import Output
from siamtrack.projects.progress import CancelledError
from siamtrack.projects.project import Project
from siamtrack.tracking.result import Result
from tests.projects.scenes import read_video, tracked

SIZE, FRAMES, SIDE, BORDER = (400, 240), 40, 44, 160


def texture(seed, width, height):
    noise = np.random.default_rng(seed).integers(70, 226, (height // 4, width // 4), np.uint8)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


def film(path, walk=(0, 0), pan=(0, 0), shake=4.0, roll=0.6):
    """A red square on grey scenery. Gives its centre on each frame."""
    random, centres = np.random.default_rng(1), []
    scenery = np.dstack([texture(0, SIZE[0] + 2 * BORDER, SIZE[1] + 2 * BORDER)] * 3)
    square = texture(1, SIDE, SIDE)
    with VideoWriter(path, SIZE, 25, quality="best") as writer:
        for frame in range(FRAMES):
            x, y = np.add((BORDER + 140, BORDER + 100), np.multiply(walk, frame))
            scene = scenery.copy()
            scene[y : y + SIDE, x : x + SIDE] = np.dstack([square // 3, square // 3, square])
            middle = np.divide(scene.shape[1::-1], 2).tolist()
            camera = cv2.getRotationMatrix2D(middle, random.normal(0, roll), 1)
            camera[:, 2] += random.normal(0, shake, 2) - BORDER - np.multiply(pan, frame)
            writer.write(cv2.warpAffine(scene, camera, SIZE, flags=cv2.INTER_CUBIC), frame / 25)
            centres.append(camera @ (x + SIDE / 2 - 0.5, y + SIDE / 2 - 0.5, 1) + 0.5)
    return np.array(centres)


def started(path, centres):
    return (
        Project.create(path).add_target().with_keyframe(1, 0, Box.around(*centres[0], SIDE, SIDE))
    )


def with_boxes(path, centres, jitter=1.5, lost=()):
    project, random = started(path, centres), np.random.default_rng(2)
    track = project.target(1).track
    for frame in range(1, FRAMES):
        box = Box.around(*(centres[frame] + random.normal(0, jitter, 2)), SIDE, SIDE)
        track = track.written(frame, Result(box, 0.9, frame in lost), 0)
    return project.with_target(replace(project.target(1), track=track))


def rendered(project, effect, crop=None):
    path = project.video.path.with_name("out.mp4")
    export_project(project, [Output(path, effect, crop)])
    return read_video(path)


def red(image):
    return cv2.blur(cv2.subtract(image[..., 2], image[..., 1]), (3, 3)) > 45


def steps(frames, target):
    """Between frames, the shift in pixels and the turn in degrees of the square or the scenery."""
    found = []
    for pair in pairwise(frames):
        before, after = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in pair)
        square = red(pair[0]).view(np.uint8)
        margin = np.ones((13, 13))
        where = cv2.erode(square, margin) if target else 1 - cv2.dilate(square, margin)
        starts = cv2.goodFeaturesToTrack(before, 100, 0.01, 3, mask=where)
        ends = cv2.calcOpticalFlowPyrLK(before, after, starts, None, winSize=(11, 11))[0]
        matrix = cv2.estimateAffinePartial2D(starts, ends, method=cv2.LMEDS)[0]
        middle = starts.mean((0, 1))
        found.append([*(matrix @ (*middle, 1) - middle), np.degrees(matrix[1, 0])])
    return np.array(found)


@pytest.fixture
def clip(tmp_path):
    return tmp_path / "shaken.mp4"


@pytest.mark.parametrize("walk", [(0, 0), (3, 1)])
def test_a_shaken_clip_stabilises_to_under_half_a_pixel_a_frame(clip, walk):
    project = tracked(started(clip, film(clip, walk)))
    assert np.hypot(*steps(read_video(clip), target=True).T[:2]).mean() > 5
    frames = rendered(project, "stabilize")
    assert np.hypot(*steps(frames, target=True).T[:2]).max() < 0.5
    assert np.abs(steps(frames, target=False)[:, 2]).mean() < 0.1
    assert min(cv2.blur(image, (3, 3)).max(2).min() for image in frames) > 30  # no black border
    assert frames[0].shape[1] > 200


def test_stabilising_is_steadier_than_the_boxes_and_goes_on_through_a_loss(clip):
    project = with_boxes(clip, film(clip), lost=range(15, 22))
    assert np.hypot(*steps(rendered(project, "stabilise"), target=True).T[:2]).max() < 0.5


def test_a_target_that_crosses_the_picture_stays_whole_beside_black_borders(clip):
    frames = rendered(with_boxes(clip, film(clip, (5, 2), pan=(0, 4))), "stabilise", 9 / 16)
    height, width = frames[0].shape[:2]
    assert width / height == pytest.approx(9 / 16, abs=0.01)
    boxes = np.array([Box.of_mask(red(image)) for image in frames])
    assert np.ptp(boxes[:, :2], axis=0).max() <= 2 and boxes[:, 2:].min() >= SIDE - 2


@pytest.mark.parametrize(("crop", "size"), [(None, (200, 120)), (9 / 16, (134, 240))])
def test_follow_takes_the_shake_out_even_of_a_view_as_high_as_the_frame(clip, crop, size):
    frames = rendered(with_boxes(clip, film(clip, (2, 0), shake=3, roll=0.3)), "follow", crop)
    assert frames[0].shape[1::-1] == pytest.approx(size, abs=20 * (crop is None))
    scenery = steps(frames, target=False)
    assert np.abs(np.diff(scenery[:, :2], axis=0)).mean() < 0.2
    assert np.abs(scenery[:, 2]).mean() < 0.1
    assert scenery[:, 0].mean() == pytest.approx(-2, abs=0.4)


def test_follow_stays_steady_where_the_scenery_cannot_be_matched(clip, monkeypatch):
    advance, blurred = CameraSteps.advance, cycle([1, np.nan, np.nan])
    monkeypatch.setattr(CameraSteps, "advance", lambda *given: advance(*given) * next(blurred))
    frames = rendered(with_boxes(clip, film(clip, (2, 0), shake=3, roll=0)), "follow")
    assert np.abs(np.diff(steps(frames, target=False)[:, :2], axis=0)).mean() < 0.2


def test_measuring_motion_can_be_cancelled(clip):
    project, output = with_boxes(clip, film(clip)), Output(clip.with_name("out.mp4"), "follow")
    reports = []
    with pytest.raises(CancelledError):
        export_project(
            project, [output], progress=lambda *at: reports.append(at), cancelled=lambda: reports
        )
    assert reports == [(1, FRAMES)] and not output.path.exists()


@pytest.mark.parametrize(("walk", "pan", "length"), [(3, 3, 117), (0, 3, 0), (3, 0, 117)])
def test_a_trail_is_the_path_over_the_scenery(clip, walk, pan, length):
    centres = film(clip, (walk, 0), (pan, 0), shake=2, roll=0)
    last = rendered(with_boxes(clip, centres, jitter=0), "annotate")[-1].astype(int)
    x, y = centres[-1].astype(int)
    assert target_colour(0)[0] > target_colour(0)[2]
    drawn = (last[..., 0] - last[..., 2] > 30)[y - 15 : y + 15]
    drawn[:, x - SIDE // 2 - 4 : x + SIDE // 2 + 4] = False
    trail = Box.of_mask(drawn)
    if length:
        assert trail.x == pytest.approx(x - length, abs=4) and trail.h <= 6
    else:
        assert trail is None


def test_a_crop_is_a_size_a_shape_or_a_preset():
    texts = "608x1080", " 9 : 16", "Square", "2.39:1", "vertical"
    assert list(map(parse_crop, texts)) == [(608, 1080), 9 / 16, 1, 2.39, 9 / 16]


@pytest.mark.parametrize("text", ["", "9:0", "0:1", "1:50", "1x100", "9000x90", "9:16:1", "tall"])
def test_a_bad_crop_is_refused(text):
    with pytest.raises(InputError, match=r"crop|9:16"):
        check_crop(parse_crop(text))
