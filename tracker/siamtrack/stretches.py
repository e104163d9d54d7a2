"""Stretches of consecutive frames, each a `range`."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

SHOWN_STRETCHES = 8


def stretches(flags: np.ndarray, first: int = 0) -> list[range]:
    """The runs of true flags, as frame numbers, given that of the `first` flag."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)) + first
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def runs_of(frames: ArrayLike) -> list[range]:
    """These frames, as stretches."""
    known = np.unique(np.asarray(frames)).astype(int)
    starts, lasts = known[~np.isin(known - 1, known)], known[~np.isin(known + 1, known)]
    return list(map(range, starts.tolist(), (lasts + 1).tolist(), strict=True))


def extend(runs: list[range], run: range) -> None:
    """Adds one that starts no earlier than the last, joined to that if they touch or overlap."""
    if runs and run.start <= runs[-1].stop:
        runs[-1] = range(runs[-1].start, max(runs[-1].stop, run.stop))
    else:
        runs.append(run)


def merged(unordered: Iterable[range]) -> tuple[range, ...]:
    """In order, with those that touch or overlap joined."""
    runs: list[range] = []
    for run in sorted(filter(None, unordered), key=lambda run: run.start):
        extend(runs, run)
    return tuple(runs)


def describe_stretches(frames: Iterable[range], most: int | None = SHOWN_STRETCHES) -> str:
    """Such as "3, 10-24 and 2 more"."""
    texts = [f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in frames]
    rest = len(texts[most:]) if most else 0
    return ", ".join(texts[:most]) + (f" and {rest} more" if rest else "")
