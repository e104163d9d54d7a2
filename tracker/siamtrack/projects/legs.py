"""What is left to track. A leg is one tracker's journey from a keyframe towards the next."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from siamtrack.geometry import Box, overlap
from siamtrack.projects.target import FORWARD, Target
from siamtrack.projects.track import Columns, State
from siamtrack.tracking.result import Result

REPLAY_FRAMES = 250  # this near its keyframe, an interrupted leg starts again from the keyframe
RESTART_FRAMES = 30  # otherwise from the surest of its last few boxes
AGREEING_OVERLAP, AGREEING_FRAMES = 0.6, 5


@dataclass
class Leg:
    """Fills every frame that has no box. It overwrites boxes tracked from another keyframe for as
    long as it is the better witness: until it joins them, loses the target, or is both further
    from its keyframe and less sure.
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

    def accepts(self, frame: int, result: Result) -> bool:
        """Whether this result belongs in the track. Sets `ended` once no later one would."""
        held = self.target.track.result(frame, masks=False)
        self.trusted &= not result.lost
        if held is None or held.lost:
            return True
        origin = self.target.track.origin(frame)
        if origin == self.origin:  # its own work, from before an interruption
            return False
        self.agreed = self.agreed + 1 if overlap(held.box, result.box) > AGREEING_OVERLAP else 0
        outdone = abs(frame - origin) < abs(frame - self.origin) and held.score > result.score
        self.trusted &= not outdone and self.agreed < AGREEING_FRAMES
        gaps_ahead = self.last_gap is not None and (self.last_gap - frame) * self.direction > 0
        self.ended = not (self.trusted or gaps_ahead)
        return self.trusted


def plan_legs(target: Target, direction: int, frames: range, length: int) -> list[Leg]:
    """The legs in one direction that have work within `frames`, in a video of this length."""
    keyframes = sorted(target.keyframes)[::direction]
    ends = [*keyframes[1:], length if direction == FORWARD else -1]
    edge = frames.stop - 1 if direction == FORWARD else frames.start
    columns = target.columns(0, length)
    legs = []
    for keyframe, end in zip(keyframes, ends, strict=False):
        stretch = np.arange(keyframe, end, direction)
        allowed = stretch[(edge - stretch) * direction >= 0]
        if len(allowed) and (leg := _plan_leg(target, direction, allowed, frames, columns)):
            leg.whole = len(allowed) == len(stretch)
            # Only the limit of an earlier run may have kept it from finishing.
            reached = leg.last_gap is None and _has_own_result(target, int(allowed[-1]), keyframe)
            if leg.whole or not reached:
                legs.append(leg)
    return legs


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
    if not wanted.any() or not (pending or len(gaps)):
        return None
    own = (columns.origins[stretch] == keyframe) & columns.visible[stretch]
    behind = np.flatnonzero(own[: gaps[0] if len(gaps) else None])
    first = keyframe
    if behind[-1] > REPLAY_FRAMES:
        recent = stretch[behind[-RESTART_FRAMES:]]
        first = int(recent[np.argmax(columns.scores[recent])])
    box = Box(*columns.boxes[first].tolist())
    last_gap = int(stretch[gaps[-1]]) if len(gaps) else None
    last = int(stretch[states != State.ABSENT][-1])
    return Leg(target, keyframe, direction, first, box, last, last_gap, trusted=pending)
