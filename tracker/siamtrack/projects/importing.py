"""Bringing existing annotations into a project, whose next run then fills the gaps."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from siamtrack.formats.annotations import AnnotatedTrack, Annotations
from siamtrack.formats.registry import read
from siamtrack.geometry import Box
from siamtrack.projects.packed_mask import PackedMask
from siamtrack.projects.project import Project
from siamtrack.projects.target import Target, merged
from siamtrack.projects.video import Video

PLAIN = Target(1, "plain")
SHOWN_NAMES = 5


class Imported(NamedTuple):
    project: Project
    notes: list[str]  # one line each, for the user


def import_annotations(project: Project, path: Path | str, format: str | None = None) -> Imported:
    """Adds a target for each track in a file, folder or zip. Its boxes become keyframes."""
    with project.video.open() as source:
        return with_annotations(project, read(Path(path), source, format))


def with_annotations(
    project: Project, annotations: Annotations, like: Target = PLAIN, ends: bool = True
) -> Imported:
    """The new targets are `like` that one. With `ends`, those whose labels stop early are absent
    from then on. The project's own targets never change.
    """
    targets, length = {target.name: target for target in project.targets}, project.video.length
    number = max((target.id for target in project.targets), default=0)
    last = max(int(track.frames[-1]) for track in annotations.tracks)
    own = {_start(target): target for target in project.targets if target.keyframes}
    renamed, ended, repeated = [], [], []
    for track in annotations.tracks:
        target = _filled(
            replace(like, label=track.label or like.label, joins=True), track, project.video
        )
        if (twin := own.get(_start(target))) and _holds(twin, target):
            repeated.append(twin.name)
            continue
        number += 1
        names = (f"{track.name} ({n})" if track.name else f"target {n}" for n in count(number))
        name = track.name
        if not name or name in targets:
            name = next(free for free in names if free not in targets)
            renamed += [f"{track.name} as {name}"] * bool(track.name)
        if (
            ends
            and (end := _next_label(track, length)) <= last
            and not target.is_absent(length - 1)
        ):
            target = target.with_absent(end, length)
            ended.append(name)
        targets[name] = replace(target, id=number, name=name)
    remarks = {
        "already in the project, so not imported again": repeated,
        "imported under a new name, as the project has that one": renamed,
        "marked absent after their last label, as the file goes on without them": ended,
    }
    notes = [f"{why}: {_listed(names)}" for why, names in remarks.items() if names]
    return Imported(replace(project, targets=tuple(targets.values())), annotations.notes + notes)


def _filled(target: Target, track: AnnotatedTrack, video: Video) -> Target:
    masks = {
        frame: PackedMask.placed(pixels, (mask.x, mask.y), video.size)
        for frame, mask in track.masks.items()
        if (pixels := mask.window()).any()
    }
    target = target.giving_masks() if masks else target
    target = target.with_keyframes(track.frames, track.boxes, masks)
    target = replace(target, absent=merged(track.absent))
    return _with_doubt(target, track) if 0 < track.doubtful.sum() < len(track.frames) else target


def _with_doubt(target: Target, track: AnnotatedTrack) -> Target:
    """A keyframe would vouch for a doubtful box, so each is a result of the keyframe before it."""
    sure, frames = track.frames[~track.doubtful], track.frames[track.doubtful]
    origins = sure[np.maximum(sure.searchsorted(frames) - 1, 0)]
    results = target.track
    for frame, origin, score in zip(frames, origins, track.scores[track.doubtful], strict=True):
        if given := target.result(frame):
            result = replace(given, score=float(score), doubtful=True)
            results = results.written(int(frame), result, origin)
    return replace(target.without_keyframes(frames), track=results)


def _next_label(track: AnnotatedTrack, length: int) -> int:
    """The frame on which its next label was due. A single label sets no pace."""
    steps = np.diff(track.frames)
    return int(track.frames[-1] + np.median(steps)) if len(steps) else length


def _start(target: Target) -> tuple[int, Box]:
    first = int(target.keyframes.frames[0])
    return first, target.keyframes[first]


def _holds(own: Target, new: Target) -> bool:
    """Whether it has all of the new one's keyframes, with their masks."""
    frames = new.keyframes.frames
    boxes = (target.keyframes.boxes(0, frames[-1] + 1)[frames] for target in (own, new))
    return np.array_equal(*boxes) and new.masks.items() <= own.masks.items()


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - SHOWN_NAMES
    return ", ".join(names[:SHOWN_NAMES]) + f" and {rest} more" * (rest > 0)
