"""What the benchmark scripts share."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
from altered import Clip
from baselines import RunningAverageTracker
from peers import peers
from runs import SPLITS, kept_aside
from variants import Variant

from siamtrack import Tracker
from siamtrack.evaluation import datasets
from siamtrack.settings import HEADS

Makers = dict[str, Callable[[], Any]]


def parser_for(description: str, trackers: str, split: str = "all") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--models", type=Path, help="the peers' model folders")
    parser.add_argument(
        "--trackers", default=trackers, help="heads, peers and variants (variants.py), with commas"
    )
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--only", nargs="*", default=[], help="patterns of sequence names")
    parser.add_argument("--split", choices=SPLITS, default=split)
    return parser


def makers(args: argparse.Namespace, threads: int = 1) -> Makers:
    known = {head: partial(Tracker, head, threads=threads, weights=args.weights) for head in HEADS}
    known["siamfc averaged"] = partial(RunningAverageTracker, weights=args.weights)
    cv2.setNumThreads(threads)
    known |= peers(args.models, threads) if args.models else {}
    names = list(known if args.trackers == "all" else filter(None, args.trackers.split(",")))
    for name in names:
        if name.startswith(tuple(f"{head}:" for head in HEADS)):
            known[name] = partial(Variant, name, threads=threads, weights=args.weights)
    if missing := [name for name in names if name not in known]:
        hint = "" if args.models else " (peers need --models)"
        raise SystemExit(f"{missing[0]} is not available: there are {', '.join(known)}" + hint)
    return {name: known[name] for name in names}


def sequences(args: argparse.Namespace) -> list[datasets.Sequence]:
    whole = datasets.load_dataset(args.dataset)
    aside = kept_aside([sequence.name for sequence in whole])
    chosen = datasets.load_dataset(args.dataset, only=args.only) if args.only else whole
    return [s for s in chosen if args.split in ("all", "aside" if s.name in aside else "tune")]


def clips(args: argparse.Namespace, most_frames: int | None = None) -> Iterator[Clip]:
    """Decoded into memory one at a time, so that every tracker gets the same frames."""
    for sequence in sequences(args):
        frames = list(islice(sequence.frames(sequence.first), most_frames))
        yield Clip(sequence.name, frames, sequence.boxes[sequence.first :][: len(frames)])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
