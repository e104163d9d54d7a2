"""Options and terminal output that the commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from tracker.settings import HEADS, Settings


def _tracking(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Tracking")


Head = Annotated[str, _tracking(f"The method: {', '.join(HEADS)}.", "NAME")]
Device = Annotated[str, _tracking("Where the network runs.", "cpu|cuda")]
Threads = Annotated[int, _tracking("Threads for the network, shared among the targets.", "N")]
Weights = Annotated[Path | None, _tracking("Weights made by `siamtrack export-model`.", "FOLDER")]
Update = Annotated[str, _tracking("Refresh the recent exemplar on confident frames.", "auto|off")]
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
    chosen = {name: value for name, value in options.items() if value is not None}
    return Settings(**{k: v.lower() if isinstance(v, str) else v for k, v in chosen.items()})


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
