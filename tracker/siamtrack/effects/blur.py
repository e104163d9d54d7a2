"""Blurring that fails safe: where a target's place is unknown, the whole frame is hidden."""

from collections.abc import Iterable

import cv2
import numpy as np

from siamtrack.effects.base import Renderer, pixels_under
from siamtrack.formats.rows import Clip, Row, Trajectory
from siamtrack.geometry import Box
from siamtrack.tracking.result import Result

BLUR_CELLS = 5  # across a region: too few to recognise a face or read a plate
WHOLE_FRAME_CELLS = 12
PADDING = 0.35  # of the box's size, on each side; twice this where the score is unsure
LEAST_PADDING = 8  # pixels
NEIGHBOURS = 2  # a region also covers where the target is this many frames before and after


class Blur(Renderer):
    """Hidden targets are blurred too."""

    def __init__(self, clip: Clip, crop: tuple[int, int] | None = None) -> None:
        super().__init__(clip)
        self._unknown = np.any([track.unknown for track in clip.tracks], 0)
        largest = max(float(np.nanmax(track.boxes[:, 2:])) for track in clip.tracks)
        self._whole_cell = max(max(clip.size) / WHOLE_FRAME_CELLS, largest / BLUR_CELLS)

    def draw(self, image: np.ndarray, row: Row) -> np.ndarray:
        frame = row.index
        if frame >= len(self._unknown) or self._unknown[frame]:
            return _without_detail(image, self._whole_cell)
        regions = [
            self.region(track, frame, row.results.get(subject))
            for subject, track in zip(self.clip.subjects, self.clip.tracks, strict=True)
            if not np.isnan(track.boxes[frame, 0])  # known, yet with no box: marked absent
        ]
        return blur_regions(image, regions)

    def region(self, track: Trajectory, frame: int, result: Result | None) -> Box | np.ndarray:
        return padded_box(track, frame)


def padded_box(track: Trajectory, frame: int) -> Box:
    size = track.boxes[frame, 2:]
    near = track.boxes[max(frame - NEIGHBOURS, 0) : frame + NEIGHBOURS + 1]
    # A thin box errs as far sideways as a square one, so its short side gets more padding.
    padding = np.maximum(size, np.sqrt(size.prod())) * PADDING * (1 if track.sure[frame] else 2)
    padding = np.maximum(padding, LEAST_PADDING)
    low = np.nanmin(near[:, :2], 0) - padding
    high = np.nanmax(near[:, :2] + near[:, 2:], 0) + padding
    return Box.between(*low.tolist(), *high.tolist())


def blur_regions(image: np.ndarray, regions: Iterable[Box | np.ndarray]) -> np.ndarray:
    """A copy with what lies in these boxes or frame-sized masks hidden."""
    result = image.copy()
    for region in regions:
        box = region if isinstance(region, Box) else Box.of_mask(region)
        if box is not None and (part := result[window := pixels_under(box, image)]).size:
            hidden = _without_detail(part, max(box.w, box.h) / BLUR_CELLS)
            where = True if isinstance(region, Box) else region[window][..., None]
            np.copyto(part, hidden, where=where)
    return result


def _without_detail(image: np.ndarray, cell: float) -> np.ndarray:
    """Averaging over cells discards the detail, where a plain blur would only weaken it."""
    height, width = image.shape[:2]
    cells = (max(int(width / max(cell, 4)), 1), max(int(height / max(cell, 4)), 1))
    coarse = cv2.GaussianBlur(cv2.resize(image, cells, interpolation=cv2.INTER_AREA), (3, 3), 0)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
