"""Speed and one-pass AUC of siamtrack and its peers, on the same frames in the same run.

    python benchmarks/speed.py DATASET --models MODELS [--threads 2] [--plot docs/images/speed.png]

The trackers take turns of `TURN` frames, so a slow moment of the machine falls on all of them.
Speed is all `update` calls over their total time, with refreshes and lost frames.
"""

import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
from common import clips, makers, parser_for, print_table
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure

from siamtrack.evaluation.metrics import success_auc
from siamtrack.settings import HEADS

TURN = 25


def plot(figures: dict[str, tuple[float, float]], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained", dpi=120)
    axes, colours = figure.subplots(), cycle([*TABLEAU_COLORS, "black", "navy"])
    for name, point in sorted(figures.items(), key=lambda item: -item[1][1]):
        axes.plot(
            *point, "o" if name in HEADS else "x", label=name, color=next(colours), ms=7, mew=2
        )
    figure.legend(loc="outside right center", frameon=False)
    axes.set(xscale="log", xlabel="Speed, as a multiple of TrackerNano's", ylabel="Success AUC")
    ticks = (0.1, 0.25, 0.5, 1, 2, 4)
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.minorticks_off()
    axes.margins(x=0.15)
    axes.grid(alpha=0.3)
    figure.savefig(path)


def main() -> None:
    parser = parser_for(__doc__, "all")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    trackers = makers(args, args.threads)
    seconds, aucs, updates = defaultdict(float), defaultdict(list), 0
    for clip in clips(args):
        if not updates:  # load graphs and kernels before the clock starts
            for make in trackers.values():
                warm = make()
                warm.init(clip.frames[0], clip.boxes[0])
                warm.update(clip.frames[1])
        running = {name: make() for name, make in trackers.items()}
        boxes = {name: [clip.boxes[0]] for name in running}
        for tracker in running.values():
            tracker.init(clip.frames[0], clip.boxes[0])
        for start in range(1, len(clip.frames), TURN):
            for name, tracker in running.items():
                began = time.perf_counter()
                boxes[name] += [tracker.update(f).box for f in clip.frames[start : start + TURN]]
                seconds[name] += time.perf_counter() - began
        updates += len(clip.frames) - 1
        for name, found in boxes.items():
            aucs[name].append(success_auc(np.array(found), clip.boxes))
    figures = {name: (seconds["TrackerNano"] / seconds[name], np.mean(aucs[name])) for name in aucs}
    print_table(
        ["Tracker", "AUC", "Updates a second", "Against TrackerNano"],
        (
            [name, auc, round(updates / seconds[name]), f"{ratio:.2f}x"]
            for name, (ratio, auc) in figures.items()
        ),
    )
    if args.plot:
        plot(figures, args.plot)


if __name__ == "__main__":
    main()
