"""Blurring that fails safe: it hides every place where a target might be."""

from collections.abc import Sequence

import numpy as np

from siamtrack.effects.base import Renderer
from siamtrack.effects.hiding import CELLS, Region, blur_regions
from siamtrack.effects.style import PLAIN, Style
from siamtrack.formats.rows import Row, Trajectory
from siamtrack.geometry import Box
from siamtrack.tracking.result import Result

WHOLE_FRAME_CELLS = 12
NEARLY_WHOLE = 0.9  # of the frame; a reach that covers more takes it all
PADDING = 0.35  # of the box's size, on each side; twice this under doubt
LEAST_PADDING = 8  # pixels
NEIGHBOURS = 2  # a region also covers where the target is this many frames before and after


class Cover:
    """What to hide on each frame."""

    def __init__(self, tracks: Sequence[Trajectory], size: tuple[int, int]) -> None:
        self.tracks, self.size = tracks, size
        self.whole = np.any([takes_whole(track.reach, size) for track in tracks], 0)
        reaching = np.any([~np.isnan(track.reach[:, 0]) for track in tracks], 0)
        self.widened = reaching & ~self.whole
        largest = max(float(np.nanmax(track.boxes[:, 2:])) for track in tracks)
        padded_side = largest + 2 * max(2 * PADDING * largest, LEAST_PADDING)
        self._coarsest = max(max(size) / WHOLE_FRAME_CELLS, padded_side / CELLS)

    def draw(
        self, image: np.ndarray, frame: int, results: Sequence[Result | None], style: Style = PLAIN
    ) -> np.ndarray:
        """`results` has one for each track."""
        regions: list[Region] = []
        if frame >= len(self.whole) or self.whole[frame]:
            regions.append(Box(0, 0, *self.size))
        else:
            for track, result in zip(self.tracks, results, strict=True):
                if not np.isnan(track.boxes[frame, 0]):
                    regions.append(self.region(track, frame, result))
                if not np.isnan(track.reach[frame, 0]):
                    others = result.alternatives if result else ()
                    regions += [padded(np.array([box]), box[2:], 2 * PADDING) for box in others]
                    regions.append(Box.between(*track.reach[frame].tolist()).clipped(*self.size))
        return blur_regions(image, regions, style, self._coarsest)

    def region(self, track: Trajectory, frame: int, result: Result | None) -> Region:
        near = track.boxes[max(frame - NEIGHBOURS, 0) : frame + NEIGHBOURS + 1]
        return padded(near, track.boxes[frame, 2:], PADDING * (1 if track.sure[frame] else 2))


class Blur(Renderer):
    """Hidden targets are blurred too."""

    cover_type = Cover

    def prepare(self) -> None:
        self.cover = self.cover_type(self.clip.tracks, self.clip.size)

    def draw(self, image: np.ndarray, row: Row) -> np.ndarray:
        results = [row.results.get(subject) for subject in self.clip.subjects]
        return self.cover.draw(image, row.index, results, self.options.style)


def frame_share(reach: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """How much of the frame each row of corners covers; 0 for a row of NaN."""
    sides = reach[:, 2:].clip(0, size) - reach[:, :2].clip(0, size)
    return np.nan_to_num(sides.prod(1) / np.prod(size))


def takes_whole(reach: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return frame_share(reach, size) > NEARLY_WHOLE


def padded(boxes: np.ndarray, size: Sequence[float] | np.ndarray, share: float) -> Box:
    """Around all these boxes, with room for error in a target of this size."""
    # A thin box errs as far sideways as a square one, so its short side gets more padding.
    padding = np.maximum(np.maximum(size, np.sqrt(np.prod(size))) * share, LEAST_PADDING)
    low = np.nanmin(boxes[:, :2], 0) - padding
    high = np.nanmax(boxes[:, :2] + boxes[:, 2:], 0) + padding
    return Box.between(*low.tolist(), *high.tolist())
