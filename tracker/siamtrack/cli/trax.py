"""`siamtrack trax`."""

from typing import Annotated

import typer

from siamtrack.cli.options import Device, Head, Redetect, Threads, Update, Weights, settings_from


def command(
    multiple: Annotated[
        bool, typer.Option("--multiple", description="Offer to track several objects at once.")
    ] = False,
    head: Head = "attention",
    device: Device = "cpu",
    threads: Threads = 1,
    weights: Weights = None,
    update: Update = "auto",
    redetect: Redetect = "on",
) -> None:
    """Serve the TraX protocol, so that the VOT toolkit can run the tracker.

    In the workspace's `trackers.ini`, set `protocol = trax` and `command = siamtrack trax`.
    """
    from siamtrack.evaluation.trax_server import serve

    settings = settings_from(
        head=head, device=device, threads=threads, weights=weights, update=update, redetect=redetect
    )
    serve(settings, multiple)
