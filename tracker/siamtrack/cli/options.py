"""Options that the commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from siamtrack.cli.terminal import INTERRUPTED as INTERRUPTED
from siamtrack.cli.terminal import progress_bar as progress_bar
from siamtrack.cli.terminal import say as say
from siamtrack.cli.terminal import watching as watching
from siamtrack.jobs.options import OPTIONS, flag_of
from siamtrack.jobs.options import settings_from as settings_from


def option(name: str, usual: bool = False) -> Any:
    """One of a job's options. With `usual`, the help shows the command's own default."""
    record = OPTIONS[name]
    return typer.Option(
        flag_of(name),
        description=record.help,
        metavar=record.metavar,
        show_default=usual or record.usual or False,
        rich_help_panel=record.panel,
    )


HEAD_IF_GIVEN = option("head")  # a project, a row or an output chooses when the user does not
MODE_IF_GIVEN = option("mode")
Mode = Annotated[str, option("mode", usual=True)]
Head = Annotated[str, option("head", usual=True)]
Device = Annotated[str, option("device", usual=True)]
Threads = Annotated[int, option("threads", usual=True)]
Weights = Annotated[Path | None, option("weights")]
Model = Annotated[Path | None, option("model")]
Update = Annotated[str, option("update", usual=True)]
Redetect = Annotated[str, option("redetect", usual=True)]
Certificate = Annotated[Path | None, option("certificate")]
Force = Annotated[bool, typer.Option("--force", description=OPTIONS["force"].help)]
Workers = Annotated[
    int | None,
    typer.Option(description="Processes to run at once.", metavar="N", show_default="all cores"),
]
Scheduler = Annotated[
    str | None,
    typer.Option(description="Run on the Dask cluster at this address.", metavar="ADDRESS"),
]
