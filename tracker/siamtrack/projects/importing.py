"""Bringing existing annotations into a project, whose next run then fills the gaps."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from siamtrack.formats.annotations import AnnotatedTrack, Annotations
from siamtrack.formats.registry import read
from siamtrack.geometry import Box
from siamtrack.projects.packed_mask import PackedMask
from siamtrack.projects.project import Project
from siamtrack.projects.target import Target
from siamtrack.projects.video import Video
from siamtrack.stretches import merged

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
    project: Project, annotations: Annotations, like: Target = PLAIN, implied: bool = True
) -> Imported:
    """The new targets are `like` that one. With `implied`, they take the absences that the file
    only suggests. The project's own targets never change.
    """
    targets = list(project.targets)
    taken = {target.name.casefold() for target in targets}
    number = max((target.id for target in targets), default=0)
    own = {_start(target): target for target in targets if target.keyframes}
    renamed, guessed, repeated = [], [], []
    for track in annotations.tracks:
        target = _filled(like, track, project.video)
        if (twin := own.get(_start(target))) and _holds(twin, target):
            repeated.append(twin.name)
            continue
        number += 1
        others = (f"{track.name} ({n})" if track.name else f"target {n}" for n in count(number))
        names = filter(None, chain([track.name], others))
        name = next(free for free in names if free.casefold() not in taken)
        taken.add(name.casefold())
        if track.name and name != track.name:
            renamed.append(f"{track.name} as {name}")
        absent = merged(track.absent + track.implied if implied else track.absent)
        if implied and track.implied:
            guessed.append(name)
        targets.append(replace(target, id=number, name=name, absent=absent))
    remarks = {
        "already in the project, so not imported again": repeated,
        "imported under a new name, as another target has that one": renamed,
        "marked absent where the file labels others but not them": guessed,
    }
    notes = [f"{why}: {_listed(names)}" for why, names in remarks.items() if names]
    return Imported(replace(project, targets=tuple(targets)), annotations.notes + notes)


def _filled(like: Target, track: AnnotatedTrack, video: Video) -> Target:
    masks = {
        frame: PackedMask.placed(pixels, (mask.x, mask.y), video.size)
        for frame, mask in track.masks.items()
        if (pixels := mask.window()).any()
    }
    target = replace(like, label=track.label or like.label, joins=True)
    target = target.giving_masks() if masks else target
    target = target.with_keyframes(track.frames, track.boxes, masks)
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
