"""Clips with known truth, and a tracker whose mistakes are scripted, so that the rules of projects
can be checked exactly whatever the weights.
"""

from dataclasses import replace

import cv2
import numpy as np

from siamtrack.geometry import Box
from siamtrack.media.sources import open_source
from siamtrack.media.writer import VideoWriter
from siamtrack.projects.running import run_project
from siamtrack.projects.target import gives_masks
from siamtrack.tracking.result import Result

SIZE, FRAMES, SIDE, FPS = (192, 128), 60, 20, 25
RED, BLUE = 2, 0  # each square is bright in one channel
UNSURE = 0.3  # a score
_CODE = 8  # the frame's number is written along the bottom edge, a bit to a square of this side


def truth(colour, frame):
    return (
        Box(10 + 2 * frame, 16, SIDE, SIDE) if colour == RED else Box(150 - frame, 76, SIDE, SIDE)
    )


def picture(frame, hidden=()):
    """Fine grey checks, which show any blur, under a red and a blue square with stripes."""
    rows, columns = np.indices(SIZE[::-1])
    image = np.dstack([60 + 80 * ((rows // 4 + columns // 4) % 2)] * 3).astype(np.uint8)
    for colour in (BLUE,) if frame in hidden else (BLUE, RED):
        x, y, w, h = truth(colour, frame)
        square = image[y : y + h, x : x + w]
        square[:] = 0
        square[:, ::4] = square[:, 1::4] = 90
        square[..., colour] = 255
    for bit in range(8):
        image[-_CODE:, bit * _CODE : (bit + 1) * _CODE] = 255 * (frame >> bit & 1)
    return image


def number_of(image):
    return sum(
        int(image[-_CODE // 2, bit * _CODE + _CODE // 2, 1] > 127) << bit for bit in range(8)
    )


def write_clip(path, frames=FRAMES, hidden=()):
    with VideoWriter(path, SIZE, FPS) as writer:
        for frame in range(frames):
            writer.write(picture(frame, hidden), frame / FPS)
    return path


def detail(image, box=None):
    """How much fine detail the image, or a box of it, still shows."""
    x, y, w, h = map(int, box or (0, 0, *image.shape[1::-1]))
    grey = cv2.cvtColor(image[y : y + h, x : x + w], cv2.COLOR_BGR2GRAY).astype(float)
    return np.abs(grey[:, 2:] - grey[:, :-2]).mean()


class Script:
    """What scripted trackers get wrong, and a log of what they were asked."""

    def __init__(self):
        self.drifts_at = None  # going forward, it changes to the other square here
        self.slow_to_find = 0  # frames for which it stays lost once the target is back
        self.scores = {}
        self.doubts = ()  # frames that a careful tracker doubts
        self.strays = ()  # frames on which a careful tracker gives the other square, and doubts it
        self.held = {}  # by frame, what the trackers were told that other targets hold
        self.masks = {}  # by frame, the mask that a tracker started from
        self.starts, self.updates = [], []

    def from_settings(self, settings):
        return ScriptedTracker(self, settings)

    def update_together(self, trackers, image, held):
        self.held[number_of(image)] = held
        return [tracker.update(image) for tracker in trackers]


class ScriptedTracker:
    def __init__(self, script, settings):
        self.script, self.settings, self.wait, self.lost = script, settings, 0, False

    def init(self, image, box, mask=None):
        self.script.masks[number_of(image)] = mask
        self.colour = RED if box[1] < 50 else BLUE
        self.frame = number_of(image)
        self.script.starts.append(self.frame)
        return self._result(Box(*box), 1.0)

    def update(self, image):
        frame, before = number_of(image), self.frame
        self.frame = frame
        self.script.updates.append(frame)
        if frame == self.script.drifts_at and before < frame:
            self.colour = BLUE if self.colour == RED else RED
        box = truth(self.colour, frame)
        x, y = map(int, box.centre)
        shown = image[y, x, self.colour] > 200
        self.wait = self.wait - 1 if shown else self.script.slow_to_find + 1
        if self.wait > 0:
            self.lost = True
            return Result(box, 0.1, lost=True)
        refound, self.lost = self.lost, False
        result = self._result(box, self.script.scores.get(frame, 0.9), refound)
        if self.settings.mode != "fast" and frame in (*self.script.doubts, *self.script.strays):
            other = truth(RED + BLUE - self.colour, frame)
            box, other = (other, box) if frame in self.script.strays else (box, other)
            return replace(result, box=box, doubtful=True, alternatives=(other,))
        return result

    exemplars = ()

    def heat_map(self):
        return None

    def _result(self, box, score, refound=False):
        if not gives_masks(self.settings.head, self.settings.mode):
            return Result(box, score, False, refound)
        mask = np.zeros(SIZE[::-1], bool)
        left, top, right, bottom = map(int, box.corners)
        mask[top:bottom, left:right] = True
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)
        return Result(box, score, False, refound, mask, corners)


def use_script(monkeypatch):
    script = Script()
    monkeypatch.setattr("siamtrack.projects.legs.Tracker", script)
    monkeypatch.setattr("siamtrack.projects.legs.update_together", script.update_together)
    return script


def tracked(project, *directions, **options):
    for step in run_project(project, directions=directions, **options):
        project = step.project
    return project


def read_video(path):
    with open_source(path) as source:
        return [frame.image for frame in source.frames()]
