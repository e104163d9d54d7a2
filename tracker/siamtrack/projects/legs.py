"""Planning and running legs. A leg is one tracker's run from a keyframe towards the next."""

from collections.abc import Generator, Hashable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from siamtrack.geometry import Box, overlap
from siamtrack.media.frames import Frame, Frames, Source
from siamtrack.projects.target import FORWARD, Target
from siamtrack.projects.track import Columns, State
from siamtrack.settings import Settings
from siamtrack.tracking.result import Result
from siamtrack.tracking.tracker import Tracker, update_together

REPLAY_FRAMES = 250  # this near its keyframe, an interrupted leg starts again from the keyframe
RESTART_FRAMES = 30  # otherwise from the surest of its last few boxes
AGREEING_OVERLAP = 0.6  # IoU above which two boxes are on the same object
AGREEING_FRAMES = 5
SEEK_FRAMES = 30  # an idle stretch longer than this is skipped by seeking


@dataclass
class Leg:
    """Fills every frame that has no box. It also overwrites boxes tracked from another keyframe,
    until it agrees with them, loses the target, or is both further from its own keyframe and lower
    in score. For a target that `joins`, agreeing does not stop it: the nearer label is the better
    guide.
    """

    target: Target
    origin: int  # the keyframe
    direction: int
    first: int  # the frame on which the tracker starts, from `box`
    box: Box
    last: int | None = None  # None: until the frames run out
    last_gap: int | None = None  # it may not end before this frame
    whole: bool = True  # `last` is the leg's own end, not a limit of this run
    trusted: bool = True
    agreed: int = 0
    ended: bool = False
    fills: ClassVar[bool] = False
    checks: ClassVar[bool] = False

    def accepts(self, frame: int, result: Result) -> bool:
        """Whether this result belongs in the track. Sets `ended` once no later one would."""
        held = self.target.track.result(frame, masks=False)
        self.trusted &= not result.lost
        if held is None or held.lost:
            return True
        origin = self.target.track.origin(frame)
        gaps_ahead = self.last_gap is not None and (self.last_gap - frame) * self.direction > 0
        if origin == self.origin:  # its own work, from an earlier run
            self.ended = not (self.trusted or gaps_ahead)
            return False
        agrees = overlap(held.box, result.box) > AGREEING_OVERLAP and not self.target.joins
        self.agreed = self.agreed + 1 if agrees else 0
        outdone = abs(frame - origin) < abs(frame - self.origin) and held.score > result.score
        self.trusted &= not outdone and self.agreed < AGREEING_FRAMES
        self.ended = not (self.trusted or gaps_ahead)
        return self.trusted

    def mask(self) -> np.ndarray | None:
        """What the tracker starts from beside `box`: the user's mask, or its own if it resumes."""
        own = self.target.track.shape(self.first) if self.first != self.origin else None
        shape = self.target.masks.get(self.first, own)
        return shape.mask() if shape and shape.box.w else None

    def concluded(self, target: Target, frame: int) -> Target:
        """The target, now that the leg has ended on this frame."""
        if self.whole or frame != self.last:
            return replace(target, pending=target.pending - {(self.origin, self.direction)})
        return target


def plan_legs(target: Target, direction: int, frames: range, length: int) -> list[Leg]:
    """The legs in one direction that have work within `frames`, in a video of this length."""
    edge = frames.stop - 1 if direction == FORWARD else frames.start
    columns = target.columns(0, length)
    legs = []
    for keyframe, end in _unfinished(target, direction, columns):
        stretch = np.arange(keyframe, end, direction)
        allowed = stretch[(edge - stretch) * direction >= 0]
        if len(allowed) and (leg := _plan_leg(target, direction, allowed, frames, columns)):
            leg.whole = len(allowed) == len(stretch)
            # Only the limit of an earlier run may have kept it from finishing.
            reached = leg.last_gap is None and _has_own_result(target, int(allowed[-1]), keyframe)
            if leg.whole or not reached:
                legs.append(leg)
    return legs


def _unfinished(target: Target, direction: int, columns: Columns) -> list[list[int]]:
    """Each keyframe that may have work, with the frame before which its leg ends."""
    keyframes = target.keyframes.frames[::direction]
    ends = np.append(keyframes, len(columns.states) if direction == FORWARD else -1)[1:]
    gaps = np.flatnonzero(columns.states == State.UNTRACKED)
    due = gaps.searchsorted(keyframes) != gaps.searchsorted(ends)
    due |= np.isin(keyframes, [frame for frame, way in target.pending if way == direction])
    if target.gives_masks:
        due |= np.array([_lacks_mask(target, frame) for frame in keyframes.tolist()], bool)
    return np.column_stack([keyframes, ends])[due].tolist()


