"""`siamtrack track`."""

import sys
import time
from inspect import Parameter, Signature
from keyword import iskeyword
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from siamtrack.cli.options import INTERRUPTED, option, say, watching
from siamtrack.errors import SiamtrackError
from siamtrack.jobs.options import OPTIONS

if TYPE_CHECKING:
    from siamtrack.jobs.spec import Job

Input = Annotated[
    str,
    typer.Argument(
        metavar="INPUT",
        help="A video, a folder of images, a camera number, a stream's URL or a project file.",
    ),
]


def command(source: str, **values: Any) -> None:
    """Follow objects through a video, from a box on one frame.

    `siamtrack track clip.mp4 --box 335,164,26,61 --out track.csv --video track.mp4`
    """
    from siamtrack.jobs.spec import build_job
    from siamtrack.projects.project_file import is_project_file

    if not (values["out"] or values["video"] or is_project_file(source)):
        values["out"] = [Path("-")]
    run_and_report(build_job(source, {name.rstrip("_"): v for name, v in values.items()}))


def _parameter(name: str) -> Parameter:
    kind: Any = OPTIONS[name].type
    kind = list[kind] if OPTIONS[name].many else kind
    annotation = Annotated[kind if kind is bool else kind | None, option(name)]  # type: ignore[valid-type]
    default = False if kind is bool else None
    name += "_" * iskeyword(name)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


# Typer reads the options from the function's signature.
_PARAMETERS = [Parameter("source", Parameter.KEYWORD_ONLY, annotation=Input)]
_PARAMETERS += map(_parameter, OPTIONS)
command.__signature__ = Signature(_PARAMETERS)  # type: ignore[attr-defined]
command.__annotations__ = {parameter.name: parameter.annotation for parameter in _PARAMETERS}


def run_and_report(job: "Job") -> None:
    from siamtrack.jobs.run import run_job

    rows_on_screen = sys.stdout.isatty() and any(not output.places() for output in job.outputs)
    began = time.perf_counter()
    with watching("Tracking", not rows_on_screen) as progress:
        report = run_job(job, progress)
    if report.stopped and not report.cancelled:
        raise SiamtrackError("; ".join([report.stopped, *report.notes]))
    for line in report.lines():
        say(line)
    if report.stopped:
        say(f"siamtrack: {report.stopped}")
        raise typer.Exit(INTERRUPTED)
    written = ", ".join(str(path) for path, _ in job.places())
    seconds = time.perf_counter() - began
    if report.frames:
        tracked = f"Tracked {report.frames} frame(s) in {seconds:.1f} s"
        say(tracked + (written and f"; wrote {written}"))
    else:
        say(f"Wrote {written}" if written else "The project was already tracked")
