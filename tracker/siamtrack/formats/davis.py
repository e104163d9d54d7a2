"""DAVIS masks: a palette PNG for each frame, in which pixel value k is the k-th target."""

from pathlib import Path

import numpy as np
from PIL import Image

from siamtrack.formats.rows import Clip, Row, Writer

MOST_OBJECTS = 254  # 255 means "void"


def _colour(index: int) -> list[int]:
    """The usual palette deals an index's bits out to red, green and blue, from the top bit down."""
    return [sum((index >> 3 * k + c & 1) << 7 - k for k in range(3)) for c in range(3)]


def write_indices(path: Path, indices: np.ndarray) -> None:
    image = Image.fromarray(indices.astype(np.uint8, copy=False))
    image.putpalette(_PALETTE)
    image.save(path)


_PALETTE = bytes(channel for index in range(256) for channel in _colour(index))


class DavisWriter(Writer):
    def __init__(self, folder: Path, clip: Clip) -> None:
        self._folder, self._clip = folder, clip

    def write(self, row: Row) -> None:
        indices = np.zeros(self._clip.size[::-1], np.uint8)
        # Where masks overlap, the surer target is painted last.
        for subject, result, _ in sorted(row.visible(self._clip), key=lambda seen: seen[1].score):
            if result.mask is not None:
                indices[result.mask] = self._clip.subjects.index(subject) + 1
        write_indices(self._folder / f"{row.index:05d}.png", indices)
