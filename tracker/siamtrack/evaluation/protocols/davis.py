"""DAVIS's measures of masks, from a start on the first mask's box."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

import numpy as np

from siamtrack.evaluation.pixels import boundary_f, rasterise
from siamtrack.evaluation.protocols.base import Failure, Protocol, Scores, first_failure, mean
from siamtrack.evaluation.runs import MakeTracker, Run, as_mask, run_once
from siamtrack.evaluation.sequence import Sequence
from siamtrack.formats.vot import UNKNOWN


class Davis(Protocol[tuple[float, float]]):
    name, title = "davis", "DAVIS"
    explanation = (
        "J is the masks' overlap and F their outlines' agreement. "
        "A tracker without masks is scored by its filled box."
    )
    headings: ClassVar = {"davis_jf": "J&F", "davis_j": "J", "davis_f": "F"}

    def run(self, make_tracker: MakeTracker, sequence: Sequence) -> Iterator[Run]:
        yield run_once(make_tracker, sequence, lambda r: UNKNOWN if r.lost else as_mask(r))

    def measure(
        self, sequence: Sequence, runs: Iterable[Run]
    ) -> tuple[tuple[float, float], Failure | None]:
        [run] = runs
        j, f, picture = np.ones(len(sequence)), [], (0, 0, *sequence.footage.size)
        scored = range(sequence.first + 1, len(sequence) - 1)
        for frame in scored:
            found = rasterise(run.regions[frame], picture)
            truth = rasterise(sequence.region(frame), picture)
            if union := np.count_nonzero(found | truth):
                j[frame] = np.count_nonzero(found & truth) / union
            f.append(boundary_f(found, truth))
        return (mean(j[scored]), mean(f)), first_failure(sequence, run, j)

    def combine(self, tallies: list[tuple[float, float]]) -> Scores:
        j, f = np.mean(tallies, axis=0).tolist()
        return Scores({"davis_jf": (j + f) / 2, "davis_j": j, "davis_f": f})
