"""The careful mode: other trackers follow the same object, and mend or dispute the track.

A second tracker that disagrees is a far better alarm than a low score.
"""

from dataclasses import replace

import numpy as np

from siamtrack.geometry import Box, overlap
from siamtrack.heads.registry import REGISTRY
from siamtrack.runtime.base import Steps
from siamtrack.settings import Settings
from siamtrack.tracking.loop import FrameLoop
from siamtrack.tracking.result import Result

# Heads, and whether their exemplars are renewed. They should fail in different ways.
WITNESSES = (("siamrpn", "auto"), ("attention", "off"))
AGREEMENT = 0.2  # an overlap
OUTVOTED = 4  # frames in a row on which all the others agree, before a tracker is moved to them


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

    def check(self, frame: np.ndarray, result: Result) -> Steps[Result]:
        results = [result]
        for loop in self.loops[1:]:
            results.append((yield from loop.advance(frame)))
        objections = [other for other in results[1:] if not _agree(result, other)]
        alternatives = (
            *result.alternatives,
            *(other.box for other in objections if not other.lost),
        )
        doubtful = not result.lost and (result.doubtful or bool(objections))
        return replace(result, doubtful=doubtful, alternatives=alternatives)


def _agree(first: Result, second: Result) -> bool:
    return not (first.lost or second.lost) and bool(overlap(first.box, second.box) > AGREEMENT)
