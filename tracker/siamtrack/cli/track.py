"""`siamtrack track`. It parses with click itself: typer would add a fifth to its start-up."""

import gc
import sys
import time
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from siamtrack.cli.terminal import UsageError, say, watching
from siamtrack.errors import SiamtrackError
from siamtrack.jobs.options import OPTIONS, flag_of
from siamtrack.projects.progress import CancelledError

if TYPE_CHECKING:
    from siamtrack.jobs.spec import Job

SUMMARY = "Follow objects through a video, from a box, a mask, a click or existing labels."
HELP = f"""{SUMMARY}

INPUT is a video, a folder of images, a camera number, a stream's URL or a project file.

\b
siamtrack track clip.mp4 --box 335,164,26,61 --out track.csv --video track.mp4
siamtrack track clip.mp4 --import labels.xml --out full.xml
siamtrack track clip.mp4 --point 348,190 --effect cutout --video runner.mov
"""
HELP_WIDTH = 110  # at most


class _Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for panel, options in groupby(OPTIONS.items(), lambda item: item[1].panel):
            rows = [
                (
                    f"{flag_of(name)} {option.metavar or ''}".strip(),
                    option.help + (f" [default: {option.usual}]" if option.usual else ""),
                )
                for name, option in options
            ]
            with formatter.section(panel):
                formatter.write_dl(rows, col_max=22)


def _parameter(name: str) -> click.Option:
    option = OPTIONS[name]
    switch = option.type is bool or None  # False would let a value be left out, or start no `-`
    return click.Option([flag_of(name)], type=option.type, is_flag=switch, multiple=option.many)


def run(arguments: Sequence[str]) -> None:
    parameters = [click.Argument(["input"]), *map(_parameter, OPTIONS)]
    command = _Command("track", params=parameters, help=HELP)
    looks: dict[str, Any] = {"help_option_names": ["--help", "-h"], "max_content_width": HELP_WIDTH}
    try:
        values = command.make_context("siamtrack track", list(arguments), **looks).params
    except click.exceptions.Exit:  # the help was shown
        return
    except click.UsageError as error:
        raise UsageError(error.format_message()) from None
    _load()
    from siamtrack.jobs.spec import build_job
    from siamtrack.projects.paths import is_project_file

    source = values.pop("input")
    if not (values["out"] or values["video"] or is_project_file(source)):
        values["out"] = [Path("-")]
    run_and_report(build_job(source, values))


@cache
def _load() -> None:
    """Imports make many lasting objects, which the garbage collector would scan again and again."""
    gc.disable()
    try:
        import_module("siamtrack.jobs.run")
        gc.freeze()
    finally:
        gc.enable()


def run_and_report(job: Job) -> None:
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
        raise CancelledError(report.stopped)
    written = ", ".join(str(path) for path, _ in job.places())
    seconds = time.perf_counter() - began
    if report.frames:
        tracked = f"Tracked {report.frames} frame(s) in {seconds:.1f} s"
        say(tracked + (written and f"; wrote {written}"))
    else:
        say(f"Wrote {written}" if written else "The project was already tracked")
