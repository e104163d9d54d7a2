"""`siamtrack train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from siamtrack.cli import options
from siamtrack.cli.options import progress_bar, say
from siamtrack.errors import InputError
from siamtrack.settings import SHIPPED_WEIGHTS
from siamtrack.training.plan import Plan


def require_torch() -> None:
    if not all(map(find_spec, ("torch", "safetensors", "onnx"))):
        raise InputError("this command needs torch: pip install 'siamtrack[torch]'")


def weights_path(name: str) -> Path:
    return SHIPPED_WEIGHTS if name == "shipped" else Path(name)


def _shares(texts: list[str]) -> dict[str, float]:
    shares = {}
    for text in ",".join(texts).split(",") if texts else ():
        name, _, value = text.rpartition("=")
        if not (name and value.replace(".", "", 1).isdecimal() and float(value) > 0):
            raise InputError(f"a share is a name, = and a number above zero, not {text!r}")
        shares[name.strip()] = float(value)
    return shares


def command(
    data: Annotated[
        list[Path],
        typer.Argument(description="Project files, archives, COCO annotations or dataset folders."),
    ],
    out: Annotated[
        Path, typer.Option(description="The run's folder. A rerun resumes.", metavar="FOLDER")
    ],
    init: Annotated[
        str | None,
        typer.Option(
            description="Fine-tune these weights: a folder, a safetensors file, or `shipped`.",
            metavar="WEIGHTS",
            show_default="random weights",
        ),
    ] = None,
    steps: Annotated[int, typer.Option(description="Batches to learn from.")] = Plan.steps,
    batch: Annotated[int, typer.Option(description="Triples in a batch.")] = Plan.batch,
    rate: Annotated[float, typer.Option(description="The peak learning rate.")] = Plan.rate,
    side: Annotated[int, typer.Option(description="Of the search crop, in pixels.")] = Plan.side,
    parts: Annotated[
        str,
        typer.Option(
            description="What to train, with commas; the rest is frozen.", metavar="NAMES"
        ),
    ] = ", ".join(Plan.parts),
    share: Annotated[
        list[str] | None,
        typer.Option(description="How often to draw from one set of data.", metavar="NAME=WEIGHT"),
    ] = None,
    sint_loss: Annotated[str, typer.Option(metavar="contrastive|triplet")] = Plan.sint_loss,
    seed: int = Plan.seed,
    memory: Annotated[
        float,
        typer.Option(description="Frames held at a time; larger sets are streamed.", metavar="GB"),
    ] = Plan.memory,
    device: options.Device = "cpu",
) -> None:
    """Train the network, or adapt it to your own footage."""
    chosen = tuple(parts.lower().replace(",", " ").split())
    plan = Plan(steps, batch, rate, side, chosen, sint_loss.lower(), seed, memory, device.lower())
    require_torch()
    from siamtrack.files import check_output
    from siamtrack.runtime.loading import require_gpu
    from siamtrack.training.run import STATE, Training
    from siamtrack.training.sources import read_scenes

    if plan.device == "cuda":
        require_gpu()
    start = None if init is None else weights_path(init)
    if out.is_dir() and any(out.iterdir()) and not (out / STATE).exists():
        raise InputError(f"{out} holds files and no run to resume: choose another folder")
    check_output(out, [*data, start], force=True, folder=True)
    scenes = [scene for path in data for scene in read_scenes(path)]
    run = Training(scenes, out, plan, start, _shares(share or []))
    if run.done:
        say(f"Resuming after step {run.done}")
    with progress_bar("Training") as progress:
        run.train(lambda done: progress(done, plan.steps))
    losses = (row["validation_loss"] for row in (run.rows[0], run.rows[-1]))
    say("Validation loss went from {:.3f} to {:.3f}.".format(*losses))
    say(f"To track with it, run `siamtrack export-model {out} --out FOLDER`, then --weights FOLDER")
