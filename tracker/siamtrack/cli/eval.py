"""`siamtrack eval`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from siamtrack.cli.options import (
    Device,
    Force,
    Mode,
    Model,
    Redetect,
    Scheduler,
    Threads,
    Update,
    Weights,
    Workers,
    progress_bar,
    say,
    settings_from,
)
from siamtrack.settings import HEADS


def _repeatable(text: str, metavar: str, default: str | bool = False) -> Any:
    return typer.Option(
        description=f"{text} Repeat for several.", metavar=metavar, show_default=default
    )


def command(
    dataset: Annotated[
        Path,
        typer.Argument(
            description="A folder of VOT, OTB, GOT-10k, LaSOT, UAV123, DAVIS, "
            "or videos with their truth.",
            metavar="DATASET",
        ),
    ],
    head: Annotated[
        list[str] | None, _repeatable(f"{', '.join(HEADS)}, all or none.", "NAME", "attention")
    ] = None,
    protocol: Annotated[
        list[str] | None,
        _repeatable(
            "one-pass, vot-reset, vot-anchor, long-term, davis or all.", "NAME", "the dataset's own"
        ),
    ] = None,
    results: Annotated[
        list[Path] | None, _repeatable("Another tracker's result files, to score too.", "DIR")
    ] = None,
    sequence: Annotated[
        list[str] | None, _repeatable("Only the sequences of this name or pattern.", "NAME")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            description="Where results and the report go. A rerun resumes.",
            metavar="DIR",
            show_default="eval-DATASET",
        ),
    ] = None,
    vot_year: Annotated[
        int,
        typer.Option(
            description="The challenge whose EAO interval vot-reset uses.", metavar="YEAR"
        ),
    ] = 2018,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
    mode: Mode = "fast",
    device: Device = "cpu",
    threads: Threads = 1,
    weights: Weights = None,
    model: Model = None,
    update: Update = "auto",
    redetect: Redetect = "on",
) -> None:
    """Score trackers on a benchmark as its own toolkit does, and write a report."""
    from siamtrack.evaluation import study
    from siamtrack.evaluation.datasets import load_dataset
    from siamtrack.evaluation.report.page import report_html
    from siamtrack.evaluation.report.summary import summary_json, summary_text
    from siamtrack.evaluation.results.base import write_text
    from siamtrack.evaluation.scoring import choose_protocols
    from siamtrack.executor import default_workers, open_executor

    names = [name.strip().lower() for given in head or HEADS[:1] for name in given.split(",")]
    options = {"device": device, "threads": threads, "update": update, "redetect": redetect}
    folders = {"weights": weights and weights.resolve(), "model": model and model.resolve()}
    heads = [
        settings_from(head=name, mode=mode, **folders, **options)
        for name in (HEADS if "all" in names else names)
        if name != "none"
    ]
    specs = study.specs_of(heads, results or [])
    sequences = load_dataset(dataset, sequence or [])
    protocols = choose_protocols(protocol or [], sequences, vot_year)
    title = dataset.resolve().name
    out = out or Path(f"eval-{title}")
    units = study.plan(sequences, specs, protocols, out)
    if workers is None:
        workers = default_workers(device.lower(), threads)
    try:
        with open_executor(workers, scheduler) as executor, progress_bar("Frames") as progress:
            study.claim(out, units, dataset, force)
            findings = study.run_all(units, executor, progress)
    except KeyboardInterrupt:
        say(f"Interrupted. Finished sequences are kept in {out}: run again to go on.")
        raise typer.Exit(130) from None
    write_text(out / "summary.json", summary_json(findings))
    write_text(out / "report.html", report_html(title, sequences, findings))
    if findings.reused:
        say(f"Reused {findings.reused} of {len(units)} results from an earlier run.")
    if not findings.standings:
        say(f"The dataset has only its first frames' truth. The files to submit are in {out}.")
        return
    print(summary_text(findings))
    say(f"Report: {out / 'report.html'}")
