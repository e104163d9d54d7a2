"""`siamtrack export-model`."""

from pathlib import Path
from typing import Annotated

import typer

from siamtrack.cli import options
from siamtrack.cli.options import say
from siamtrack.cli.train import require_torch, weights_path
from siamtrack.settings import CHECKPOINT


def command(
    checkpoint: Annotated[
        str,
        typer.Argument(description="A training run's folder, a safetensors file, or `shipped`."),
    ],
    out: Annotated[Path, typer.Option(description="Where the weights go.", metavar="FOLDER")],
    quantise: Annotated[
        bool, typer.Option(description="Run the backbone and the attention head in 8 bits.")
    ] = True,
    force: options.Force = False,
) -> None:
    """Make the ONNX graphs of a checkpoint, as a folder for `--weights`."""
    require_torch()
    from siamtrack.files import check_output
    from siamtrack.networks.network import load_network
    from siamtrack.training.export import export_weights

    path = weights_path(checkpoint)
    path = path / CHECKPOINT if path.is_dir() else path
    check_output(out, [path], force, folder=True)
    export_weights(*load_network(path), out, quantise)
    say(f"Wrote {out}")
