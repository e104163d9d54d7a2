"""The frame loop with no network: a test lists each frame's objects and what they score."""

import math
from dataclasses import replace
from typing import NamedTuple
from unittest.mock import Mock, patch

import numpy as np

from siamtrack.geometry import Box
from siamtrack.heads.base import Head, Peak, Response
from siamtrack.heads.segments import Segment
from siamtrack.settings import Settings
from siamtrack.tracking import appearance, redetection, scanning
from siamtrack.tracking.camera_motion import Thumbnail
from siamtrack.tracking.loop import FrameLoop

WIDTH, HEIGHT = 1200, 400
HOME = 200, 200
SURVEY = 4  # frames
SIZE = 56  # at which a crop pixel is a frame pixel
RED, BLUE = (48, 48, 208), (208, 48, 48)
SHADES = np.linspace(70, 190, WIDTH).astype(np.uint8)
SCENE = np.ascontiguousarray(np.broadcast_to(SHADES[:, None], (HEIGHT, WIDTH, 3)))
OTHER_SCENE = SCENE[:, ::-1].copy()
RED_SCENE = np.full_like(SCENE, RED)  # in which colours are no guide


class Thing(NamedTuple):
    x: float = 0  # to the right of HOME
    score: float = 0.8  # from the tracking head; 0 gives no peak
    size: float = SIZE
    stain: float = 0  # the share of it that is blue, and not red
    looks: int = 0  # two things' likeness is the cosine of their difference, in degrees
    detected: float | None = None  # the detector's score, if it is not `score`
    sparse: float | None = None  # the tracking head's score in a sparse window, likewise

    @property
    def box(self):
        return Box.around(HOME[0] + self.x, HOME[1], self.size, self.size)

    def draw(self, frame):
        left, top, right, bottom = map(round, self.box.clipped(WIDTH, HEIGHT).corners)
        frame[top:bottom, left:right] = RED
        frame[top : top + round(self.stain * self.size), left:right] = BLUE
        x, y = map(round, self.box.centre)
        frame[y - 2 : y + 2, max(x - 2, 0) : max(x + 2, 0)] = self.looks


class ScriptedHead(Head):
    """Its template is the looks of its exemplars, and it sees what is centred in the window."""

    def __init__(self):
        self.things, self.windows = [], []

    def embed(self, first):
        yield from ()
        return (looks_of(first),)

    def refresh(self, template, recent, frame, box):
        yield from ()
        return template[0], looks_of(recent)

    def score(self, thing, window):
        return thing.score if thing.sparse is None or window.step < 1.2 else thing.sparse

    def search(self, template, frame, window, box):
        yield from ()
        self.windows.append(window)
        left, top, right, bottom = window.region.corners
        peaks = [Peak.on(thing.box, self.score(thing, window)) for thing in self.things]
        peaks = [p for p in peaks if p.score and left < p.cx < right and top < p.cy < bottom]
        return Response(sorted(peaks, reverse=True), window, np.zeros((1, 1)))


class ScriptedMaskHead(ScriptedHead):
    """Its mask is the thing under the box's centre, whatever that scores."""

    whole, correction = True, 0

    def segment(self, template, frame, box, last):
        yield from ()
        self.prior = last
        under = [t for t in self.things if abs(t.box.centre[0] - box.centre[0]) < t.size / 2]
        logits = np.full((8, 8), 9 if under else -9, np.float32)
        region = under[0].box if under else box
        return Segment.of(logits, region, box.towards(region, self.correction), self.whole)


class ScriptedDetector(ScriptedHead):
    def score(self, thing, window):
        if abs(math.log(thing.size / SIZE / window.step)) > 0.45:
            return 0
        return thing.score if thing.detected is None else thing.detected


def looks_of(exemplar):
    return int(exemplar.pixels[0, 56, 56, 0])


def describe(exemplar):
    yield from ()
    angle = math.radians(looks_of(exemplar))
    return [np.reshape([math.cos(angle), math.sin(angle)], (1, 1, 1, 2))] * 2


class Script:
    """Starts on a red thing at HOME. Each call of `show` is a frame.

    Without `pixels` the loop keeps no pixel template, so the scripted scores decide alone.
    """

    def __init__(
        self, head=None, scene=SCENE, update="auto", redetect="on", pixels=False, **tuning
    ):
        self.held = ()
        self.head, self.detector, self.scene = head or ScriptedHead(), ScriptedDetector(), scene
        self.head.tuning, self.gain = replace(self.head.tuning, **tuning), 1
        frame, box = self._frame([Thing()]), Thing().box
        self.loop = FrameLoop(self.head, Settings(update=update, redetect=redetect), frame, box)
        if not pixels:
            self.loop.continuity.remember = lambda *_: None
        self.loop.motion.window = self.asked = Mock(wraps=self.loop.motion.window)
        self.result = self._finish(self.loop.start(frame, box))

    def show(self, *things):
        """The verdict on a frame of these things."""
        frame = self._frame(things)
        self.asked.reset_mock()
        self.loop.predict(lambda: Thumbnail(frame))
        self.result = self._finish(self.loop.advance(frame, self.held))
        return self.loop.verdict

    def repeat(self, count, *things):
        return [self.show(*things) for _ in range(count)]

    @property
    def x(self):
        return self.result.box.centre[0] - HOME[0]

    @property
    def sides(self):
        """Of the local search's windows in the last frame, in crop pixels."""
        sides = (call.args[0] for call in self.asked.call_args_list)
        return [side for side in sides if side != self.head.tuning.survey]

    @property
    def surveyed(self):
        return len(self.sides) < self.asked.call_count

    @property
    def template(self):
        return self.loop.upkeep.template

    def _frame(self, things):
        frame = self.scene.copy()
        for thing in things:
            thing.draw(frame)
        for head in (self.head, self.detector):
            head.things, head.windows = things, []
        return frame if self.gain == 1 else (frame * self.gain).astype(np.uint8)

    def _finish(self, steps):
        with (
            patch.object(redetection, "DETECTOR", self.detector),
            patch.object(scanning, "DETECTOR", self.detector),
            patch.object(appearance, "describe", describe),
        ):
            try:
                call = next(steps)
                while True:
                    call = steps.send(call.program(None, *call.inputs))
            except StopIteration as end:
                return end.value


def lost_script(*beside, **options):
    """A script in the state LOST, which saw these things beside its target."""
    script = Script(**options)
    script.repeat(SURVEY, Thing(), *beside)
    script.repeat(4)  # the next frame's search is of proposed places
    return script
