"""The best matches of one example over many frames."""

from typing import NamedTuple

import numpy as np

from siamtrack import Finder
from siamtrack.geometry import Box
from siamtrack.media.drawing import Annotator, draw_heat_map
from siamtrack.media.image_folder import ImageFolder
from siamtrack.media.sources import Frame, Source
from siamtrack.tracking.result import HeatMap, Result

SEARCHES_A_SECOND = 2


class Hit(NamedTuple):
    frame: int
    time: float
    box: Box
    score: float


class Search:
    def __init__(self, finder: Finder, most: int) -> None:
        self.hits: list[Hit] = []  # best first
        self._finder, self._most = finder, most
        self._best: tuple[Frame, HeatMap] | None = None

    def add(self, frame: Frame) -> None:
        found = self._finder.search(frame.image, self._most)
        new = [Hit(frame.index, frame.time, match.box, match.score) for match in found.matches]
        self.hits = sorted(self.hits + new, key=lambda hit: -hit.score)[: self._most]
        if self.hits:
            better = self.hits[0].frame == frame.index
        else:  # with no match, the picture shows what came nearest
            better = not self._best or found.heat_map.scores.max() > self._best[1].scores.max()
        if better:
            self._best = frame, found.heat_map

    def as_csv(self) -> str:
        lines = ["rank,frame,time,x,y,w,h,score"]
        for rank, hit in enumerate(self.hits, 1):
            box = ",".join(f"{value:z.1f}" for value in hit.box)
            lines.append(f"{rank},{hit.frame},{hit.time:.3f},{box},{hit.score:.3f}")
        return "\n".join(lines) + "\n"

    def picture(self) -> np.ndarray | None:
        """The best frame, under its heat map and with its matches."""
        if self._best is None:
            return None
        frame, heat_map = self._best
        shown = {
            f"{rank}: {hit.score:.2f}": Result(hit.box, hit.score, lost=False)
            for rank, hit in enumerate(self.hits, 1)
            if hit.frame == frame.index
        }
        return Annotator().draw(draw_heat_map(frame.image, heat_map), shown)


def usual_step(source: Source) -> int:
    """A video's neighbouring frames are much alike; a folder's images need not be."""
    return 1 if isinstance(source, ImageFolder) else max(round(source.fps / SEARCHES_A_SECOND), 1)
