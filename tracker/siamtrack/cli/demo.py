"""`siamtrack demo`."""

from pathlib import Path
from typing import Annotated

import typer

from siamtrack.cli import options
from siamtrack.cli.options import say, settings_from
from siamtrack.cli.track import run_and_report

CLIP, VIDEO, TRACK = "clip.mp4", "tracked.mp4", "track.csv"


def command(
    out: Annotated[
        Path | None,
        typer.Option(
            help="The folder to write to.", metavar="FOLDER", show_default="siamtrack-demo"
        ),
    ] = None,
    force: options.Force = False,
    head: options.Head = "attention",
    device: options.Device = "cpu",
    threads: options.Threads = 1,
    weights: options.Weights = None,
) -> None:
    """Make a short clip, track a ladybird through it, and write the annotated video."""
    from siamtrack import Tracker
    from siamtrack.files import replacing
    from siamtrack.formats.boxes import Start
    from siamtrack.jobs.spec import Job
    from siamtrack.media.demo import write_demo
    from siamtrack.projects.outputs import Output, check_places

    settings = settings_from(head=head, device=device, threads=threads, weights=weights)
    folder = out or _unused(Path("siamtrack-demo"), force)
    check_places([(folder / name, False) for name in (CLIP, VIDEO, TRACK)], [], force)
    Tracker.from_settings(settings)
    say("Making a clip in which a ladybird turns, meets a lookalike and hides under a leaf...")
    with replacing(folder / CLIP) as clip:
        box = write_demo(clip)
    outputs = [Output(folder / TRACK, "csv"), Output(folder / VIDEO, "annotate")]
    job = Job(
        str(folder / CLIP),
        [Start(box, "ladybird")],
        outputs=outputs,
        settings=settings,
        head=settings.head,
        force=True,
    )
    run_and_report(job)
    typed = ",".join(f"{value:.0f}" for value in box)
    say(f"Play {folder / VIDEO}. To do it yourself: siamtrack track {job.input} --box {typed}")


def _unused(folder: Path, force: bool) -> Path:
    """Running the demo twice is not an error, and replaces nothing."""
    number = 1
    chosen = folder
    while chosen.exists() and not force:
        number += 1
        chosen = folder.with_name(f"{folder.name}-{number}")
    return chosen
