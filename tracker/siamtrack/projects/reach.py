"""Which of a target's boxes can be trusted, and where it might be on the other frames."""

import numpy as np

from siamtrack.geometry import overlap
from siamtrack.heads.base import Tuning
from siamtrack.projects.track import Columns, Mark, State
from siamtrack.stretches import stretches

PROOF = 20  # frames free of doubt, before a chain that has no keyframe is trusted
LEAST_JOINING_OVERLAP = 0.1
SPEED_FRAMES = 15  # the target's speed is taken over these, beside a gap
# A target may keep its speed in any direction, or wander as a random walk does. The walk's step:
STEPS = 3  # times the target's usual step
SIZES = 0.3  # of its size, since a still target may start to move
MARGIN = 0.7  # of its size, for error in the boxes themselves
ANYWHERE = (-np.inf, -np.inf, np.inf, np.inf)


def whereabouts(columns: Columns, tuning: Tuning) -> tuple[np.ndarray, np.ndarray]:
    """For each frame, whether its box is sure, and the corners of where else the target may be."""
    chains = _chains(columns)
    trusted = _trusted(columns, chains, tuning)
    return trusted & (columns.scores >= tuning.sure), _reach(columns, chains, trusted)


def _chains(columns: Columns) -> np.ndarray:
    """Numbers the runs of frames in which each box follows from the last."""
    boxes, visible = columns.boxes, columns.visible
    found, cut = np.isin(columns.states, (State.REFOUND, State.FILLED)), _at_cut(columns)
    seam = found[1:] | found[:-1] | (np.diff(columns.origins) != 0)
    apart = seam & ((overlap(boxes[1:], boxes[:-1]) < LEAST_JOINING_OVERLAP) | cut[1:] | cut[:-1])
    return np.cumsum([False, *(apart | ~visible[1:] | ~visible[:-1])])


def _at_cut(columns: Columns) -> np.ndarray:
    return columns.marks & int(Mark.CUT) > 0


def _trusted(columns: Columns, chains: np.ndarray, tuning: Tuning) -> np.ndarray:
    drawn = columns.states == State.KEYFRAME
    clear = columns.visible & ~columns.doubtful & (columns.scores >= tuning.doubt)
    # Filled frames prove nothing: they score well even if the re-detection was wrong.
    proof = np.bincount(chains, clear & (columns.states != State.FILLED))
    proved = ((proof >= PROOF) | (np.bincount(chains, drawn) > 0))[chains]
    trusted, flawless = clear & proved, clear & (columns.scores >= tuning.sure)
    for frame, away in _contradictions(columns, chains, proved):
        # The chain may have moved to another object at any flaw since its keyframe.
        start, stop = np.searchsorted(chains, [chains[frame], chains[frame] + 1])
        frames = np.arange(frame, stop) if away > 0 else np.arange(frame, start - 1, -1)
        if drawn[frames].any():
            frames = frames[: drawn[frames].argmax()][::-1]
            frames = frames[np.logical_or.accumulate(~flawless[frames])]
        trusted[frames] = False
    return trusted


def _contradictions(
    columns: Columns, chains: np.ndarray, proved: np.ndarray
) -> list[tuple[int, int]]:
    """The ends of proved chains that put the target in two places within a frame or two, so that
    one is on another object. Each comes with the direction in which its chain lies.
    """
    seen, cuts = np.flatnonzero(columns.visible), np.flatnonzero(_at_cut(columns))
    last, first = seen[:-1], seen[1:]
    meet = (first - last <= 2) & (chains[first] != chains[last]) & proved[first] & proved[last]
    meet &= np.searchsorted(cuts, last) == np.searchsorted(cuts, first, "right")
    meet &= overlap(columns.boxes[last], columns.boxes[first]) < LEAST_JOINING_OVERLAP
    return [(frame, -1) for frame in last[meet]] + [(frame, 1) for frame in first[meet]]


def _reach(columns: Columns, chains: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    boxes, absent = columns.boxes, columns.states == State.ABSENT
    steps = np.diff(boxes[:, :2] + boxes[:, 2:] / 2, axis=0)
    steps[~(trusted[1:] & trusted[:-1]) | (np.diff(chains) > 0)] = np.nan
    reach = np.where((trusted | absent)[:, None], np.nan, ANYWHERE)
    # Across a cut, an absence or frames that nothing has looked at, a box says nothing.
    linked = ~(absent | _at_cut(columns) | (columns.states == State.UNTRACKED))
    anchors = trusted & linked
    for gap in stretches(linked & ~trusted):
        if ends := [f for f in (gap.start - 1, gap.stop) if 0 <= f < len(boxes) and anchors[f]]:
            near = np.vstack([steps[max(f - SPEED_FRAMES, 0) : f + SPEED_FRAMES] for f in ends])
            times = np.arange(gap.start, gap.stop)[:, None] - ends
            reach[gap.start : gap.stop] = _spread(boxes[ends], near[~np.isnan(near[:, 0])], times)
    return reach


def _spread(ends: np.ndarray, steps: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Around the boxes at a gap's ends, and wider with the time from the nearer one."""
    size = np.sqrt(ends[:, 2:].prod(1).max())
    speed = np.abs(steps).max(1).mean() if len(steps) else 0.0
    time = np.abs(times).min(1, keepdims=True)
    # With one end only, nothing shows that the target stayed near: it may have left at a run.
    wandering = (STEPS * speed + SIZES * size) * (np.sqrt(time) if len(ends) == 2 else time)
    radius = MARGIN * size + np.maximum(wandering, speed * time)
    return np.hstack([ends[:, :2].min(0) - radius, (ends[:, :2] + ends[:, 2:]).max(0) + radius])
