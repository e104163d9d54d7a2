"""The frames that a person should look at."""

from collections.abc import Iterable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from siamtrack.geometry import overlap
from siamtrack.projects.overlaps import Overlaps
from siamtrack.projects.target import FORWARD, Target
from siamtrack.projects.track import Columns, State
from siamtrack.stretches import stretches

if TYPE_CHECKING:
    from siamtrack.projects.project import Project

JOINING_OVERLAP = 0.3

# Targets never change, so each is read once.
_stops: WeakKeyDictionary[Target, dict[int, np.ndarray]] = WeakKeyDictionary()


def refound_stretches(target: Target, length: int) -> list[range]:
    """Stretches that begin with a re-detection, or follow an absent stretch.

    Each may be a lookalike. A keyframe on its first frame confirms or corrects it.
    """
    parts = refound_parts(target.columns(0, length))
    return [range(frames.min(), frames.max() + 1) for frames in parts]


def refound_parts(columns: Columns) -> list[np.ndarray]:
    """The frames of each re-found stretch, in the order of travel from its keyframe."""
    found = []
    for stretch in stretches(columns.visible & (columns.states != State.KEYFRAME)):
        frames = np.arange(stretch.start, stretch.stop)
        for leg in np.split(frames, np.flatnonzero(np.diff(columns.origins[frames])) + 1):
            direction = int(np.sign(leg[0] - columns.origins[leg[0]])) or FORWARD
            travelled = leg[::direction]
            states, before = (
                columns.states[travelled],
                columns.states.take(travelled - direction, mode="clip"),
            )
            entering = np.isin(states, (State.REFOUND, State.FILLED)) & (before != State.FILLED)
            starts = np.flatnonzero(entering | (before == State.ABSENT))
            found += np.split(travelled, starts)[1:][::direction]
    return found


def jumps(columns: Columns) -> np.ndarray:
    """Each frame that fails to join the next, where the two come from different keyframes.

    The correction then came too late, or too early: the boxes on one side are on something else.
    """
    before = np.flatnonzero(np.diff(columns.origins))
    return before[is_jump(*(columns.boxes.take(before + n, 0, mode="clip") for n in (-1, 0, 1)))]


def is_jump(earlier: np.ndarray, last: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Whether a box is neither where the last one was, nor where that was heading."""
    heading = np.concatenate([2 * last[..., :2] - earlier[..., :2], last[..., 2:]], -1)
    return np.fmax(overlap(box, last), overlap(box, heading)) < JOINING_OVERLAP


def doubtful_frames(target: Target, length: int, overlaps: Iterable[range] = ()) -> np.ndarray:
    """In order: each re-detection and jump, where each lost, doubtful or unsure stretch began
    in the order of tracking, and the first frame of each of its `overlaps` with other targets.
    """
    known = _stops.setdefault(target, {})
    if length not in known:
        known[length] = _own_stops(target, length)
    return np.union1d(known[length], np.array([run.start for run in overlaps], int))


def _own_stops(target: Target, length: int) -> np.ndarray:
    columns = target.columns(0, length)
    unsure = (columns.states == State.LOST) | (columns.scores < target.tuning.doubt)
    unsure |= columns.doubtful
    backward = columns.origins > np.arange(length)
    changes = np.where(backward, np.diff(unsure, append=False), np.diff(unsure, prepend=False))
    stops = (unsure & changes) | (columns.states == State.REFOUND)
    stops[jumps(columns)] = True
    return np.flatnonzero(stops)


def next_doubtful(
    project: Project,
    frame: int,
    direction: int = FORWARD,
    only: Iterable[int] | None = None,
    overlaps: Overlaps | None = None,
) -> tuple[int, int] | None:
    """The nearest doubtful (frame, target id) beyond `frame`, among shown targets or `only` ids."""
    length = project.video.length
    overlaps = overlaps or Overlaps.of(project.targets, length)
    shown = (target for target in project.targets if not target.hidden)
    candidates = []
    for target in shown if only is None else map(project.target, only):
        frames = doubtful_frames(target, length, overlaps.involving(target.id))
        distances = (frames - frame) * direction
        if (distances > 0).any():
            candidates.append((int(distances[distances > 0].min()), target.id))
    if not candidates:
        return None
    distance, target_id = min(candidates)
    return frame + distance * direction, target_id
