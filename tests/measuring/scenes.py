"""A wall with a ball thrown along it, filmed by a pinhole camera that can turn and zoom."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from siamtrack.geometry import Box
from siamtrack.media.writer import VideoWriter
from siamtrack.projects.project import Project
from siamtrack.tracking.result import Result

SIZE = 640, 360
WALL = 2400, 1000
FOCAL = 700.0  # pixels
PIXELS = 110.0  # to the metre, on the wall
G = 9.81
RADIUS = 15
MARKS = np.array([(1250, 400), (1250 + PIXELS, 400)])  # on the wall, a metre apart


@cache
def wall(seed=0):
    """Blotches of many sizes, with some straight edges."""
    rng = np.random.default_rng(seed)
    picture = np.full((WALL[1], WALL[0], 3), (135, 140, 125), np.float32)
    for cell in (6, 16, 50, 150):
        noise = rng.normal(0, 9, (WALL[1] // cell, WALL[0] // cell)).astype(np.float32)
        picture += cv2.resize(noise, WALL, interpolation=cv2.INTER_CUBIC)[..., None]
    for x, y, w, h in rng.integers((0, 0, 20, 20), (*WALL, 150, 150), (90, 4)):
        picture[y : y + h, x : x + w] += rng.normal(0, 14)
    return cv2.GaussianBlur(picture.clip(0, 255).astype(np.uint8), (0, 0), 0.8)


def camera(yaw=0.0, pitch=0.0, roll=0.0, zoom=1.0, slide=0.0):
    """The homography from the wall's pixels to the picture's. Angles are in degrees."""
    turn, _ = cv2.Rodrigues(np.radians([pitch, -yaw, roll]))
    lens = np.array([[FOCAL * zoom, 0, SIZE[0] / 2], [0, FOCAL * zoom, SIZE[1] / 2], [0, 0, 1]])
    return lens @ turn @ [[1, 0, -WALL[0] / 2 - slide], [0, 1, -WALL[1] / 2], [0, 0, FOCAL]]


def seen(view, points):
    return cv2.perspectiveTransform(np.reshape(points, (-1, 1, 2)).astype(float), view)[:, 0]


def film(view, scene=None):
    half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # OpenCV counts from pixel centres
    scene = wall() if scene is None else scene
    return cv2.warpPerspective(scene, np.linalg.inv(half) @ view @ half, SIZE)


def throw(seconds):
    """Where the ball is on the wall, in pixels."""
    x, y = -2.2 + 3.3 * seconds, -1.1 + 6.5 * seconds - G / 2 * seconds**2
    return np.array([WALL[0] / 2 + PIXELS * x, WALL[1] / 2 - PIXELS * y])


def with_ball(picture, view, place, colour=(30, 110, 240)):
    """The picture, and the ball's box in it."""
    left, right, top, bottom = seen(
        view, place + RADIUS * np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
    )
    box = Box.between(left[0], top[1], right[0], bottom[1])
    ys, xs = np.ogrid[: SIZE[1], : SIZE[0]]
    offsets = (xs + 0.5 - box.centre[0]) / box.w, (ys + 0.5 - box.centre[1]) / box.h
    radii = 2 * np.hypot(*offsets)
    near = radii < 1.2
    cover = ((1 - radii[near]) * box.w / 2 + 0.5).clip(0, 1)[:, None]
    shade = np.outer(1 - 0.35 * radii[near] ** 2, colour)
    picture = picture.copy()
    picture[near] = cover * shade + (1 - cover) * picture[near]
    return picture, box


def panning(seconds):
    """Follows the ball, by hand."""
    return camera(9 * seconds + 0.2 * np.sin(9 * seconds), 2 * np.sin(2.4 * seconds), seconds)


def fixed(seconds):
    return camera()


def write_throw(path, view_at, times, playback=1.0, scene=None):
    """The video, slowed `playback` times. Gives the ball's boxes."""
    boxes = []
    with VideoWriter(path, SIZE, 1 / (playback * np.median(np.diff(times)))) as writer:
        for seconds in times:
            view = view_at(seconds)
            picture, box = with_ball(film(view, scene), view, throw(seconds))
            writer.write(picture, seconds * playback)
            boxes.append(box)
    return boxes


def two_metres(view):
    """The ends of a level line on the wall, in the picture."""
    return seen(view, np.add(np.divide(WALL, 2), [(-PIXELS, 100), (PIXELS, 100)]))


def listed(values):
    return ",".join(f"{value:.3f}" for value in np.ravel(values))


def tracked(video, *tracks, doubtful=()):
    """A project whose targets a, b and c were tracked to these boxes. None is lost."""
    project = Project.create(video)
    for number, boxes in enumerate(tracks, 1):
        project = project.add_target("abc"[number - 1]).with_keyframe(number, 0, boxes[0])
        target = project.target(number)
        track = target.track
        for frame, box in enumerate(boxes):
            result = Result(Box(*box or boxes[0]), 0.9, box is None, doubtful=frame in doubtful)
            track = track.written(frame, result, 0)
        project = project.with_target(replace(target, track=track, pending=frozenset()))
    return project


def read_table(source):
    """From a path or from text; an empty cell is NaN."""
    lines = source.splitlines() if isinstance(source, str) else source
    kinds = {"target": "U40"}
    rows = np.loadtxt(lines, str, delimiter=",", quotechar='"', encoding="utf-8")
    return {
        c[0]: np.where(c[1:] == "", "nan", c[1:]).astype(kinds.get(c[0], float)) for c in rows.T
    }
