"""`siamtrack gui`."""

import ctypes
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from siamtrack.cli.options import (
    Device,
    Mode,
    Model,
    Redetect,
    Threads,
    Weights,
    say,
    settings_from,
)
from siamtrack.errors import SiamtrackError
from siamtrack.settings import Settings

PACKAGES = (
    "libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxcb-randr0 libxcb-sync1 libxcb-xfixes0"
)
REMEDIES = {
    "linux": f"On Debian or Ubuntu, run: sudo apt install {PACKAGES}",
    "win32": "Install Microsoft's latest Visual C++ Redistributable, and run: pip install -U PyQt6",
}
NO_DISPLAY = (
    "the app needs a display, and none could be opened: run it on a desktop or over `ssh -X`, "
    "install xvfb for a virtual one, or use `siamtrack track`, which needs none"
)


def command(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[VIDEO|CAMERA|PROJECT]",
            description="A video, a folder of images, a camera's number, a stream or a project.",
            show_default=False,
        ),
    ] = None,
    mode: Mode = Settings.mode,
    device: Device = Settings.device,
    threads: Threads = Settings.threads,
    weights: Weights = None,
    model: Model = None,
    redetect: Redetect = Settings.redetect,
) -> None:
    """Open the desktop app: draw a box, watch it follow, correct it, export."""
    settings = settings_from(
        mode=mode, device=device, threads=threads, weights=weights, model=model, redetect=redetect
    )
    try:
        from siamtrack_gui.launch import run
    except ModuleNotFoundError:
        raise  # `__main__` says what to install
    except ImportError as error:
        raise SiamtrackError(_cannot_load(error)) from None
    raise typer.Exit(run(source, settings, _explain_and_exit))


def _cannot_load(error: Exception) -> str:
    reason = " ".join(str(error).split())
    return f"the app cannot load a library ({reason}). {REMEDIES.get(sys.platform, '')}".strip()


def _explain_and_exit(plugin: Path) -> None:
    """Called from inside Qt, which aborts if this returns."""
    message = NO_DISPLAY
    if plugin.exists() and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        try:
            ctypes.CDLL(str(plugin))
        except OSError as error:
            message = _cannot_load(error)
    say(f"siamtrack: {message}")
    sys.stderr.flush()
    os._exit(1)
