"""Speed, latency and AUC of siamtrack and its peers, on the same frames in the same run.

    python benchmarks/speed.py DATASET --models MODELS [--threads 2] [--plot docs/images/speed.png]

Each sequence is run once forward and once backward. The trackers take turns of `TURN` frames, so a
slow moment of the machine falls on all of them. Every `update` counts, lost frames included.
"""

import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
from altered import Clip
from common import Makers, clips, makers, parser_for, print_table
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure

from siamtrack.evaluation.metrics import success_auc
from siamtrack.settings import HEADS

TURN = 25
OPENING = 40  # frames


def plot(figures: dict[str, tuple[float, float]], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained", dpi=120)
    axes, colours = figure.subplots(), cycle([*TABLEAU_COLORS, "black", "navy"])
    for name, point in sorted(figures.items(), key=lambda item: -item[1][1]):
        marker = "o" if name.startswith(HEADS) else "x"
        label = name.replace(":mode=", ", ")
        axes.plot(*point, marker, label=label, color=next(colours), ms=7, mew=2)
    figure.legend(loc="outside right center", frameon=False)
    axes.set(xscale="log", xlabel="Speed, as a multiple of TrackerNano's", ylabel="Success AUC")
    ticks = (0.1, 0.25, 0.5, 1, 2, 4)
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.minorticks_off()
    axes.margins(x=0.15)
    axes.grid(alpha=0.3)
    figure.savefig(path)


def backward(clip: Clip) -> Clip:
    last = np.flatnonzero(np.isfinite(clip.boxes[:, 0]))[-1]
    return clip.part(slice(last, None, -1))


def race(trackers: Makers, clip: Clip) -> dict[str, tuple[float, np.ndarray]]:
    """Each tracker's AUC, and the milliseconds of each of its updates."""
    running = {name: make() for name, make in trackers.items()}
    boxes, seconds = {name: [clip.boxes[0]] for name in running}, defaultdict(list)
    for tracker in running.values():
        tracker.init(clip.frames[0], clip.boxes[0])
    for start in range(1, len(clip.frames), TURN):
        for name, tracker in running.items():
            for frame in clip.frames[start : start + TURN]:
                began = time.perf_counter()
                result = tracker.update(frame)
                seconds[name].append(time.perf_counter() - began)
                boxes[name].append(result.box)
    return {
        name: (success_auc(np.array(boxes[name]), clip.boxes), 1000 * np.array(seconds[name]))
        for name in running
    }


def main() -> None:
    parser = parser_for(__doc__, "all")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    trackers, races = makers(args, args.threads), []
    for clip in clips(args):
        if not races:  # load graphs and kernels before the clock starts
            race(trackers, clip.part(slice(OPENING)))
        races += [race(trackers, clip), race(trackers, backward(clip))]

    def times(name: str, most: int | None = None) -> np.ndarray:
        return np.concatenate([each[name][1][:most] for each in races])

    def ratio(name: str, most: int | None = None) -> float:
        return times("TrackerNano", most).mean() / times(name, most).mean()

    aucs = {name: np.mean([each[name][0] for each in races]) for name in trackers}
    print_table(
        [
            "Tracker",
            "AUC",
            "Speed",
            f"First {OPENING} frames",
            "Mean, ms",
            "Median",
            "99th centile",
        ],
        (
            [name, auc, f"{ratio(name):.2f}x", f"{ratio(name, OPENING):.2f}x"]
            + [f"{ms:.2f}" for ms in (times(name).mean(), *np.percentile(times(name), (50, 99)))]
            for name, auc in aucs.items()
        ),
    )
    if args.plot:
        plot({name: (ratio(name), auc) for name, auc in aucs.items()}, args.plot)


if __name__ == "__main__":
    main()
