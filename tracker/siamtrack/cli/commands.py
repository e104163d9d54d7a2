"""The list of commands, and parsing for all but `track`."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from siamtrack.cli import track
from siamtrack.cli.terminal import UsageError

# Each is the function `command` of the module of that name.
COMMANDS = [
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


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"siamtrack {version('siamtrack')}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool,
        typer.Option(
            "--version", description="Show the version.", callback=_show_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Draw a box on one frame; follow the object in real time, and know when it is lost.

    With no command, opens the desktop app. To see it work, run `siamtrack demo`.
    """


def _track(context: typer.Context) -> None:
    track.run(context.args)


def build_app(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(_overview)
    unparsed = {"allow_extra_args": True, "ignore_unknown_options": True}
    app.command(
        "track", description=track.SUMMARY, add_help_option=False, context_settings=unparsed
    )(_track)
    for name in commands:
        app.command(name)(import_module(f"siamtrack.cli.{name.replace('-', '_')}").command)
    return app


def run(arguments: Sequence[str]) -> int:
    # Loading only the command that was asked for keeps start-up short.
    app = build_app(arguments[:1] if arguments[0] in COMMANDS else COMMANDS)
    try:
        return app(arguments, prog_name="siamtrack", standalone_mode=False) or 0
    except typer.TyperException as error:
        raise UsageError(error.format_message()) from None
