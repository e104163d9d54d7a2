"""Jobs that need the whole track, and so go by way of a project."""

import tempfile
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from siamtrack.errors import InputError, OutputError
from siamtrack.files import BusyError, Claim
from siamtrack.jobs.preparing import prepared
from siamtrack.jobs.report import Report, Tally, account_of, overlap_notes
from siamtrack.jobs.spec import Job
from siamtrack.projects.exporting import Export, finish_and_export
from siamtrack.projects.outputs import check_places
from siamtrack.projects.overlaps import Overlaps
from siamtrack.projects.progress import Progress
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import load_project, save_project
from siamtrack.projects.review import jumps, refound_stretches
from siamtrack.projects.target import FAST
from siamtrack.projects.track import State
from siamtrack.projects.video import Video, VideoChangedError, VideoMissingError
from siamtrack.stretches import describe_stretches, stretches

SAVE_SECONDS = 60  # the most work on a project that a kill can cost


def run_project_job(job: Job, progress: Progress) -> Report:
    notes = list(job.notes)
    with ExitStack() as stack:
        saver = stack.enter_context(closing(_Saver(job, progress)))
        if job.from_project:
            project = _opened(job, saver)
            check_places(job.places(), [project.video.path], job.force)
            source = stack.enter_context(project.video.open())
        else:
            source = stack.enter_context(job.open_input())
            project = Project(Video.of(source, job.fps))
        project, stop = prepared(project, job, source, progress, notes)
        source.close()
        return _finish(project, job, stop, progress, saver, notes)


class _Saver:
    """Holds the claim on the job's project file, if it has one, from before that is read."""

    def __init__(self, job: Job, progress: Progress) -> None:
        self.path = job.project_out or (Path(job.input) if job.from_project else None)
        self.saved: Project | None = None
        self.failure: OutputError | None = None  # of the last try
        self.refusal: OutputError | None = None  # of the claim
        self._claim: Claim | None = None
        self._progress, self._due = progress, time.monotonic() + SAVE_SECONDS
        if self.path is None or not (job.project_out or self.path.is_file()):
            return
        try:
            self._claim = Claim(self.path)
        except OutputError as error:
            if job.project_out:
                raise
            self.refusal = error  # it can still be exported

    def keep(self, project: Project, last: bool) -> None:
        if self._claim and project is not self.saved and (last or time.monotonic() > self._due):
            try:
                save_project(project, self._claim.path, self._claim)
            except OutputError as error:
                self.failure = error
            else:
                self.saved, self.failure = project, None
                self._progress.wrote(self._claim.path)
            self._due = time.monotonic() + SAVE_SECONDS

    def close(self) -> None:
        if self._claim:
            self._claim.close()


def _opened(job: Job, saver: _Saver) -> Project:
    """The project, with the right video."""
    project = load_project(Path(job.input), check=False)
    saver.saved = None if job.project_out else project
    try:
        if job.relink or job.retrack:
            return project.relinked(job.relink or project.video.path, job.retrack)
        project.video.check()
    except VideoMissingError as error:
        raise InputError(f"{error}: say where it is with --relink VIDEO") from None
    except VideoChangedError as error:
        fix = "find the right one with --relink VIDEO, or track this one afresh with --retrack"
        raise InputError(f"{error}: {fix}") from None
    return project


def _finish(
    project: Project,
    job: Job,
    stop: int | None,
    progress: Progress,
    saver: _Saver,
    notes: list[str],
) -> Report:
    if saver.refusal and (project is not saver.saved or not job.outputs):
        fix = "close it there" if isinstance(saver.refusal, BusyError) else "copy it"
        raise OutputError(f"{saver.refusal}: {fix}, or add --out OTHER.json")
    export = Export(
        job.outputs, job.settings, job.smooth, stop, fetch_masks=not job.head, keep_partial=True
    )
    export = replace(export, fetch_careful=job.mode != FAST)
    exported = finish_and_export(project, export, progress, saver.keep)
    project, problems, written = exported.project, exported.problems, exported.written
    if saver.refusal and exported.tracked:
        notes.append(f"the new results are not saved in the project: {saver.refusal}")
    if saver.failure:
        problems.append(str(saver.failure))
    elif saver.path and not saver.refusal and (exported.tracked or job.project_out):
        written = [str(saver.path), *written]
    at_risk = saver.failure or (exported.failed and not written)
    if at_risk and project is not saver.saved and (rescued := _rescue(project)):
        problems.append(f"the tracks are saved as the project {rescued}")
    report = Report([], notes + exported.notes, exported.tracked, account_of(problems, written))
    report.cancelled = exported.cancelled
    _tally(exported.copy or project, stop, report)
    return report


def _rescue(project: Project) -> Path | None:
    """Keeps the tracking in the system's temporary folder, which may be on a disk with room."""
    with suppress(OSError):
        folder = Path(tempfile.mkdtemp(prefix="siamtrack-"))
        with suppress(OutputError):
            save_project(project, folder / "rescued.json")
            return folder / "rescued.json"
        folder.rmdir()
    return None


def _tally(project: Project, stop: int | None, report: Report) -> None:
    length = min(project.video.length, stop or project.video.length)
    for target in project.targets:
        columns = target.columns(0, length)
        counts = int(columns.visible.sum()), int((columns.states == State.LOST).sum())
        reviews = refound_stretches(target, length), stretches(columns.doubtful)
        report.tallies.append(Tally(target.name, *counts, *reviews, jumps(columns).tolist()))
        left = stretches(columns.states == State.UNTRACKED)
        if left and target.keyframes and not report.stopped:
            frames = describe_stretches(left)
            report.notes.append(f"{target.name}: frames {frames} are not tracked: add --both-ways")
    report.notes += overlap_notes(Overlaps.of(project.targets, length), project.targets)
