"""Doubts and losses that another target may have caused, and that end if it is corrected."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from siamtrack.geometry import overlap
from siamtrack.projects.project import Project
from siamtrack.projects.target import Target
from siamtrack.projects.track import Mark, State
from siamtrack.stretches import stretches


def with_crowding(
    targets: Sequence[Target], frame: int, unsure: Collection[int]
) -> tuple[Target, ...]:
    """Marks this frame in each target with an `unsure` id whose box touches another's."""
    results = (target.result(frame, masks=False) for target in targets)
    boxes = np.array([r.box if r and not r.lost else [np.nan] * 4 for r in results])
    marked = list(targets)
    for place, target in enumerate(targets):
        if target.id in unsure:
            shared = overlap(target.track.guesses(frame, frame + 1), np.delete(boxes, place, 0))
            if (shared > 0).any():
                track = target.track.marked(np.array([frame]), Mark.CROWDED)
                marked[place] = replace(target, track=track)
    return tuple(marked)


def released(
    target: Target, project: Project, directions: Collection[int], frames: range
) -> Target | None:
    """Without each unsure stretch that another target has since left, and that a run in these
    directions would track again. None if there is none.
    """
    start, stop = frames.start, frames.stop
    columns = target.columns(start, stop)
    left = columns.marks & Mark.CROWDED > 0
    guesses = target.track.guesses(start, stop)[left]
    rows = np.flatnonzero(left)
    for other in project.targets if len(rows) else ():
        if other.id != target.id:
            left[rows] &= ~(overlap(guesses, other.columns(start, stop).boxes[rows]) > 0)
    unsure = columns.doubtful | np.isin(columns.states, (State.LOST, State.REFOUND))
    unsure &= np.isin(np.sign(np.arange(start, stop) - columns.origins), list(directions))
    stale = [run for run in stretches(unsure) if left[run.start : run.stop].any()]
    if not stale:
        return None
    return replace(target, track=target.track.without(np.concatenate(stale) + start))
