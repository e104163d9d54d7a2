"""The frames on which two targets that began apart seem to be on one object."""

from collections.abc import Iterator, Sequence

import numpy as np

from siamtrack.geometry import nested, overlap
from siamtrack.projects.target import Target
from siamtrack.stretches import extend, stretches

ONE_OBJECT = 0.5  # an overlap
CHUNK = 2048  # frames compared at once


class Overlaps:
    """Gathers them as frames come in order. Boxes have a row a target, NaN where it has none."""

    def __init__(self, targets: Sequence[Target] = ()) -> None:
        self._targets = targets
        self._firsts = np.array([min(t.keyframes.frames[:1], default=-1) for t in targets])
        self._reached = 0
        self._nested: set[tuple[int, int]] = set()
        self.pairs: dict[tuple[int, int], list[range]] = {}  # by the targets' ids

    @classmethod
    def of(cls, targets: Sequence[Target], length: int) -> Overlaps:
        found = cls(targets)
        for _ in found.gather(length):
            pass
        return found

    def gather(self, length: int) -> Iterator[None]:
        """Reads the targets' own tracks, a little at each step."""
        if len(self._targets) < 2:
            return
        for start in range(0, length, CHUNK):
            stop = min(start + CHUNK, length)
            yield from self._add(
                start, np.array([t.columns(start, stop).boxes for t in self._targets])
            )

    def add(self, frame: int, boxes: np.ndarray) -> None:
        for _ in self._add(frame, boxes[:, None]):
            pass

    def involving(self, target_id: int) -> tuple[range, ...]:
        return tuple(run for pair, runs in self.pairs.items() if target_id in pair for run in runs)

    def _add(self, start: int, boxes: np.ndarray) -> Iterator[None]:
        ids = [target.id for target in self._targets]
        firsts, stop = self._firsts, start + boxes.shape[1]
        for place in np.flatnonzero((firsts >= self._reached) & (firsts < stop)).tolist():
            here = boxes[:, max(firsts[place] - start, 0)]  # a camera may have dropped that frame
            for other in np.flatnonzero(nested(here[place], here) & (firsts <= firsts[place])):
                self._nested |= {(ids[place], ids[other]), (ids[other], ids[place])}
        self._reached = stop
        for place in range(len(ids) - 1):
            shared = overlap(boxes[place], boxes[place + 1 :]) > ONE_OBJECT
            for other in np.flatnonzero(shared.any(1)):
                if (pair := (ids[place], ids[place + 1 + other])) not in self._nested:
                    for run in stretches(shared[other], start):
                        extend(self.pairs.setdefault(pair, []), run)
            yield
