"""Where a target might be on the frames whose boxes cannot be trusted."""

import numpy as np

from siamtrack.geometry import overlap
from siamtrack.projects.review import refound_parts
from siamtrack.projects.target import Target
from siamtrack.projects.track import Columns, State, stretches

LONG_DOUBT = 8  # frames
LEAST_JOINING_OVERLAP = 0.1
ANYWHERE = (-np.inf, -np.inf, np.inf, np.inf)


def whereabouts(target: Target, length: int) -> tuple[np.ndarray, np.ndarray]:
    """For each frame, whether its box is sure, and the corners of where else the target may be."""
    columns = target.columns(0, length)
    unknown = _unknown(columns, target.tuning.sure)
    return columns.scores >= target.tuning.sure, np.where(unknown[:, None], ANYWHERE, np.nan)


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
