"""How well and how quickly `measure` works, on generated throws.

    python -m benchmarks.measuring [--speed]

Without `--speed`, gives the error in g after `track` and `measure`. With it, gives the time that
`measure` takes as a ratio to `track` on the same clip.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, redirect_stderr
from itertools import product
from pathlib import Path

import numpy as np

from siamtrack.cli.main import run
from tests.measuring import scenes
from tests.measuring.scenes import G, fixed, listed, panning

View = Callable[[float], np.ndarray]
SECONDS = 1.3  # of the throw
BACKGROUNDS = 3


def timed(command: str) -> float:
    began = time.perf_counter()
    with redirect_stderr(io.StringIO()) as said:
        if run([*command.split(), "--force"]):
            raise SystemExit(said.getvalue())
    return time.perf_counter() - began


def commands(view_at: View, fps: int, seed: int = 0) -> tuple[str, str]:
    """Films a throw, and gives the commands that track and measure it."""
    times = np.arange(round(SECONDS * fps)) / fps
    box = scenes.write_throw("throw.mp4", view_at, times, scene=scenes.wall(seed))[0]
    return (
        f"track throw.mp4 --box {listed(box)} --out throw.json",
        f"measure throw.json --scale {listed(scenes.two_metres(view_at(0)))},2m --out m.csv",
    )


def accuracy() -> None:
    print("| Camera | fps | Parabola through y | Mean of ay | One frame's ay, RMS |")
    print("|---|---|---|---|---|")
    for view_at, fps in product((fixed, panning), (30, 60)):
        errors = []
        for seed in range(BACKGROUNDS):
            for command in commands(view_at, fps, seed):
                timed(command)
            table = scenes.read_table(Path("m.csv"))
            fitted, each = 2 * np.polyfit(table["time"], table["y"], 2)[0] + G, table["ay"] + G
            errors.append((fitted, each.mean(), np.sqrt(np.mean(each**2))))
        cells = " | ".join(f"{error / G:.1%}" for error in np.abs(errors).max(0))
        print(f"| {view_at.__name__} | {fps} | {cells} |", flush=True)


def speed(fps: int) -> None:
    print("| Camera | --camera | Time, as a ratio to track | ms a frame |\n|---|---|---|---|")
    for view_at, choices in ((fixed, ("fixed", "auto")), (panning, ("auto",))):
        track, measure = commands(view_at, fps)
        tracking = min(timed(track) for _ in range(3))
        for choice in choices:
            seconds = min(timed(f"{measure} --camera {choice}") for _ in range(3))
            cells = f"{seconds / tracking:.2f} | {1000 * seconds / (SECONDS * fps):.2f}"
            print(f"| {view_at.__name__} | {choice} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--fps", type=int, default=240, help="of the clips that are timed")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        speed(arguments.fps) if arguments.speed else accuracy()
