"""`siamtrack batch`."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from siamtrack.cli import options
from siamtrack.cli.options import INTERRUPTED, progress_bar, say, settings_from


def command(
    jobs: Annotated[
        Path,
        typer.Argument(
            metavar="JOBS.csv", description="A table with a header, such as: input,box,out."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            description="Where rows that name no output write.",
            metavar="FOLDER",
            show_default="JOBS-results, beside the table",
        ),
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    force: Annotated[
        bool,
        typer.Option("--force", description="Run finished jobs again, and replace any outputs."),
    ] = False,
    mode: Annotated[str | None, options.MODE_IF_GIVEN] = None,
    head: Annotated[str | None, options.HEAD_IF_GIVEN] = None,
    redetect: options.Redetect = "on",
    device: options.Device = "cpu",
    threads: Annotated[int | None, options.option("threads")] = None,
    weights: options.Weights = None,
    model: options.Model = None,
) -> None:
    """Track many videos on all cores. A bad job does not stop the rest, and a rerun resumes.

    Each row is a job. Its columns are named like the options of `siamtrack track`.
    """
    from siamtrack.jobs.batch import run_batch
    from siamtrack.jobs.ledger import Ledger
    from siamtrack.jobs.table import read_jobs
    from siamtrack.precise.model import converted
    from siamtrack.projects.target import PRECISE
    from siamtrack.runtime.weights import fingerprint

    shared: dict[str, Any] = {"redetect": redetect, "device": device, "threads": threads}
    shared |= {"weights": weights and weights.absolute(), "model": model and model.absolute()}
    fingerprint(settings_from(head=head, mode=mode, **shared).weights)  # one refusal, not one a row
    if mode and mode.lower() == PRECISE:
        converted(model)  # here, where a download can show its progress
    results = out or jobs.parent / f"{jobs.stem}-results"
    entries = read_jobs(jobs, results, {"head": head, "mode": mode, **shared})
    ledger = Ledger(jobs.with_name(f"{jobs.name}.progress"))
    counts: Counter[str] = Counter()
    outcomes = run_batch(
        entries, ledger, protected=[jobs], force=force, workers=workers, scheduler=scheduler
    )
    try:
        with progress_bar("Jobs") as progress, closing(outcomes):
            progress(0, len(entries))
            for outcome in outcomes:
                counts[outcome.status] += 1
                if outcome.status != "skipped":
                    say(f"{outcome.where}: {outcome.status}: {'; '.join(outcome.lines)}")
                progress(counts.total(), len(entries))
    except KeyboardInterrupt:
        say(
            f"siamtrack: interrupted with {len(entries) - counts.total()} job(s) left: run it again"
        )
        raise typer.Exit(INTERRUPTED) from None
    say(f"{counts['done']} done, {counts['skipped']} done before, {counts['failed']} failed")
    if counts["failed"]:
        raise typer.Exit(1)
