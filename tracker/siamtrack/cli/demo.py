"""`siamtrack demo`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from siamtrack.cli import options
from siamtrack.cli.options import say, settings_from
from siamtrack.cli.track import run_and_report
from siamtrack.settings import Settings

if TYPE_CHECKING:
    from siamtrack.geometry import Box

NAMES = CLIP, VIDEO, TRACK = "clip.mp4", "tracked.mp4", "track.csv"


def command(
    out: Annotated[
        Path | None,
        typer.Option(
            description="The folder to write to.", metavar="FOLDER", show_default="siamtrack-demo"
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
    from siamtrack.formats.folder import ExportFolder
    from siamtrack.projects.outputs import check_places

    settings = settings_from(head=head, device=device, threads=threads, weights=weights)
    folder = out or _unused(Path("siamtrack-demo"), force)
    check_places([(folder / name, False) for name in NAMES], [], force)
    Tracker.from_settings(settings)
    with closing(ExportFolder(folder, "demo")) as record:
        record.reserve(NAMES)  # even --force must not replace a clip.mp4 of the user's
        try:
            box = _make_and_track(folder, settings)
        finally:
            record.adopt(NAMES)
    typed = ",".join(f"{value:.0f}" for value in box)
    say(f"Play {folder / VIDEO}. To do it yourself: siamtrack track {folder / CLIP} --box {typed}")


def _make_and_track(folder: Path, settings: Settings) -> Box:
    from siamtrack.files import replacing
    from siamtrack.jobs.spec import build_job
    from siamtrack.media.demo import write_demo

    say("Making a clip in which a ladybird turns, meets a lookalike and hides under a leaf...")
    with replacing(folder / CLIP) as clip:
        box = write_demo(clip)
    target = {"box": [box], "name": ["ladybird"]}
    outputs = {"out": [folder / TRACK], "video": folder / VIDEO, "force": True}
    run_and_report(build_job(str(folder / CLIP), vars(settings) | target | outputs))
    return box


def _unused(folder: Path, force: bool) -> Path:
    """Running the demo twice is not an error, and replaces nothing."""
    number = 1
    chosen = folder
    while chosen.exists() and not force:
        number += 1
        chosen = folder.with_name(f"{folder.name}-{number}")
    return chosen
