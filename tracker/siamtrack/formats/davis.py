"""DAVIS masks: a palette PNG for each frame, in which pixel value k is the k-th target."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from siamtrack.errors import InputError
from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.label_files import ELSEWHERE, frames_of, is_export, label_files
from siamtrack.formats.labels import NO_ID, Labels, LabelsError
from siamtrack.formats.mask_image import VOID, masks_of, numbered_objects, read_labels
from siamtrack.formats.rows import Clip, Row, Writer
from siamtrack.formats.vot import Mask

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


def read_davis(path: Path, clip: Clip) -> Labels:
    """A palette's index or a grey value is an identity. Objects in colour get theirs by linking."""
    folder, names = label_files(path, "davis")
    names = [name for name in names if "/annotations/" in name.lower()] or names
    notes: list[str] = []
    ours = is_export(folder / names[0][1:])
    frames = frames_of(names, clip, notes, ours).tolist()
    rows, masks = [], list[Mask]()
    for name, frame in zip(names, frames, strict=True):
        if frame == ELSEWHERE:
            continue
        labels = read_labels(file := folder / name[1:], clip.size)
        with Image.open(file) as image:
            indexed, coloured = image.mode == "P", len(image.getbands()) > 1
        values = np.unique(labels[labels > 0]).tolist()
        if indexed:
            objects = masks_of(labels, [n for n in values if n != VOID or len(values) == 1])
        elif len(values) >= MOST_OBJECTS and np.mean(labels > 0) > 0.9:
            raise LabelsError(f"holds {name[1:]}, which looks like a photograph and not a mask")
        else:
            objects = numbered_objects(file, labels)
        rows += [(frame, NO_ID if coloured else n, *mask.box) for n, mask in objects.items()]
        masks += objects.values()
    table = np.reshape(rows, (-1, 6))
    scores = np.ones(len(table)) if ours else None  # ours lack a target where it was lost
    columns = table[:, 0], table[:, 2:], table[:, 1]
    return Labels(*columns, scores=scores, masks=dict(enumerate(masks)), notes=notes)
