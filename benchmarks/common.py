"""What the benchmark scripts share."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from altered import Clip
from baselines import RunningAverageTracker
from peers import peers

from siamtrack import Tracker
from siamtrack.evaluation.datasets import load_dataset
from siamtrack.settings import HEADS

Makers = dict[str, Callable[[], Any]]


def parser_for(description: str, trackers: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--models", type=Path, required=True, help="the peers' model folders")
    parser.add_argument("--trackers", default=trackers, help="heads and peers, with commas")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--only", nargs="*", default=[], help="patterns of sequence names")
    return parser


def makers(args: argparse.Namespace, threads: int = 1) -> Makers:
    known = {head: partial(Tracker, head, threads=threads, weights=args.weights) for head in HEADS}
    known["siamfc averaged"] = partial(RunningAverageTracker, weights=args.weights)
    known |= peers(args.models, threads)
    names = known if args.trackers == "all" else args.trackers.split(",")
    if missing := [name for name in names if name not in known]:
        raise SystemExit(f"{missing[0]} is not available: there are {', '.join(known)}")
    return {name: known[name] for name in names}


def clips(args: argparse.Namespace, most_frames: int | None = None) -> Iterator[Clip]:
    """Decoded into memory one at a time, so that every tracker gets the same frames."""
    for sequence in load_dataset(args.dataset, only=args.only):
        frames = list(islice(sequence.frames(sequence.first), most_frames))
        yield Clip(sequence.name, frames, sequence.boxes[sequence.first :][: len(frames)])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
