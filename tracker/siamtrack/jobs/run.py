"""Running a job: straight through if it can stream, and otherwise by way of a project."""

from siamtrack.jobs.report import Report
from siamtrack.jobs.spec import Job
from siamtrack.jobs.streaming import stream_job
from siamtrack.projects.outputs import check_places
from siamtrack.projects.progress import UNWATCHED, Progress


def run_job(job: Job, progress: Progress = UNWATCHED, as_it_goes: bool = True) -> Report:
    """Bad input raises before any long work. After that, whatever stops the job, the results so
    far are written and the report says so. Without `as_it_goes`, files appear only at the end.
    """
    check_places(job.places(), job.inputs(), job.force)
    if job.streams:
        with job.open_input() as source:
            return stream_job(job, source, progress, as_it_goes, list(job.notes))
    from siamtrack.jobs.project_job import run_project_job  # a plain job starts sooner without it

    return run_project_job(job, progress)
