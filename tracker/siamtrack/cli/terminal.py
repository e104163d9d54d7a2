"""Messages, progress bars and Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from siamtrack.errors import SiamtrackError
from siamtrack.projects.progress import Progress

INTERRUPTED = 130  # the exit status
STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # each system has some of them


class UsageError(SiamtrackError):
    """An unknown or malformed option."""


@contextmanager
def watching(description: str, shown: bool = True) -> Iterator[Progress]:
    """Shows a bar, and turns Ctrl-C, a kill or a closed terminal into a tidy end of the work."""
    asked = threading.Event()

    def ask(number: int, _: object) -> None:
        # A second Ctrl-C ends it at once. A closing terminal sends its signal twice by itself.
        if asked.is_set() and number in (signal.SIGINT, signal.SIGTERM):
            raise KeyboardInterrupt
        asked.set()

    numbers = [getattr(signal, name) for name in STOP_SIGNALS if hasattr(signal, name)]
    # `nohup` ignores SIGHUP on purpose.
    heeded = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, ask) for number in heeded}
    try:
        with progress_bar(description, shown) as report:
            yield Progress(report, asked.is_set)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def say(message: str) -> None:
    """Messages go to standard error, so that standard output holds only results."""
    with suppress(OSError):  # its terminal may have closed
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
    from rich.progress import MofNCompleteColumn
    from rich.progress import Progress as Bar

    columns = (*Bar.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    with Bar(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
