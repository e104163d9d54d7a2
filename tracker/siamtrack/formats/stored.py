"""The picture as a video stores it, upright but neither stretched to square pixels nor cropped.

That is what tools which decode the video themselves show, such as CVAT.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from siamtrack.formats.labels import Labels
from siamtrack.formats.rows import Row
from siamtrack.formats.vot import Mask
from siamtrack.geometry import Box
from siamtrack.media.sources import Source
from siamtrack.media.video.file import VideoFile
from siamtrack.tracking.result import Result


class StoredPicture(NamedTuple):
    size: tuple[int, int]
    scale: np.ndarray  # x and y: a point of ours is at point * scale + offset
    offset: np.ndarray

    @classmethod
    def of(cls, source: Source) -> StoredPicture | None:
        """None where it is the picture that we show."""
        if not isinstance(source, VideoFile):
            return None
        converter = source.converter
        stretched = converter.for_another_thread().reformat(source.picture(0), "gray")
        sides = stretched.width, stretched.height
        if sides == converter.stored_size and sorted(sides) == sorted(source.size):
            return None
        # Placing each pixel's own coordinates shows the crop, and any turn or mirroring.
        planes = np.indices(sides[::-1], np.float32)[::-1]
        size, scale, offset = [0, 0], np.ones(2), np.zeros(2)
        for plane, side, stored in zip(planes, sides, converter.stored_size, strict=True):
            placed = converter.placed(plane)
            axis = int(placed[0, 0] == placed[0, -1])
            first, last = placed[0, 0], placed[-1, -1]
            size[axis], scale[axis] = stored, stored / side
            offset[axis] = (first if first <= last else side - 1 - first) * scale[axis]
        return cls((size[0], size[1]), scale, offset)

    def row(self, row: Row) -> Row:
        results = {s: r if r.lost else self._result(r) for s, r in row.results.items()}
        return replace(row, results=results)

    def shown(self, labels: Labels, size: tuple[int, int]) -> Labels:
        """The other way: on our picture, which has this size."""
        back = StoredPicture(size, 1 / self.scale, -self.offset / self.scale)
        masks = {row: Mask.of(back._mask(m.pixels(self.size))) for row, m in labels.masks.items()}
        return replace(labels, boxes=back._boxes(labels.boxes), masks=masks)

    def _boxes(self, boxes: ArrayLike) -> np.ndarray:
        return np.tile(self.scale, 2) * boxes + (*self.offset, 0, 0)

    def _mask(self, mask: np.ndarray) -> np.ndarray:
        # OpenCV places pixels by their centres.
        matrix = np.column_stack([np.diag(self.scale), self.offset + (self.scale - 1) / 2])
        return cv2.warpAffine(mask.view(np.uint8) * 255, matrix, self.size) > 127

    def _result(self, result: Result) -> Result:
        box, corners = self._boxes(result.box), result.rotated_box
        mask = None if result.mask is None else self._mask(result.mask)
        if corners is not None:
            corners = corners * self.scale + self.offset
        return replace(result, box=Box(*box.tolist()), mask=mask, rotated_box=corners)
