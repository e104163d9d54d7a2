"""One-shot localisation: where in this picture is the object of that example?"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from siamtrack.crops import EXEMPLAR, TARGET, Window
from siamtrack.geometry import Box, checked_box
from siamtrack.heads.base import Exemplar, Peak, Response
from siamtrack.heads.siamfc import SiamFC
from siamtrack.runtime.base import Steps
from siamtrack.runtime.loading import runtime_for
from siamtrack.settings import Settings
from siamtrack.tracking.frames import as_bgr
from siamtrack.tracking.result import HeatMap
from siamtrack.tracking.scanning import DETECTOR, refine, same_place, tiles

SCALE_STEP = 1.35  # the ratio of neighbouring sizes
TILE = 512  # crop pixels
MOST_PIXELS = 24e6  # of crops at one scale; smaller targets than this allows are not looked for
PROPOSALS = 24  # peaks that are refined, at the least
LEAST_SCORE = 0.6  # a score
SURROUNDINGS_BLUR = 33, 33  # crop pixels
HEAT_SIDE = 320  # pixels along the heat map's longer side


@dataclass(frozen=True, slots=True)
class Match:
    box: Box
    score: float


@dataclass(frozen=True, slots=True)
class Found:
    matches: list[Match]  # best first; empty if nothing is like the example
    heat_map: HeatMap


class OneScale(SiamFC):
    scales = (1.0,)


PROPOSER = OneScale()


class Finder:
    def __init__(
        self,
        example: np.ndarray,
        box: Iterable[float] | None = None,
        settings: Settings = Settings(),  # noqa: B008 (frozen)
    ) -> None:
        """`box` marks the object in the example picture; by default it is all of it."""
        example = as_bgr(example)
        height, width = example.shape[:2]
        self._box = checked_box((0, 0, width, height) if box is None else box, width, height)
        self._runtime = runtime_for(settings)
        exemplar = _with_surroundings(example, self._box)
        (self._kernels,) = self._runtime.finish([PROPOSER.embed(exemplar)])
        (self._memory,) = self._runtime.finish([DETECTOR.embed(exemplar)])

    def search(self, frame: np.ndarray, most: int = 5) -> Found:
        frame = as_bgr(frame)
        height, width = frame.shape[:2]
        responses = self._runtime.finish(
            [
                PROPOSER.search(self._kernels, frame, window, box)
                for box in self.sizes(width, height)
                for window in tiles(width, height, box, TILE)
            ]
        )
        proposals = _distinct(peak for response in responses for peak in response.peaks)
        refined = [self._refine(frame, peak) for peak in proposals[: max(PROPOSALS, 2 * most)]]
        peaks = _distinct(peak for peak in self._runtime.finish(refined) if peak)
        matches = [Match(peak.box, peak.score) for peak in peaks if peak.score >= LEAST_SCORE]
        return Found(matches[:most], _heat_map(responses, width, height))

    def sizes(self, width: int, height: int) -> Iterator[Box]:
        """From half the example's size, or 32 px if that is less, up to the whole picture."""
        _, _, w, h = self._box
        side = (w * h) ** 0.5
        least = max(min(side / 2, 32), 8, TARGET * (width * height / MOST_PIXELS) ** 0.5)
        scale = SCALE_STEP ** np.ceil(np.log(least / side) / np.log(SCALE_STEP))
        while True:
            yield Box(0, 0, float(w * scale), float(h * scale))
            scale *= SCALE_STEP
            if w * scale > 1.2 * width or h * scale > 1.2 * height:
                return

    def _refine(self, frame: np.ndarray, proposal: Peak) -> Steps[Peak | None]:
        peak = yield from refine(self._memory, frame, proposal)
        return peak and peak._replace(score=(peak.score * proposal.score) ** 0.5)


def _with_surroundings(example: np.ndarray, box: Box) -> Exemplar:
    """Runs the picture's edges outward. Plain padding would make a tight cut-out a rectangle."""
    exemplar = Exemplar.cut(example, box)
    edges = Window.on(box).corners_of(Box(0, 0, example.shape[1], example.shape[0]))[0]
    left, top, right, bottom = np.add(edges, (1, 1, -1, -1)).round().clip(0, EXEMPLAR).astype(int)
    if (known := exemplar.pixels[0, top:bottom, left:right].copy()).size:
        margins = top, EXEMPLAR - bottom, left, EXEMPLAR - right
        extended = cv2.copyMakeBorder(known, *margins, cv2.BORDER_REPLICATE)
        exemplar.pixels[0] = cv2.blur(extended, SURROUNDINGS_BLUR)
        exemplar.pixels[0, top:bottom, left:right] = known
    return exemplar


def _distinct(peaks: Iterable[Peak], most: int = 200) -> list[Peak]:
    kept: list[Peak] = []
    for peak in sorted(peaks, reverse=True):
        if len(kept) < most and not any(same_place(peak, better) for better in kept):
            kept.append(peak)
    return kept


def _heat_map(responses: Iterable[Response], width: int, height: int) -> HeatMap:
    """The best score at each place, over all scales."""
    zoom = HEAT_SIDE / max(width, height)
    heat = np.zeros((max(1, round(height * zoom)), max(1, round(width * zoom))), np.float32)
    for part in map(HeatMap.of, responses):
        scale = zoom * part.region.w / part.scores.shape[1]
        x, y = (zoom * corner + scale / 2 - 0.5 for corner in part.region[:2])
        # Dilating first keeps a sharp peak from falling between the heat map's pixels.
        scores = cv2.dilate(part.scores, np.ones((1 + 2 * int(0.5 / scale),) * 2, np.uint8))
        placed = cv2.warpAffine(scores, np.array(((scale, 0, x), (0, scale, y))), heat.shape[::-1])
        np.maximum(heat, placed, out=heat)
    return HeatMap(heat, Box(0, 0, width, height))
