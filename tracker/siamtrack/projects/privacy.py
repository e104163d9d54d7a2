"""What a blur needs of a track: tracking that leaves no gap, and the frames not to be trusted."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from siamtrack.geometry import Box, overlap
from siamtrack.projects.legs import Leg
from siamtrack.projects.project import Project
from siamtrack.projects.review import refound_parts
from siamtrack.projects.running import Step, run_legs, run_project
from siamtrack.projects.target import BACKWARD, FORWARD, Target
from siamtrack.projects.track import Columns, State, stretches
from siamtrack.settings import Settings
from siamtrack.tracking.result import Result

LONG_DOUBT = 8  # frames
LEAST_JOINING_OVERLAP = 0.1


@dataclass
class FillLeg(Leg):
    """Goes back from a re-detection through the frames in which the target was there unnoticed."""

    fills = True

    def accepts(self, frame: int, result: Result) -> bool:
        self.ended = result.lost or result.score < self.target.tuning.sure
        return not self.ended


def track_for_blur(
    project: Project, settings: Settings, *, stop: int | None = None
) -> Generator[Step, None, None]:
    """Tracks both ways, then fills in from each re-detection."""
    for step in run_project(project, settings, (FORWARD, BACKWARD), stop=stop):
        project = step.project
        yield step
    for direction in (BACKWARD, FORWARD):
        legs = [leg for t in project.targets for leg in _fills(t, direction, project.video.length)]
        for step in run_legs(project, legs, replace(settings, redetect="off")):
            project = step.project
            yield step


def _fills(target: Target, direction: int, length: int) -> Generator[Leg, None, None]:
    columns = target.columns(0, length)
    for lost in stretches(columns.states == State.LOST):
        frames = lost[::direction]
        first = frames[0] - direction
        if 0 <= first < length and columns.states[first] == State.REFOUND:
            origin, box = int(columns.origins[first]), Box(*columns.boxes[first].tolist())
            if (origin - first) * direction > 0:
                yield FillLeg(target, origin, direction, first, box, frames[-1], whole=False)


def place_unknown(targets: Sequence[Target], length: int) -> np.ndarray:
    """For each frame, whether any of the targets might be anywhere in it."""
    return np.any([_unknown(t.columns(0, length), t.tuning.sure) for t in targets], 0)


def _unknown(columns: Columns, sure: float) -> np.ndarray:
    missing = ~columns.visible & (columns.states != State.ABSENT)
    parts = refound_parts(columns)
    for frames in sorted(parts, key=lambda frames: abs(frames[0] - columns.origins[frames[0]])):
        disagrees = _disagrees(columns, frames[0], missing)
        missing[frames] = disagrees or _unproven(columns, frames, sure)
        if disagrees:
            missing[_since_first_doubt(columns, frames[0], sure)] = True
    unknown = missing.copy()
    # A loss is reported a few frames late, and sometimes never: low scores beside one, or many in
    # a row, count as a loss too.
    for stretch in stretches(missing | (columns.scores < sure)):
        rows = slice(stretch.start, stretch.stop)
        unknown[rows] = missing[rows].any() or len(stretch) >= LONG_DOUBT
    return unknown


def _unproven(columns: Columns, frames: np.ndarray, sure: float) -> bool:
    """Whether a re-found stretch is too short, or scores too low, to trust. Filled frames do not
    count: they were tracked from the re-detection, so they score well even if that was wrong.
    """
    own = frames[columns.states[frames] != State.FILLED]
    onward = np.sign(frames[-1] - columns.origins[frames[-1]])
    lost_again = columns.states.take(frames[-1] + onward, mode="clip") in (State.LOST, State.FILLED)
    fleeting = len(own) < (LONG_DOUBT if lost_again else 1)
    return bool(fleeting or np.median(columns.scores[own]) < sure)


def _since_first_doubt(columns: Columns, frame: int, sure: float) -> np.ndarray:
    """The frames between the keyframe and `frame`, from the first low score or re-detection on.

    The track may have moved to another object there, and scored well on that one afterwards.
    """
    origin = columns.origins[frame]
    earlier = np.arange(origin, frame, np.sign(frame - origin))
    earlier = earlier[columns.visible[earlier]]
    doubts = (columns.scores[earlier] < sure) | (columns.states[earlier] == State.REFOUND)
    return earlier[np.logical_or.accumulate(doubts)]


def _disagrees(columns: Columns, frame: int, missing: np.ndarray) -> bool:
    """Whether a re-found stretch fails to join the track before it, with at most one lost frame
    between them. One of the two then follows another object.
    """
    back = np.sign(columns.origins[frame] - frame)
    before = frame + back * (1 + (columns.states[frame + back] == State.LOST))
    if columns.states[frame + back] == State.ABSENT or not columns.visible[before]:
        return False
    joined = overlap(columns.boxes[frame], columns.boxes[before]) >= LEAST_JOINING_OVERLAP
    return bool(missing[before] or not joined)
