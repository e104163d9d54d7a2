"""Running a job: straight through if it can stream, and otherwise by way of a project."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tracker.errors import InputError, SiamtrackError
from tracker.media.sources import Source, open_source
from tracker.projects.exporting import write_project
from tracker.projects.job import Job
from tracker.projects.outputs import BLURS, check_places, check_targets
from tracker.projects.privacy import track_for_blur
from tracker.projects.project import Project
from tracker.projects.project_file import load_project, save_project
from tracker.projects.report import Report, Tally, Watcher
from tracker.projects.review import describe_stretches, refound_stretches
from tracker.projects.running import run_project
from tracker.projects.starting import find_start, first_frame, given_starts, stop_frame, with_starts
from tracker.projects.streaming import stream_job
from tracker.projects.track import State, stretches
from tracker.projects.video import Video, VideoChangedError, VideoMissingError

UNWATCHED = Watcher()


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
    targets = with_starts(project.targets, starts, job, source)
    if job.head:
        targets = [target.with_head(job.head) for target in targets]
    if job.update:
        targets = [
            t if t.update == job.update else replace(t.without_results(), update=job.update)
            for t in targets
        ]
    boxed = [target for target in targets if target.keyframes]
    check_targets(job.outputs, boxed)
    if tuple(targets) != project.targets or job.both_ways > project.both_ways:
        both_ways = project.both_ways or job.both_ways
        project = replace(project, targets=tuple(targets), both_ways=both_ways)
    return project, stop_frame(job.end, source, min(min(target.keyframes) for target in boxed))


def _finish(
    project: Project, saved: Project | None, job: Job, stop: int | None, watcher: Watcher
) -> Report:
    report = Report()
    project = _tracked(project, job, stop, watcher, report)
    if job.project_out:
        save_project(project, job.project_out)
    elif saved and project is not saved:
        save_project(project, Path(job.input))
    # Someone who interrupts does not want to wait for a second pass over the pictures.
    outputs = [output for output in job.outputs if not (report.cancelled and output.needs_images)]
    if report.stopped and (outputs or saved or job.project_out):
        report.stopped += ", and its results were saved"
    if skipped := [str(output.path) for output in job.outputs if output not in outputs]:
        report.stopped = f"{report.stopped}; not written: {', '.join(skipped)}"

    def go_on(done: int, total: int) -> bool:
        if watcher.go_on(done, total) or not any(output.needs_images for output in outputs):
            return True
        report.cancelled = True
        report.stopped = f"interrupted; the first {done} of {total} frames were written"
        return False

    if outputs:
        exported = write_project(project, outputs, job.smooth, stop, go_on, keep_partial=True)
        report.notes += exported.notes
        report.stopped = report.stopped or exported.stopped
    _tally(project, stop, report)
    return report


def _tracked(
    project: Project, job: Job, stop: int | None, watcher: Watcher, report: Report
) -> Project:
    blurring = any(output.kind in BLURS for output in job.outputs)
    run = track_for_blur if blurring else run_project
    with closing(run(project, job.settings, stop=stop)) as steps:
        reason = None
        try:
            for step in steps:
                project, frame = step.project, step.frame.index
                report.frames += 1
                if not watcher.go_on(step.done, step.total):
                    reason, report.cancelled = "interrupted", True
                    break
        except SiamtrackError as error:
            if not report.frames:
                raise
            reason = str(error)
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
