"""Putting what a job says about its targets into a project."""

from contextlib import closing
from dataclasses import replace

from siamtrack.errors import InputError
from siamtrack.formats.registry import read
from siamtrack.jobs.keyframes import (
    find_start,
    first_frame,
    given_starts,
    stop_frame,
    with_absences,
    with_methods,
    with_starts,
)
from siamtrack.jobs.spec import Job
from siamtrack.media.sources import Source
from siamtrack.projects.progress import Progress
from siamtrack.projects.project import Project
from siamtrack.projects.target import MASK_HEAD, Target


def prepared(
    project: Project, job: Job, source: Source, progress: Progress, notes: list[str]
) -> tuple[Project, int | None]:
    """The project, and the frame after the last one to track."""
    before = {target.id for target in project.targets}
    project = _imported(project, job, source, notes) if job.annotations else project
    starts = given_starts(job, source, notes)
    if job.like:
        start = first_frame(job.frame, source)
        with closing(source.frames(start, stop_frame(job.end, source, start))) as frames:
            starts = [find_start(job, frames, progress)[0]]
    targets, named = with_starts(project.targets, starts, job, source)
    targets = with_absences(targets, job, source)
    named |= {target.id for target in targets} - before
    if named or not job.annotations:
        targets = with_methods(targets, named, job)
    if tuple(targets) != project.targets or job.both_ways > project.both_ways:
        both_ways = project.both_ways or job.both_ways
        project = replace(project, targets=tuple(targets), both_ways=both_ways)
    if job.mask or job.points:
        notes += [
            f"{target.name} has a mask on that frame only: add --head {MASK_HEAD} to track masks"
            for target in targets
            if target.id in named and not target.gives_masks
        ]
    first = min((int(t.keyframes.frames[0]) for t in targets if t.keyframes), default=0)
    return project, stop_frame(job.end, source, first)


def _imported(project: Project, job: Job, source: Source, notes: list[str]) -> Project:
    from siamtrack.projects.importing import with_annotations

    assert job.annotations is not None
    annotations = read(job.annotations, source, job.annotations_format)
    tracks = annotations.tracks
    if not job.has_starts:
        if len(job.names) > len(tracks) or len(job.labels) not in (0, 1, len(tracks)):
            raise InputError(
                f"for {len(tracks)} track(s), give one --name each, and one --label each or in all"
            )
        if len({name.casefold() for name in job.names}) < len(job.names):
            raise InputError("two tracks cannot have one --name")
        for number, name in enumerate(job.names):
            tracks[number] = tracks[number]._replace(name=name)
        for number in range(len(tracks) if job.labels else 0):
            tracks[number] = tracks[number]._replace(label=job.labels[number % len(job.labels)])
    like = Target(
        1, "new", head=job.new_head, update=job.update or Target.update, mode=job.new_mode
    )
    # Leaving a face sharp because its labels stopped would be a leak.
    hides = any(output.traits.hides for output in job.outputs)
    imported, remarks = with_annotations(project, annotations, like, implied=not hides)
    notes += remarks
    # Masks choose the mask head, unless the user chose another.
    new = (replace(t, head=job.head or t.head) for t in imported.targets[len(project.targets) :])
    return replace(imported, targets=(*project.targets, *new))
