"""VOT annotations: for each target, a file with one region for each frame of the video."""

import re
from pathlib import Path, PurePosixPath
from typing import TextIO

import numpy as np

from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.label_files import label_files, this_videos
from siamtrack.formats.labels import Labels, LabelsError, read_labels_text
from siamtrack.formats.per_target import PerTargetWriter
from siamtrack.formats.rows import Clip, Row, Subject
from siamtrack.formats.vot import UNKNOWN, Mask, format_region, parse_region, region_lines
from siamtrack.geometry import Box
from siamtrack.media.images import natural_key
from siamtrack.stretches import runs_of

_NOTHING = format_region(UNKNOWN)
_PLAIN_BOX = re.compile(r"(-?\d+(\.\d+)?,){3}\d+(\.\d+)?", re.ASCII)


class VotWriter(PerTargetWriter):
    def __init__(self, place: ExportFolder | TextIO, clip: Clip) -> None:
        super().__init__(place, clip)
        self._lines: dict[Subject, dict[int, str]] = {subject: {} for subject in clip.subjects}

    def write(self, row: Row) -> None:
        for subject, result, _ in row.visible(self.clip):
            mask = None if result.mask is None else Mask.of(result.mask)
            self._lines[subject][row.index] = format_region(mask if mask and mask.w else result.box)

    def name_of(self, subject: Subject) -> str:
        return f"groundtruth_{subject.id}.txt" if self.clip.subjects[1:] else "groundtruth.txt"

    def text_of(self, subject: Subject, stop: int) -> str:
        lines = (self._lines[subject].get(frame, _NOTHING) + "\n" for frame in range(stop))
        return "".join(lines) + f"{_NOTHING}\n" * (self.clip.length(stop) - stop)


def read_vot(path: Path, clip: Clip) -> Labels:
    """A code says nothing of its frame. A region with no area says that the target is absent."""
    folder, names = label_files(path, "vot")
    notes: list[str] = []
    chosen = this_videos((name.rpartition("/")[0] for name in names), clip, notes)
    names = sorted((name for name in names if name.rpartition("/")[0] in chosen), key=natural_key)
    frames, boxes, absent, titles = [], [], {}, {}
    masks, start = dict[int, Mask](), 0
    for number, name in enumerate(names):
        own, shapes = _read_file(folder / name[1:], clip)
        seen = np.flatnonzero((own[:, 2:] > 0).all(1))
        masks |= {start + row: shapes[n] for row, n in enumerate(seen.tolist()) if n in shapes}
        absent[number] = runs_of(np.flatnonzero((own[:, 2:] <= 0).any(1)))
        start += len(seen)
        frames.append(seen)
        boxes.append(own[seen])
        if title := re.fullmatch(r"groundtruth_(?!rect)(.+)", PurePosixPath(name).stem):
            titles[number] = f"target {title[1]}" if title[1].isdigit() else title[1]
    ids = np.repeat(np.arange(len(names)), list(map(len, frames)))
    columns = np.concatenate(frames), np.concatenate(boxes), ids
    return Labels(*columns, masks=masks, names=titles, absent=absent, notes=notes)


def _read_file(path: Path, clip: Clip) -> tuple[np.ndarray, dict[int, Mask]]:
    """A box for each line, NaN for a code; and the masks."""
    lines = list(region_lines(read_labels_text(path)))
    if len(lines) > clip.frames.stop:
        raise LabelsError(
            f"is for a longer video: {path.name} has {len(lines):,} regions, "
            f"but {clip.source.name} has {clip.frames.stop:,} frames"
        )
    boxes, masks, plain = np.full((len(lines), 4), np.nan), {}, []
    for frame, (number, line) in enumerate(lines):
        if _PLAIN_BOX.fullmatch(line):
            plain.append(frame)
        elif line != _NOTHING:
            region = parse_region(line, f"{path}, line {number}")
            if not isinstance(region, int):
                boxes[frame] = region if isinstance(region, Box) else region.box
            if isinstance(region, Mask):
                masks[frame] = region.clipped(clip.size)
    if plain:
        boxes[plain] = np.loadtxt([lines[frame][1] for frame in plain], delimiter=",")
    return boxes, masks
