"""The `siamtrack` command."""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from siamtrack.cli.options import say
from siamtrack.errors import SiamtrackError

# Each is the function `command` of the module of that name.
COMMANDS = [
    "track",
    "gui",
    "demo",
    "find",
    "batch",
    "eval",
    "train",
    "export-model",
    "trax",
]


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
    try:
        return app(arguments, prog_name="siamtrack", standalone_mode=False) or 0
    except SiamtrackError as error:
        message, status = str(error), 1
    except typer.TyperException as error:
        message, status = error.format_message(), 2
    # A usage error quotes what was typed, which may be a stream's address with its password.
    message = re.sub(r"(\w\w:/+[^/:@\s]*):\S*@", r"\1:***@", message)
    say("siamtrack: " + " ".join(message.splitlines()))
    return status


def main() -> None:
    sys.exit(run(sys.argv[1:]))
