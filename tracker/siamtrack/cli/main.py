"""The `siamtrack` command."""

import io
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from siamtrack.cli.options import INTERRUPTED, say
from siamtrack.errors import SiamtrackError
from siamtrack.files import writing
from siamtrack.projects.progress import CancelledError

# Each is the function `command` of the module of that name.
COMMANDS = [
    "track",
    "gui",
    "demo",
    "measure",
    "find",
    "batch",
    "eval",
    "train",
    "export-model",
    "trax",
]
# How OpenCV, ONNX Runtime, torch, threads and the loader say it.
OUT_OF_MEMORY = re.compile(
    "(?i)insufficient memory|out of memory|bad.alloc|(failed to|can.?t|cannot) allocate"
    "|can't start new thread|failed to map segment"
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"siamtrack {version('siamtrack')}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Draw a box on one frame; follow the object in real time, and know when it is lost.

    With no command, opens the desktop app. To see it work, run `siamtrack demo`.
    """


def build_app(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(_overview)
    for name in commands:
        app.command(name)(import_module(f"siamtrack.cli.{name.replace('-', '_')}").command)
    return app


def run(arguments: Sequence[str]) -> int:
    """Runs one command line and gives its exit status."""
    arguments = list(arguments) or ["gui"]
    # Loading only the command that was asked for keeps start-up short.
    app = build_app(arguments[:1] if arguments[0] in COMMANDS else COMMANDS)
    if isinstance(
        sys.stdout, io.TextIOWrapper
    ):  # on Windows, a pipe's own encoding lacks most names
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = app(arguments, prog_name="siamtrack", standalone_mode=False) or 0
        with writing("standard output"):
            sys.stdout.flush()
        return status
    except BrokenPipeError:
        return 1
    except SiamtrackError as error:
        message, status = str(error), INTERRUPTED if isinstance(error, CancelledError) else 1
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        message, status = f"{where}{error.strerror or error}", 1
    except typer.TyperException as error:
        message, status = error.format_message(), 2
    except Exception as error:
        if not (isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error))):
            raise
        message, status = "ran out of memory: close other programs, or use a smaller video", 1
    # A usage error quotes what was typed, which may be a stream's address with its password.
    message = re.sub(r"(\w\w:/+[^/:@\s]*):\S*@", r"\1:***@", message)
    say("siamtrack: " + " ".join(message.splitlines()))
    return status


def main() -> None:
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # already reported; Python would try again as it exits, with a traceback
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
