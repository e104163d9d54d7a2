"""Edits that move a stretch of frames between targets, or interpolate it. Nothing is tracked again.

A cut through tracked or interpolated boxes makes a keyframe of the nearest sure box.
"""

from dataclasses import replace

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import overlap
from siamtrack.projects.overlaps import ONE_OBJECT
from siamtrack.projects.project import Project
from siamtrack.projects.target import Target, new_target, outside
from siamtrack.projects.track import Columns, State
from siamtrack.stretches import describe_stretches, merged, stretches


def swap(project: Project, first_id: int, second_id: int, frame: int) -> Project:
    """From this frame on, each target has what the other had."""
    project.check_frame(frame)
    first, second = _pair(project, first_id, second_id)
    length = project.video.length
    for own, other in ((first, second), (second, first)):
        later = _part(other, frame, length, length)
        swapped = _joined(_part(own, 0, frame, length), later, np.arange(frame, length))
        project = project.with_target(swapped)
    return project


def split(project: Project, target_id: int, frame: int, name: str | None = None) -> Project:
    """From this frame on, the target is a new one, which is the last of `targets`."""
    project.check_frame(frame)
    target, length = project.target(target_id), project.video.length
    before, after = _part(target, 0, frame, length), _part(target, frame, length, length)
    if not (before.keyframes and after.keyframes):
        side = f"from frame {frame} on" if before.keyframes else f"before frame {frame}"
        raise InputError(f"{target.name} has no box {side}, so it cannot be split there")
    new = new_target(project.targets, name)
    after = replace(after.with_absent(0, frame), id=new.id, name=new.name)
    return project.with_target(before.with_absent(frame, length)).with_target(after)


def merge(project: Project, kept_id: int, other_id: int) -> Project:
    """One target with the boxes of both. It is refused if they disagree on any frame."""
    kept, other = _pair(project, kept_id, other_id)
    own, theirs = (target.columns(0, project.video.length) for target in (kept, other))
    drawn = (own.states == State.KEYFRAME) & (theirs.states == State.KEYFRAME)
    apart = overlap(own.boxes, theirs.boxes) <= ONE_OBJECT
    apart |= drawn & (own.boxes != theirs.boxes).any(1)
    apart[[n for n, mask in other.masks.items() if kept.masks.get(n, mask) != mask]] = True
    if frames := describe_stretches(stretches(apart)):
        raise InputError(
            f"{kept.name} and {other.name} differ on frames {frames}: "
            "mark the wrong one absent there, and remove its keyframes there"
        )
    target = _joined(kept, other, np.flatnonzero(_rank(theirs) > _rank(own)))
    absent = (own.states == State.ABSENT) | (theirs.states == State.ABSENT)
    absent &= _unseen(own) & _unseen(theirs)
    target = replace(target, absent=tuple(stretches(absent)))
    return project.without_target(other_id).with_target(target)


def interpolate(project: Project, target_id: int, start: int, stop: int) -> Project:
    """Joins keyframes by straight lines, from the last one at or before `start` to the first at or
    after the range's last frame. The lines follow later edits of those keyframes.
    """
    target = project.target(target_id)
    span = _span(target, start, stop)
    if len(span) < 2:
        raise InputError(
            f"{target.name} needs a keyframe on each side of the frames to interpolate"
        )
    return project.with_target(replace(target, interpolated=merged([*target.interpolated, span])))


def uninterpolate(project: Project, target_id: int, start: int, stop: int) -> Project:
    """Those frames have their tracked boxes again, and the next run tracks any that have none."""
    target = project.target(target_id)
    span = _span(target, start, stop)
    kept = outside(target.interpolated, span.start + 1, span.stop - 1)
    return project.with_target(replace(target, interpolated=kept))


def _span(target: Target, start: int, stop: int) -> range:
    keys = target.keyframes.frames
    keys = keys[max(keys.searchsorted(start, "right") - 1, 0) : keys.searchsorted(stop - 1) + 1]
    return range(keys[0], keys[-1] + 1) if len(keys) else range(0)


def _pair(project: Project, first_id: int, second_id: int) -> tuple[Target, Target]:
    if first_id == second_id:
        raise InputError("choose two different targets")
    return project.target(first_id), project.target(second_id)


def _part(target: Target, start: int, stop: int, length: int) -> Target:
    """The target on these frames alone, where it has the same boxes and masks as before."""
    frames, shown = np.arange(length), target.columns(0, length)
    inside = (frames >= start) & (frames < stop)
    tracked = target.track.columns(0, length)
    track, anchors = target.track.without(frames[~inside]), []
    own = np.isin(shown.states, (State.TRACKED, State.REFOUND, State.FILLED))
    for way, beyond in ((1, tracked.origins < start), (-1, tracked.origins >= stop)):
        cut_off = frames[inside & beyond & (tracked.states != State.UNTRACKED)][::way]
        if len(seen := cut_off[own[cut_off]]):
            # A keyframe vouches for its box, so a sure one is taken if there is any.
            anchors.append(seen[shown.doubtful[seen].argmin()])
            track = track.with_origin(cut_off, anchors[-1])
        else:
            track = track.without(cut_off)
        anchors += _line_end(shown.states[start:stop][::way], frames[start:stop][::way])
    keyframes = target.keyframes.without(frames[~inside])
    return replace(
        target,
        keyframes=keyframes.written(np.array(anchors, int), shown.boxes[anchors]),
        masks={frame: mask for frame, mask in target.masks.items() if inside[frame]},
        absent=_within(target.absent, start, stop),
        interpolated=_within(target.interpolated, start, stop),
        track=track,
        pending=frozenset(end for end in target.pending if start <= end[0] < stop),
    )


def _line_end(states: np.ndarray, frames: np.ndarray) -> list[int]:
    """The frame nearest a cut that is interpolated from a keyframe beyond it, if there is one."""
    first = np.flatnonzero(states != State.ABSENT)[:1]
    return frames[first[states[first] == State.INTERPOLATED]].tolist()


def _within(runs: tuple[range, ...], start: int, stop: int) -> tuple[range, ...]:
    return merged(range(max(run.start, start), min(run.stop, stop)) for run in runs)


def _joined(target: Target, other: Target, frames: np.ndarray) -> Target:
    """With all that the user said about the other, and with its results on these frames."""
    keys = other.keyframes.frames
    boxes = other.keyframes.boxes(0, keys.max(initial=0) + 1)[keys]
    return replace(
        target,
        keyframes=target.keyframes.written(keys, boxes),
        masks={**target.masks, **other.masks},
        absent=merged([*target.absent, *other.absent]),
        interpolated=merged([*target.interpolated, *other.interpolated]),
        track=target.track.overlaid(other.track, frames),
        pending=target.pending | other.pending,
    )


def _rank(columns: Columns) -> np.ndarray:
    """How much each frame says about where the target is."""
    states = columns.states
    known = [states != State.ABSENT, states > State.UNTRACKED, columns.visible]
    known[1] &= known[0]
    return np.sum([*known, columns.visible & ~columns.doubtful, states == State.KEYFRAME], 0)


def _unseen(columns: Columns) -> np.ndarray:
    """The frames on which a target is absent or lost, or has not begun."""
    begun = np.maximum.accumulate(columns.visible)
    return ~begun | np.isin(columns.states, (State.ABSENT, State.LOST))
