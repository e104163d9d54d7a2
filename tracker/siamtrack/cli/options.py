"""Options and terminal output that the commands share."""

import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from siamtrack.errors import InputError
from siamtrack.settings import HEADS, Settings

INTERRUPTED = 130  # the exit status


def _tracking(text: str, metavar: str, usual: bool | str = True) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=usual, rich_help_panel="Tracking")


_HEAD = f"The method: {', '.join(HEADS)}.", "NAME"
_UPDATE = "Refresh the recent exemplar on confident frames.", "auto|off"
# For commands in which a project, a row or an output chooses when the user does not.
HEAD_IF_GIVEN = _tracking(*_HEAD, "attention; siammask if the job needs masks")
UPDATE_IF_GIVEN = _tracking(*_UPDATE, "auto")


Head = Annotated[str, _tracking(*_HEAD)]
Device = Annotated[str, _tracking("Where the network runs.", "cpu|cuda")]
Threads = Annotated[int, _tracking("Threads for the network, shared among the targets.", "N")]
Weights = Annotated[Path | None, _tracking("Weights made by `siamtrack export-model`.", "FOLDER")]
Update = Annotated[str, _tracking(*_UPDATE)]
Redetect = Annotated[str, _tracking("Search the whole frame for a lost target.", "on|off")]
Force = Annotated[bool, typer.Option("--force", help="Replace outputs that already exist.")]
Workers = Annotated[
    int | None,
    typer.Option(help="Processes to run at once.", metavar="N", show_default="all cores"),
]
Scheduler = Annotated[
    str | None, typer.Option(help="Run on the Dask cluster at this address.", metavar="ADDRESS")
]


def settings_from(**options: Any) -> Settings:
    """Checked settings from the options above; one that is None keeps its default."""
    options |= {name: value.lower() for name, value in options.items() if isinstance(value, str)}
    return Settings(**{name: value for name, value in options.items() if value is not None})


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (size := re.fullmatch(r"\s*([1-9]\d{0,5})\s*[xX,]\s*([1-9]\d{0,5})\s*", text)):
        raise InputError(f"{text!r} is not a size such as 1280x720")
    return int(size[1]), int(size[2])


@contextmanager
def interruption() -> Iterator[Callable[[], bool]]:
    """Tells whether Ctrl-C was pressed, so that work can end tidily. A second press ends it."""
    asked = threading.Event()

    def ask(*_: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    before = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield asked.is_set
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def say(message: str) -> None:
    """Messages go to standard error, so that standard output holds only results."""
    print(message, file=sys.stderr)


@contextmanager
def progress_bar(
    description: str, shown: bool = True
) -> Iterator[Callable[[int, int | None], None]]:
    """A function `(done, total)` that moves a bar, which only a terminal shows."""
    if not (shown and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
