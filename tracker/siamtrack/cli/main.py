"""The `siamtrack` command."""

import io
import os
import re
import sys
from collections.abc import Sequence

from siamtrack.cli.terminal import INTERRUPTED, UsageError, say
from siamtrack.errors import SiamtrackError
from siamtrack.files import writing
from siamtrack.projects.progress import CancelledError

# How OpenCV, ONNX Runtime, torch, threads and the loader say it.
OUT_OF_MEMORY = re.compile(
    "(?i)insufficient memory|out of memory|bad.alloc|(failed to|can.?t|cannot) allocate"
    "|can't start new thread|failed to map segment"
)


def _dispatch(arguments: Sequence[str]) -> int:
    if arguments[0] == "track":
        from siamtrack.cli import track

        track.run(arguments[1:])
        return 0
    from siamtrack.cli import commands

    return commands.run(arguments)


def run(arguments: Sequence[str]) -> int:
    """Runs one command line and gives its exit status."""
    if isinstance(
        sys.stdout, io.TextIOWrapper
    ):  # on Windows, a pipe's own encoding lacks most names
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = _dispatch(list(arguments) or ["gui"])
        with writing("standard output"):
            sys.stdout.flush()
        return status
    except BrokenPipeError:
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except UsageError as error:
        message, status = str(error), 2
    except SiamtrackError as error:
        message, status = str(error), INTERRUPTED if isinstance(error, CancelledError) else 1
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        message, status = f"{where}{error.strerror or error}", 1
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
