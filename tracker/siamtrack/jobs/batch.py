"""Many jobs at once. A bad one does not stop the rest, and a rerun resumes."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from siamtrack.errors import OutputError, SiamtrackError
from siamtrack.executor import core_count, open_executor
from siamtrack.jobs.ledger import Ledger
from siamtrack.jobs.run import run_job
from siamtrack.jobs.spec import Job
from siamtrack.jobs.table import Entry
from siamtrack.projects.outputs import check_places

MOST_ON_CLUSTER = 1000  # jobs handed to a scheduler at a time


@dataclass(frozen=True)
class Outcome:
    where: str
    status: Literal["done", "skipped", "failed"]
    lines: Sequence[str] = ()


def run_batch(
    entries: Sequence[Entry],
    ledger: Ledger,
    *,
    protected: Sequence[Path] = (),
    force: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Generator[Outcome, None, None]:
    """Each row's outcome, as it comes. `force` runs finished jobs again, over any outputs."""
    jobs = [entry.job for entry in entries if entry.job]
    inputs = {p.resolve() for p in [*protected, *(p for job in jobs for p in job.inputs())] if p}
    claimed: dict[Path, str] = {}
    queue: deque[tuple[str, Job]] = deque()
    for entry in entries:
        if entry.job is None:
            yield Outcome(entry.where, "failed", [entry.fault or ""])
            continue
        try:
            _claim(entry.where, entry.job, claimed, inputs)
            if not force and ledger.is_done(entry.job):
                yield Outcome(entry.where, "skipped")
                continue
            for place in entry.job.places():
                check_places([place], entry.job.inputs(), force or ledger.owns(place[0]))
            queue.append((entry.where, entry.job))
        except (SiamtrackError, OSError) as error:
            yield Outcome(entry.where, "failed", [str(error)])
    while queue:
        # A worker that dies breaks the pool and hides which job killed it, so each runs alone.
        for suspect in (yield from _drain(queue, ledger, workers, scheduler)):
            for where, job in (yield from _drain(deque([suspect]), ledger, 1, scheduler)):
                ledger.finish(job, done=False)
                yield Outcome(where, "failed", ["its process died, perhaps for want of memory"])


def _claim(where: str, job: Job, claimed: dict[Path, str], inputs: set[Path]) -> None:
    # Running a project writes to it.
    own = [Path(job.input)] if job.from_project and not job.project_out else []
    for path in [*own, *(path for path, _ in job.places())]:
        if path.resolve() in inputs and path not in own:
            raise OutputError(f"{path} is an input: choose another name for the output")
        if (owner := claimed.setdefault(path.resolve(), where)) != where:
            raise OutputError(f"{path} is already written by {owner}")


def _drain(
    queue: deque[tuple[str, Job]], ledger: Ledger, workers: int | None, scheduler: str | None
) -> Generator[Outcome, None, list[tuple[str, Job]]]:
    """Runs the queue until it is empty or a worker dies. Returns the jobs then running."""
    count = min(core_count() if workers is None else workers, len(queue))
    at_once = MOST_ON_CLUSTER if scheduler else count
    running: dict[Future[Outcome], tuple[str, Job]] = {}
    with open_executor(count, scheduler) as executor:
        while queue or running:
            try:
                while queue and len(running) < at_once:
                    ledger.start(queue[0][1])
                    future = executor.submit(_work, *queue[0])
                    running[future] = queue.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    outcome = _outcome(future, running[future][0])
                    ledger.finish(running.pop(future)[1], outcome.status == "done")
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


def _work(where: str, job: Job) -> Outcome:
    report = run_job(job, force=True, as_it_goes=False)
    if report.stopped:
        return Outcome(where, "failed", [report.stopped, *report.notes])
    return Outcome(where, "done", [*report.lines(), *(f"wrote {path}" for path, _ in job.places())])
