"""Accuracy over several hundred short runs: from several starts, both ways, and skipping frames.

    python benchmarks/accuracy.py DATASET --extra TRACKS.jsonl --save before.npz
    python benchmarks/accuracy.py DATASET --extra TRACKS.jsonl --against before.npz --worst 10

Every tracker after the first is compared with the first, run by run; saved ones come first. A third
of the videos are kept aside: decide on `--split tune`, and report `--split aside`.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from common import makers, parser_for, print_table, sequences
from measures import MEASURES, cells, estimate, tally
from runs import Run, follow, plan, read_extra

from siamtrack.evaluation.datasets import Sequence
from siamtrack.executor import open_executor
from siamtrack.settings import HEADS

Rows = dict[str, dict[str, np.ndarray]]  # by tracker, then by run


def track_video(args: argparse.Namespace, sequence: Sequence, runs: list[Run]) -> Rows:
    """Peers skip the extra tracks, whose labels favour siamtrack."""
    frames = list(sequence.frames())
    return {
        name: {
            run.name: follow(make(), run, frames)
            for run in runs
            if run.track == 0 or name.startswith(HEADS)
        }
        for name, make in makers(args).items()
    }


def save(path: Path, rows: Rows) -> None:
    arrays = {f"{name}|{run}": found for name in rows for run, found in rows[name].items()}
    np.savez_compressed(path, **arrays)


def load(path: Path) -> Rows:
    rows: Rows = {}
    for key, found in np.load(path).items():
        name, run = key.rsplit("|", 1)
        rows.setdefault(f"{path.stem}: {name}", {})[run] = found
    return rows


def report(runs: list[Run], rows: Rows) -> None:
    """A table for each kind of track, of the trackers that have all of its runs."""
    own, extra = [run for run in runs if not run.track], [run for run in runs if run.track]
    groups = {"The dataset's tracks": own, "Extra tracks": extra, "Pooled": runs if extra else []}
    for title, group in groups.items():
        if not group:
            continue
        videos, table, first = [run.video for run in group], [], None
        updates = sum(len(run.frames) - 1 for run in group)
        print(f"{title}: {len(group)} runs, {updates} updates, {len(set(videos))} videos\n")
        for name, found in rows.items():
            if any(run.name not in found for run in group):
                continue
            values, parts = estimate(np.array([tally(r, found[r.name]) for r in group]), videos)
            changes = (
                cells(values - first[0], parts - first[1], "+") if first else [""] * len(values)
            )
            table.append([name, *cells(values, parts), *changes])
            first = first or (values, parts)
        print_table(["Tracker", *MEASURES, *(f"{name}, change" for name in MEASURES)], table)


def list_worst(runs: list[Run], rows: Rows, count: int) -> None:
    """The last tracker's lowest AUCs or, with several trackers, its largest falls."""
    first, last = (list(rows.values())[at] for at in (0, -1))
    table = []
    for run in runs:
        if run.name in first and run.name in last:
            before, after = (tally(run, found[run.name])[:, 0] for found in (first, last))
            fall = after[0] - (before[0] if len(rows) > 1 else 0)
            lost = int(last[run.name][:, 5].sum())
            table.append([fall, run.name, before[0], after[0], round(after[1]), lost])
    print_table(
        ["Run", "First tracker's AUC", "Last tracker's AUC", "Sure and wrong", "Lost"],
        (row[1:] for row in sorted(table)[:count]),
    )


def main() -> None:
    parser = parser_for(__doc__, "attention", split="tune")
    parser.add_argument("--extra", type=Path, help="more tracks, as JSON Lines: see runs.py")
    parser.add_argument("--save", type=Path, help="an .npz file for this run's boxes")
    parser.add_argument("--against", type=Path, nargs="*", default=[], help="saved boxes")
    parser.add_argument("--workers", type=int, default=1, help="processes")
    parser.add_argument("--worst", type=int, default=0, help="list this many runs")
    args = parser.parse_args()
    saved = {name: found for path in args.against for name, found in load(path).items()}
    extra, videos = read_extra(args.extra), sequences(args)
    plans = [plan(video, extra[video.name]) for video in videos]
    rows: Rows = {name: {} for name in makers(args)}
    if rows:
        with open_executor(args.workers) as pool:
            for tracked in pool.map(partial(track_video, args), videos, plans):
                for name, found in tracked.items():
                    rows[name] |= found
    if args.save:
        save(args.save, rows)
    runs = [run for planned in plans for run in planned]
    for name, found in saved.items():
        if missing := sum(run.name not in found for run in runs):
            print(f"{name} lacks {missing} runs, and is left out of the tables that need them\n")
    report(runs, saved | rows)
    if args.worst:
        list_worst(runs, saved | rows, args.worst)


if __name__ == "__main__":
    main()
