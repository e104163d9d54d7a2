"""How a caller follows long work, and stops it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from siamtrack.errors import SiamtrackError


class CancelledError(SiamtrackError):
    """The user stopped the work."""


@dataclass(frozen=True)
class Progress:
    """The caller's callbacks. They run on the work's thread."""

    report: Callable[[int, int | None], None] = lambda done, total: None  # frames, and of how many
    cancelled: Callable[[], bool] = lambda: False
    stage: Callable[[str], None] = lambda title: None
    wrote: Callable[[Path], None] = lambda path: None

    def advance(self, done: int, total: int | None) -> None:
        """The work calls this between frames. Raises CancelledError if it should stop."""
        self.report(done, total)
        if self.cancelled():
            raise CancelledError("interrupted")


UNWATCHED = Progress()
