"""Tracking a project."""

from collections.abc import Collection, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from siamtrack.media.sources import Frame
from siamtrack.projects.checking import plan_checks
from siamtrack.projects.crowding import released, with_crowding
from siamtrack.projects.joining import joining
from siamtrack.projects.legs import Leg, LegRunner, LegStep, plan_legs
from siamtrack.projects.project import Project
from siamtrack.projects.target import BACKWARD, FORWARD, Target
from siamtrack.projects.track import Mark
from siamtrack.settings import Settings
from siamtrack.tracking.tracker import Tracker

DEFAULT_SETTINGS = Settings()


@dataclass(frozen=True)
class Step:
    """One frame of a run."""

    frame: Frame
    project: Project  # with every result so far
    trackers: dict[int, Tracker]  # by target id; read exemplars and heat maps before the next step
    direction: int
    done: int  # frames in this direction so far
    total: int  # at most
    checks: bool = False  # it is part of the backward check


def run_project(
    project: Project,
    settings: Settings = DEFAULT_SETTINGS,
    directions: Sequence[int] | None = None,
    *,
    start: int = 0,
    stop: int | None = None,
    only: Collection[int] | None = None,
    check: bool = True,
) -> Generator[Step]:
    """Tracks what is left to track in frames `start` to `stop`, of the targets with ids in `only`.

    To pause, stop asking for steps; to cancel, close the generator. Each step's project is whole,
    and a later run carries on from it. Each target has its own head and update setting; the rest
    comes from `settings`. The run opens the video for itself, so it may have a thread of its own.
    With `check`, it ends by checking the careful and precise targets.
    """
    length = project.video.length
    frames = range(start, length if stop is None else min(stop, length))
    ways = directions or ((FORWARD, BACKWARD) if project.both_ways else (FORWARD,))

    def plan(target: Target, direction: int) -> list[Leg]:
        within = frames
        if direction not in ways:
            if directions or not (target.joins and target.keyframes):
                return []
            # Back to its first keyframe, or to where it is known to come in.
            first = 0 if target.is_absent(0) else int(target.keyframes.frames[0])
            within = range(max(frames.start, first), frames.stop)
        return list(map(joining, plan_legs(target, direction, within, length)))

    def run(ids: Collection[int] | None) -> Generator[Step]:
        nonlocal project
        for direction in directions or (FORWARD, BACKWARD):
            chosen = (target for target in project.targets if ids is None or target.id in ids)
            legs = [leg for target in chosen for leg in plan(target, direction)]
            with closing(run_legs(project, legs, settings)) as steps:
                for step in steps:
                    project = step.project
                    yield step

    yield from run(only)
    # Each target's results depend on the others', so correcting one may clear another's doubts.
    again = [freed for t in project.targets if (freed := released(t, project, ways, frames))]
    for target in again:
        project = project.with_target(target)
    yield from run([target.id for target in again])
    if check:
        yield from check_project(project, settings, frames)


def check_project(
    project: Project, settings: Settings, frames: range | None = None
) -> Generator[Step]:
    """Makes the backward checks that are due. Re-detection is off: it would let a check that began
    on a lookalike leap to the target, and so vouch for the lookalike.
    """
    video = project.video
    frames = range(video.length) if frames is None else frames
    for direction in (FORWARD, BACKWARD):
        legs = [leg for t in project.targets for leg in plan_checks(t, direction, frames, video)]
        with closing(run_legs(project, legs, replace(settings, redetect="off"))) as steps:
            for step in steps:
                project = step.project
                yield step


def run_legs(project: Project, legs: Sequence[Leg], settings: Settings) -> Generator[Step]:
    """Runs legs that all go the same way."""
    if not legs:
        return
    total = _frames_covered(legs)
    runner = LegRunner(legs, settings, project.targets)
    with project.video.open() as source, closing(runner.over(source)) as run:
        for done, (frame, steps) in enumerate(run, 1):
            project = _recorded(project, frame.index, steps)
            trackers = {step.leg.target.id: step.tracker for step in steps if not step.leg.checks}
            yield Step(frame, project, trackers, legs[0].direction, done, total, legs[0].checks)


def _recorded(project: Project, frame: int, steps: Iterable[LegStep]) -> Project:
    targets, unsure = {target.id: target for target in project.targets}, set()
    for leg, _, result in steps:
        target = targets[leg.target.id]
        if result is not None:
            track, last = (
                target.track.written(frame, result, leg.origin, leg.fills),
                frame - leg.direction,
            )
            # A run that resumes a disputed track is still on the disputed object.
            if track.has_mark(last, Mark.DISPUTED) and track.origin(last) == leg.origin:
                track = track.marked(np.array([frame]), Mark.DISPUTED)
            target = replace(target, track=track)
            if result.lost or result.doubtful:
                unsure.add(target.id)
        targets[target.id] = leg.concluded(target, frame) if leg.ended else target
    recorded = tuple(targets.values())
    return replace(project, targets=with_crowding(recorded, frame, unsure) if unsure else recorded)


def _frames_covered(legs: Iterable[Leg]) -> int:
    total = reached = 0
    for low, high in sorted(sorted((leg.first, leg.last or 0)) for leg in legs):
        total += max(high + 1 - max(low, reached), 0)
        reached = max(reached, high + 1)
    return total
