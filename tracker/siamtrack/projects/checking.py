"""The backward check: a fresh tracker crosses each suspect stretch the other way.

It starts only from frames that are beyond doubt. From a doubtful one, it would retrace a slow
drift on to another object, and so vouch for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from siamtrack.geometry import Box, overlap
from siamtrack.projects.legs import Leg
from siamtrack.projects.target import CAREFUL, FAST, Target
from siamtrack.projects.track import Columns, Mark, State, Track
from siamtrack.projects.video import Video
from siamtrack.stretches import stretches
from siamtrack.tracking.result import Result

MARGIN = 3  # sure frames on each side of a stretch
SAME, DIFFERENT = 0.5, 0.1  # overlaps
MOST_LOST = 30  # frames in a row, after which a check gives up


@dataclass
class CheckLeg(Leg):
    """Keeps its boxes aside until it has passed `stretch`, and can be compared with the track."""

    stretch: range = range(0)  # in the order in which it was tracked
    found: Track = field(default_factory=Track)
    lost_for: int = 0
    unbroken: bool = True
    checks = True

    def accepts(self, frame: int, result: Result) -> bool:
        self.found = self.found.written(frame, result, self.origin)
        self.lost_for = self.lost_for + 1 if result.lost else 0
        self.unbroken &= not result.lost
        self.ended = self.lost_for >= MOST_LOST
        return False

    def concluded(self, target: Target, frame: int) -> Target:
        assert self.last is not None
        track = target.track
        before = range(self.last, self.stretch.start, self.stretch.step)
        overlaps = np.array([_overlap(self.found.result(n), target.result(n)) for n in before])
        if (overlaps > SAME).all():
            track = self._mended(track)
        elif self.unbroken and (overlaps < DIFFERENT).all():
            track = self._disputed(track)
        return replace(target, track=track.marked(np.array(self.stretch), Mark.CHECKED))

    def _mended(self, track: Track) -> Track:
        """Both ends are one object, so wherever the check is sure, it is right."""
        for frame in self.stretch:
            own, other = track.result(frame), self.found.result(frame)
            if own is None or other is None or other.lost or other.doubtful:
                continue
            kept = own if _overlap(own, other) > SAME else other
            # Where the check lost the target too, the re-detection is still worth a look.
            refound = own.refound and not self.unbroken
            filled = own.lost and not self.unbroken
            result = replace(kept, refound=refound, doubtful=False, alternatives=())
            track = track.written(frame, result, self.origin, filled)
        return track

    def _disputed(self, track: Track) -> Track:
        """The track changed objects, so nothing more from this keyframe can be trusted."""
        for frame in self.stretch:
            own, other = track.result(frame), self.found.result(frame, masks=False)
            if own and other and not _overlap(own, other) > SAME:
                result = replace(own, alternatives=(*own.alternatives, other.box))
                track = track.written(frame, result, self.origin)
        columns = track.columns(0, track.extent)
        frames = np.flatnonzero((columns.origins == self.origin) & (columns.states > 0))
        onward = (frames - self.stretch.start) * self.stretch.step >= 0
        return track.marked(frames[onward], Mark.DISPUTED)


def _overlap(first: Result | None, second: Result | None) -> float:
    """NaN unless both have a box."""
    if first is None or second is None or first.lost or second.lost:
        return np.nan
    return float(overlap(first.box, second.box))


def plan_checks(target: Target, direction: int, frames: range, video: Video) -> Iterator[CheckLeg]:
    """The checks yet to be made within `frames`, of what was tracked in this direction."""
    if not target.is_checked:
        return
    columns = target.columns(0, video.length)
    # The check needs no witnesses of its own, but a precise target's frames need masks.
    checker = replace(target, mode=FAST) if target.mode == CAREFUL else target
    for run in _runs(columns, direction, frames):
        states, marks = columns.states[run], columns.marks[run]
        suspect = (marks & Mark.DOUBTED > 0) | np.isin(states, (State.LOST, State.REFOUND))
        due = suspect & (marks & (Mark.CHECKED | Mark.DISPUTED) == 0)
        for gap in stretches(~suspect):
            if len(gap) < MARGIN and gap.start:
                suspect[gap.start : gap.stop] = True
        for part in stretches(suspect):
            if part.start and part.stop < len(run) and due[part.start : part.stop].any():
                first, last = run[part.stop + MARGIN - 1], run[max(part.start - MARGIN, 0)]
                box, origin = Box(*columns.boxes[first].tolist()), int(columns.origins[first])
                if min(box.clipped(*video.size)[2:]) > 1:
                    stretch = run[part.start : part.stop]
                    yield CheckLeg(checker, origin, -direction, first, box, last, stretch=stretch)


def _runs(columns: Columns, direction: int, frames: range) -> Iterator[range]:
    """Each unbroken run of results from one keyframe, in the order of travel."""
    numbers = np.arange(len(columns.states))
    usable = ~np.isin(columns.states, (State.UNTRACKED, State.ABSENT, State.INTERPOLATED))
    usable &= (numbers - columns.origins) * direction >= 0
    usable &= (numbers >= frames.start) & (numbers < frames.stop)
    for known in stretches(usable):
        joins = np.flatnonzero(np.diff(columns.origins[known.start : known.stop])) + known.start + 1
        for start, stop in pairwise([known.start, *joins.tolist(), known.stop]):
            yield range(start, stop)[::direction]
