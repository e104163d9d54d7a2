"""A blur in the shape of each target's mask, or of its box where the mask is doubtful."""

import cv2
import numpy as np

from siamtrack.effects.base import pixels_under
from siamtrack.effects.blur import LEAST_PADDING, Blur, Cover
from siamtrack.effects.hiding import Region
from siamtrack.formats.rows import Trajectory
from siamtrack.geometry import Box
from siamtrack.tracking.result import Result

PADDING = 0.2  # of the box's longer side
LEAST_MASK_SHARE = 0.25  # of its box; a smaller mask may have missed part of the target


class MaskCover(Cover):
    def region(self, track: Trajectory, frame: int, result: Result | None) -> Region:
        size = track.boxes[frame, 2:]
        mask = result.mask if result is not None and track.sure[frame] else None
        if mask is not None and np.count_nonzero(mask) >= LEAST_MASK_SHARE * size.prod():
            return _grown(mask, max(PADDING * size.max(), LEAST_PADDING))
        return super().region(track, frame, result)


class MaskBlur(Blur):
    cover_type = MaskCover


def _grown(mask: np.ndarray, margin: float) -> np.ndarray:
    """The mask with `margin` more pixels all round."""
    result = np.zeros_like(mask)
    if (box := Box.of_mask(mask)) is not None:
        window = pixels_under(Box.around(*box.centre, box.w + 2 * margin, box.h + 2 * margin), mask)
        distance = cv2.distanceTransform((~mask[window]).view(np.uint8), cv2.DIST_L2, 3)
        result[window] = distance <= margin
    return result
