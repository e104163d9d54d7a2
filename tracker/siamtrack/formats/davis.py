"""DAVIS masks: a palette PNG for each frame, in which pixel value k is the k-th target."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from siamtrack.errors import InputError
from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.rows import Clip, Row, Writer

MOST_OBJECTS = 254  # 255 means "void"


def _colour(index: int) -> list[int]:
    """The usual palette spreads an index's bits over red, green and blue, from the top bit down."""
    return [sum((index >> 3 * k + c & 1) << 7 - k for k in range(3)) for c in range(3)]


def write_indices(path: Path, indices: np.ndarray) -> None:
    image = Image.fromarray(indices.astype(np.uint8, copy=False))
    image.putpalette(_PALETTE)
    image.save(path)


_PALETTE = bytes(channel for index in range(256) for channel in _colour(index))


class DavisWriter(Writer):
    def __init__(self, folder: ExportFolder, clip: Clip) -> None:
        if len(clip.subjects) > MOST_OBJECTS:
            raise InputError(f"a DAVIS mask holds at most {MOST_OBJECTS} targets")
        self._folder, self._clip = folder, clip
        present = (re.fullmatch(r"(\d+)\.png", name, re.IGNORECASE) for name in folder.names_in())
        numbers = (int(match[1]) for match in present if match)
        length = clip.source.length  # None for a live source
        folder.reserve(_name(n) for n in numbers if n in clip.frames and n < (length or n + 1))

    def write(self, row: Row) -> None:
        indices = np.zeros(self._clip.size[::-1], np.uint8)
        # Where masks overlap, the surer target is painted last.
        for subject, result, _ in sorted(row.visible(self._clip), key=lambda seen: seen[1].score):
            if result.mask is not None:
                indices[result.mask] = self._clip.subjects.index(subject) + 1
        write_indices(self._folder.new(_name(row.index), row.index), indices)


def _name(frame: int) -> str:
    return f"{frame:05d}.png"
