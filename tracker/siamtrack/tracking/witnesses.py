"""The careful mode: other trackers follow the same object, and mend or dispute the track.

A second tracker that disagrees is a far better alarm than a low score.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from siamtrack.geometry import Box, overlap
from siamtrack.heads.registry import REGISTRY
from siamtrack.runtime.base import Steps
from siamtrack.settings import Settings
from siamtrack.tracking.loop import FrameLoop
from siamtrack.tracking.neighbours import Claim
from siamtrack.tracking.result import Result

# Heads, and whether their exemplars are renewed. They should fail in different ways.
WITNESSES = (("siamrpn", "auto"), ("attention", "off"))
AGREEMENT = 0.2  # an overlap, under which a witness disputes the track
UNANIMITY = 0.5  # an overlap, above which two trackers can outvote the third
OUTVOTED = 15  # frames in a row, before a tracker is moved to the others' box


class Witnesses:
    def __init__(self, checked: FrameLoop, settings: Settings, frame: np.ndarray, box: Box) -> None:
        self.loops = [checked] + [
            FrameLoop(REGISTRY[head], replace(settings, update=update), frame, box)
            for head, update in WITNESSES
        ]
        self.outvoted = [0] * len(self.loops)

    def start(self, frame: np.ndarray, box: Box) -> Steps[None]:
        for loop in self.loops[1:]:
            yield from loop.start(frame, box)

    def check(self, frame: np.ndarray, result: Result, held: Sequence[Claim]) -> Steps[Result]:
        results = [result]
        for loop in self.loops[1:]:
            results.append((yield from loop.advance(frame, held)))
        yield from self._mend(frame, results)
        # A witness that keeps its first exemplar often loses a target that has merely changed.
        objections = [
            other
            for other, loop in zip(results[1:], self.loops[1:], strict=True)
            if not _agree(result, other, AGREEMENT) and (loop.upkeep.enabled or not other.lost)
        ]
        if not objections:
            return result
        alternatives = (
            *result.alternatives,
            *(other.box for other in objections if not other.lost),
        )
        return replace(result, doubtful=not result.lost, alternatives=alternatives)

    def _mend(self, frame: np.ndarray, results: list[Result]) -> Steps[None]:
        """A tracker that all the others keep outvoting starts again from their box."""
        for index, (loop, own) in enumerate(zip(self.loops, results, strict=True)):
            others = results[:index] + results[index + 1 :]
            outvoted = not _agree(own, others[0], AGREEMENT) and all(
                _agree(first, second, UNANIMITY) and not (first.doubtful or second.doubtful)
                for first, second in combinations(others, 2)
            )
            self.outvoted[index] = (self.outvoted[index] + 1) * outvoted
            if self.outvoted[index] == OUTVOTED:
                self.outvoted[index] = 0
                yield from loop.correct(others[0].box, frame)


def _agree(first: Result, second: Result, least: float) -> bool:
    return not (first.lost or second.lost) and bool(overlap(first.box, second.box) > least)
