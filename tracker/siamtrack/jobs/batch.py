"""Many jobs at once. A bad one does not stop the rest, and a rerun resumes."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from siamtrack.errors import OutputError, SiamtrackError
from siamtrack.executor import default_workers, open_executor
from siamtrack.files import Guard, check_output
from siamtrack.jobs.ledger import Ledger, Stamp, stamp_of
from siamtrack.jobs.run import run_job
from siamtrack.jobs.spec import Job
from siamtrack.jobs.table import Entry
from siamtrack.projects.outputs import guard_of, weight_files
from siamtrack.projects.progress import Progress

MOST_ON_CLUSTER = 1000  # jobs handed to a scheduler at a time


@dataclass(frozen=True)
class Outcome:
    where: str
    status: Literal["done", "skipped", "failed"]
    lines: Sequence[str] = ()
    stamps: dict[Path, Stamp] = field(default_factory=dict)  # of what it wrote


def run_batch(
    entries: Sequence[Entry],
    ledger: Ledger,
    *,
    protected: Sequence[Path] = (),
    force: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Generator[Outcome]:
    """Each row's outcome, as it comes. `force` runs finished jobs again, over any outputs."""
    guard = guard_of([*protected, ledger.path, *_inputs(entries)])
    claimed: dict[Path, str] = {}
    queue: deque[tuple[str, Job]] = deque()
    for entry in entries:
        if (job := entry.job) is None:
            yield Outcome(entry.where, "failed", [entry.fault or ""])
            continue
        try:
            _claim(entry.where, job, claimed, guard)
            if not force and ledger.is_done(job):
                yield Outcome(entry.where, "skipped")
                continue
            job = replace(job, force=force or job.force)
            _check_replaceable(job, ledger)
            queue.append((entry.where, job))
        except (SiamtrackError, OSError) as error:
            yield Outcome(entry.where, "failed", [str(error)])
    while queue:
        # A worker that dies breaks the pool and hides which job killed it, so each runs alone.
        for suspect in (yield from _drain(queue, ledger, workers, scheduler)):
            for where, _ in (yield from _drain(deque([suspect]), ledger, 1, scheduler)):
                yield Outcome(where, "failed", ["its process died, perhaps for want of memory"])


def _inputs(entries: Sequence[Entry]) -> list[Path]:
    jobs = [entry.job for entry in entries if entry.job]
    named = [path for entry in entries for path in entry.named]
    weights = [
        path for settings in {job.settings for job in jobs} for path in weight_files(settings)
    ]
    return named + weights + [path for job in jobs for path in job.sources()]


def _check_replaceable(job: Job, ledger: Ledger) -> None:
    for path, folder in job.places():
        check_output(path, force=job.force or ledger.owns(path), folder=folder)


def _claim(where: str, job: Job, claimed: dict[Path, str], guard: Guard) -> None:
    for path, _ in job.places():
        guard.check_apart(path)
    # Running a project writes to it.
    own = [Path(job.input)] if job.from_project and not job.project_out else []
    for path in [*own, *(path for path, _ in job.places())]:
        if (owner := claimed.setdefault(path.resolve(), where)) != where:
            raise OutputError(f"{path} is already written by {owner}")


def _drain(
    queue: deque[tuple[str, Job]], ledger: Ledger, workers: int | None, scheduler: str | None
) -> Generator[Outcome, None, list[tuple[str, Job]]]:
    """Runs the queue until it is empty or a worker dies. Returns the jobs then running."""
    if workers is None:
        workers = min(
            default_workers(job.settings.device, job.settings.threads) for _, job in queue
        )
    count = min(workers, len(queue))
    at_once = MOST_ON_CLUSTER if scheduler else count
    running: dict[Future[Outcome], tuple[str, Job]] = {}
    with open_executor(count, scheduler) as executor:
        while queue or running:
            try:
                while queue and len(running) < at_once:
                    future = executor.submit(_work, *queue[0], ledger.excerpt(queue[0][1]))
                    running[future] = queue.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    outcome = _outcome(future, running[future][0])
                    job = running.pop(future)[1]
                    ledger.record(outcome.stamps, job if outcome.status == "done" else None)
                    yield outcome
            except BrokenExecutor:
                break
    return list(running.values())


def _outcome(future: Future[Outcome], where: str) -> Outcome:
    try:
        return future.result()
    except BrokenExecutor:
        raise
    except SiamtrackError as error:
        return Outcome(where, "failed", [str(error)])
    except Exception as error:  # one job's surprise must not end the batch
        return Outcome(where, "failed", [f"{type(error).__name__}: {error}"])


def _work(where: str, job: Job, ledger: Ledger) -> Outcome:
    stamps: dict[Path, Stamp] = {}

    def wrote(path: Path) -> None:
        """Noted at once: if the batch is interrupted, the outcome never arrives."""
        stamps[path] = stamp_of(path)
        with suppress(OutputError):
            ledger.record({path: stamps[path]})

    _check_replaceable(job, ledger)  # again, as the job may have waited for hours
    report = run_job(replace(job, force=True), Progress(wrote=wrote), as_it_goes=False)
    if report.stopped:
        return Outcome(where, "failed", [report.stopped, *report.notes], stamps)
    written = [f"wrote {path}" for path, _ in job.places()]
    return Outcome(where, "done", [*report.lines(), *written], stamps)
