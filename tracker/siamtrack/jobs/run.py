"""Running a job: straight through if it can stream, and otherwise by way of a project."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from siamtrack.errors import InputError, SiamtrackError
from siamtrack.jobs.keyframes import (
    find_start,
    first_frame,
    given_starts,
    stop_frame,
    with_absences,
    with_starts,
)
from siamtrack.jobs.report import Report, Tally, Watcher
from siamtrack.jobs.spec import Job
from siamtrack.jobs.streaming import stream_job
from siamtrack.media.sources import Source, open_source
from siamtrack.projects.exporting import write_project
from siamtrack.projects.outputs import BLURS, check_places, check_targets
from siamtrack.projects.privacy import track_for_blur
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import load_project, save_project
from siamtrack.projects.review import describe_stretches, refound_stretches
from siamtrack.projects.running import run_project
from siamtrack.projects.track import State, stretches
from siamtrack.projects.video import Video, VideoChangedError, VideoMissingError

UNWATCHED = Watcher()
SAVE_SECONDS = 60  # the most work on a project that a kill can cost


def run_job(
    job: Job, force: bool = False, watcher: Watcher = UNWATCHED, as_it_goes: bool = True
) -> Report:
    """Bad input raises before any long work. After that, whatever stops the job, the results so
    far are written and the report says so. Without `as_it_goes`, files appear only at the end.
    """
    if job.from_project:
        saved, project = _opened(job)
        check_places(job.places(), [*job.inputs(), project.video.path], force)
        with project.video.open() as source:
            project, stop = _prepared(project, job, source, watcher)
        return _finish(project, saved, job, stop, watcher)
    check_places(job.places(), job.inputs(), force)
    with open_source(job.input, fps=job.fps, size=job.size, timeout=job.timeout) as source:
        if job.fps and job.fps != source.fps and not source.live:
            raise InputError(f"--fps is for images and cameras: {source.name} has its own timing")
        if job.streams:
            return stream_job(job, source, watcher, as_it_goes)
        project, stop = _prepared(Project(Video.of(source, job.fps)), job, source, watcher)
    return _finish(project, None, job, stop, watcher)


def _opened(job: Job) -> tuple[Project, Project]:
    """The project as it is saved, and with the right video."""
    saved = load_project(Path(job.input), check=False)
    try:
        if job.relink or job.retrack:
            return saved, saved.relinked(job.relink or saved.video.path, job.retrack)
        saved.video.check()
    except VideoMissingError as error:
        raise InputError(f"{error}: say where it is with --relink VIDEO") from None
    except VideoChangedError as error:
        fix = "find the right one with --relink VIDEO, or track this one afresh with --retrack"
        raise InputError(f"{error}: {fix}") from None
    return saved, saved


def _prepared(
    project: Project, job: Job, source: Source, watcher: Watcher
) -> tuple[Project, int | None]:
    starts = given_starts(job, source)
    if job.like:
        start = first_frame(job.frame, source)
        with closing(source.frames(start, stop_frame(job.end, source, start))) as frames:
            starts = [find_start(job, frames, lambda f: watcher.go_on(f.index - start, None))[0]]
    targets = with_absences(with_starts(project.targets, starts, job, source), job, source)
    if job.head:
        targets = [target.with_head(job.head) for target in targets]
    if job.update:
        targets = [
            t if t.update == job.update else replace(t.without_results(), update=job.update)
            for t in targets
        ]
    check_targets(job.outputs, targets)
    if tuple(targets) != project.targets or job.both_ways > project.both_ways:
        both_ways = project.both_ways or job.both_ways
        project = replace(project, targets=tuple(targets), both_ways=both_ways)
    return project, stop_frame(job.end, source, min(key for t in targets for key in t.keyframes))


def _finish(
    project: Project, saved: Project | None, job: Job, stop: int | None, watcher: Watcher
) -> Report:
    def save(state: Project) -> None:
        if job.project_out or (saved and state is not saved):
            save_project(state, job.project_out or Path(job.input))

    def go_on(done: int, total: int) -> bool:
        if not watcher.go_on(done, total):
            report.cancelled = True
            report.stopped = f"interrupted; the first {done} of {total} frames were written"
        return not report.cancelled

    report = Report()
    project = _tracked(project, job, stop, watcher, report, save)
    save(project)
    # The quick outputs come first, so that they are safe whatever befalls the second pass.
    if quick := [output for output in job.outputs if not output.needs_images]:
        report.notes += write_project(project, quick, job.smooth, stop, lambda *_: True).notes
    if report.stopped and (quick or saved or job.project_out):
        report.stopped += ", and its results were saved"
    slow = [output for output in job.outputs if output.needs_images]
    if slow and report.cancelled:
        report.stopped = f"{report.stopped}; not written: {', '.join(str(o.path) for o in slow)}"
    elif slow:
        exported = write_project(project, slow, job.smooth, stop, go_on, keep_partial=True)
        report.notes += exported.notes
        report.stopped = report.stopped or exported.stopped
    _tally(project, stop, report)
    return report


def _tracked(
    project: Project,
    job: Job,
    stop: int | None,
    watcher: Watcher,
    report: Report,
    save: Callable[[Project], None],
) -> Project:
    run = track_for_blur if any(output.kind in BLURS for output in job.outputs) else run_project
    visited = bytearray(project.video.length)
    reason, saved_at = None, time.monotonic()
    with closing(run(project, job.settings, stop=stop)) as steps:
        try:
            for step in steps:
                project, frame = step.project, step.frame.index
                visited[frame] = True
                if time.monotonic() - saved_at > SAVE_SECONDS:
                    save(project)
                    saved_at = time.monotonic()
                if not watcher.go_on(step.done, step.total):
                    reason, report.cancelled = "interrupted", True
                    break
        except SiamtrackError as error:
            if not any(visited):
                raise
            reason = str(error)
    report.frames = visited.count(True)
    if reason:
        report.stopped = f"{reason}; tracking stopped at frame {frame}"
    return project


def _tally(project: Project, stop: int | None, report: Report) -> None:
    length = min(project.video.length, stop or project.video.length)
    for target in project.targets:
        columns = target.columns(0, length)
        counts = int(columns.visible.sum()), int((columns.states == State.LOST).sum())
        report.tallies.append(Tally(target.name, *counts, refound_stretches(target, length)))
        left = stretches(columns.states == State.UNTRACKED)
        if left and target.keyframes and not report.stopped:
            frames = describe_stretches(left)
            report.notes.append(f"{target.name}: frames {frames} are not tracked: add --both-ways")
