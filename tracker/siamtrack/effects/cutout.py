"""The targets alone: with alpha, or on a green screen, which any editor can key."""

import cv2
import numpy as np

from siamtrack.effects.base import Renderer, pixels_under
from siamtrack.effects.matting import matte
from siamtrack.formats.rows import ABSENT, Row
from siamtrack.geometry import Box

GREEN = (0, 255, 0)
LEAST_MASK_SHARE = 0.1  # of the box, for the mask's own box; a smaller mask has missed the target
GRABCUT_SIDE = 96  # pixels
GRABCUT_ROOM = 1.5  # times the box's size, to show what the background is like


class Cutout(Renderer):
    """A green screen has hard edges, since green that is mixed into a pixel cannot be keyed out."""

    def prepare(self) -> None:
        self._lost: list[int] = []
        self._masked = set(self.options.masked)  # and those that have had a mask

    def draw(self, image: np.ndarray, row: Row) -> np.ndarray:
        if self.options.alpha:
            drawn = np.zeros((*image.shape[:2], 4), np.uint8)
        else:
            drawn = np.empty_like(image)
            cv2.rectangle(drawn, (0, 0), image.shape[1::-1], GREEN, cv2.FILLED)
        for subject, result, box in row.visible(self.clip):
            if (mask := result.mask) is not None:
                self._masked.add(subject.id)
            if mask is None or not _spans(mask, box):
                mask = np.zeros(image.shape[:2], bool)
                mask[pixels_under(box, image)] = True
                if subject.id in self._masked and _spans(found := _grab_cut(image, mask, box), box):
                    mask = found
            if self.options.alpha:
                window, layer = matte(image, mask)
                _add(drawn[window], layer)
            else:
                cv2.copyTo(image, mask.view(np.uint8), drawn)
        if any(result.lost and result is not ABSENT for result in row.results.values()):
            self._lost.append(row.index)
        return drawn

    def notes(self) -> list[str]:
        if not self._lost:
            return []
        return [
            f"a lost target is left out of {len(self._lost)} frame(s), from frame {self._lost[0]}: "
            "if it is in view there, give it a box"
        ]


def _add(under: np.ndarray, layer: np.ndarray) -> None:
    """Alphas are summed, so that no seam shows between two targets that touch."""
    old, new = cv2.extractChannel(under, 3), cv2.extractChannel(layer, 3)
    cv2.copyTo(layer, ((new > old) | (old == 0)).view(np.uint8), under)
    under[..., 3] = cv2.add(old, new)


def _grab_cut(image: np.ndarray, mask: np.ndarray, box: Box) -> np.ndarray:
    """The part of the box, which `mask` fills, whose colours are unlike those around it."""
    window = pixels_under(Box.around(*box.centre, *np.multiply(box[2:], GRABCUT_ROOM)), image)
    size = np.array(mask[window].shape[::-1])
    small = np.maximum(size * min(GRABCUT_SIDE / size.max(), 1), 1).astype(int).tolist()
    labels = cv2.resize(mask[window].view(np.uint8), small) * np.uint8(cv2.GC_PR_FGD)
    if not labels.any() or labels.all():
        return mask
    part = cv2.resize(image[window], small, interpolation=cv2.INTER_AREA)
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(part, labels, (0, 0, 0, 0), *models, 2, cv2.GC_INIT_WITH_MASK)
    found = np.zeros_like(mask)
    found[window] = cv2.resize((labels == cv2.GC_PR_FGD).astype(np.float32), size.tolist()) > 0.5
    return found


def _spans(mask: np.ndarray, box: Box) -> bool:
    bounds = Box.of_mask(mask)
    return bounds is not None and bounds.w * bounds.h >= LEAST_MASK_SHARE * box.w * box.h