def _lacks_mask(target: Target, keyframe: int) -> bool:
    started = keyframe in target.masks or _has_own_result(target, keyframe, keyframe)
    return target.gives_masks and not started


def _has_own_result(target: Target, frame: int, keyframe: int) -> bool:
    return (
        target.track.result(frame, masks=False) is not None
        and target.track.origin(frame) == keyframe
    )


def _plan_leg(
    target: Target, direction: int, stretch: np.ndarray, frames: range, columns: Columns
) -> Leg | None:
    """`stretch` holds the leg's frame numbers in order of travel, the keyframe first."""
    keyframe = int(stretch[0])
    states = columns.states[stretch]
    wanted = (stretch >= frames.start) & (stretch < frames.stop)
    gaps = np.flatnonzero((states == State.UNTRACKED) & wanted)
    pending = (keyframe, direction) in target.pending
    if not wanted.any() or not (pending or len(gaps) or _lacks_mask(target, keyframe)):
        return None
    own = (columns.origins[stretch] == keyframe) & columns.visible[stretch]
    behind = np.flatnonzero(own[: gaps[0] if len(gaps) else None])
    first = keyframe
    if behind[-1] > REPLAY_FRAMES:
        recent = stretch[behind[-RESTART_FRAMES:]]
        first = int(recent[np.argmax(columns.scores[recent])])
    box = Box(*columns.boxes[first].tolist())
    last_gap = int(stretch[gaps[-1]]) if len(gaps) else None
    last = int(stretch[~np.isin(states, (State.ABSENT, State.INTERPOLATED))][-1])
    return Leg(target, keyframe, direction, first, box, last, last_gap, trusted=pending)


class LegStep(NamedTuple):
    """What one leg did on one frame."""

    leg: Leg
    tracker: Tracker
    result: Result | None  # None if the track keeps what it has


class LegRunner:
    """Runs legs that go the same way, in one pass that decodes each frame once. It keeps no
    results, so memory stays flat however long the source is.
    """

    def __init__(self, legs: Iterable[Leg], settings: Settings, targets: Sequence[Target]) -> None:
        """The legs keep off the objects that `targets` already hold."""
        self._waiting = sorted(legs, key=lambda leg: -leg.first * leg.direction)
        self._active: list[tuple[Leg, Tracker]] = []
        self._settings, self._targets = settings, targets

    def over(self, source: Source) -> Generator[tuple[Frame, list[LegStep]]]:
        """Reads only the parts of the source that the legs need."""
        while self._waiting:
            leg = self._waiting[-1]
            with closing(_frames(source, leg)) as frames:
                for frame in frames:
                    if steps := self.advance(frame):
                        yield frame, steps
                    if not self._active and self._idle_after(frame.index):
                        break
                else:
                    return

    def advance(self, frame: Frame) -> list[LegStep]:
        steps = self._update(frame) + self._start(frame)
        for leg, _ in self._active:
            leg.ended |= frame.index == leg.last
        self._active = [(leg, tracker) for leg, tracker in self._active if not leg.ended]
        return steps

    def _idle_after(self, index: int) -> bool:
        return not self._waiting or abs(self._waiting[-1].first - index) > SEEK_FRAMES

    def _update(self, frame: Frame) -> list[LegStep]:
        present = [pair for pair in self._active if not pair[0].target.is_absent(frame.index)]
        results = []
        if present:
            held = self._held(frame.index, {leg.target.id for leg, _ in present})
            results = update_together([tracker for _, tracker in present], frame.image, held=held)
        found = {id(leg): result for (leg, _), result in zip(present, results, strict=True)}
        steps = []
        for leg, tracker in self._active:
            result = found.get(id(leg))
            accepted = result is not None and leg.accepts(frame.index, result)
            steps.append(LegStep(leg, tracker, result if accepted else None))
        return steps

    def _held(self, index: int, moving: set[int]) -> dict[Hashable, Box]:
        """A doubtful box holds nothing: it may be on the very object that a leg should follow."""
        results = {t.id: t.result(index, masks=False) for t in self._targets if t.id not in moving}
        return {key: r.box for key, r in results.items() if r and not (r.lost or r.doubtful)}

    def _start(self, frame: Frame) -> list[LegStep]:
        steps = []
        while self._waiting and _is_due(self._waiting[-1], frame.index):
            leg = self._waiting.pop()
            tracker = Tracker.from_settings(leg.target.settings(self._settings))
            result = tracker.init(frame.image, leg.box, leg.mask())
            self._active.append((leg, tracker))
            steps.append(LegStep(leg, tracker, result if leg.first == leg.origin else None))
        return steps


def _is_due(leg: Leg, index: int) -> bool:
    return (index - leg.first) * leg.direction >= 0


def _frames(source: Source, leg: Leg) -> Frames:
    if leg.direction == FORWARD:
        return source.frames(leg.first)
    return source.frames_backward(leg.first)
