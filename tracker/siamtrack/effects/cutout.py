"""The targets alone, on a green screen, which any editor can key."""

import cv2
import numpy as np

from siamtrack.effects.base import Renderer, pixels_under
from siamtrack.formats.rows import Row

BACKGROUND = (0, 255, 0)


class Cutout(Renderer):
    def draw(self, image: np.ndarray, row: Row) -> np.ndarray:
        drawn = np.empty_like(image)
        cv2.rectangle(drawn, (0, 0), image.shape[1::-1], BACKGROUND, cv2.FILLED)
        for _, result, box in row.visible(self.clip):
            if result.mask is None:
                window = pixels_under(box, image)
                drawn[window] = image[window]
            else:
                cv2.copyTo(image, result.mask.view(np.uint8), drawn)
        return drawn
