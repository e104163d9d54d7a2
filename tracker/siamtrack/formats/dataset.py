"""What the formats for training detectors share."""

import math
from collections.abc import Sequence
from itertools import count
from pathlib import PurePosixPath

from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.rows import Clip, Row, Writer
from siamtrack.media.images import write_image

MOST_STRETCHES = 5  # of one video, for validation
LEAST_SECONDS = 10  # of each, if there are several: frames at its ends are like training frames


class DatasetWriter(Writer):
    """Leaves out a frame on which any target is lost, doubtful or not tracked: with no box there,
    or a wrong one, it would teach a detector that the object is background.
    """

    def __init__(self, folder: ExportFolder, clip: Clip, images: str, *others: str) -> None:
        """`images` and the `others` are the subfolders that get a file for each frame."""
        self.folder, self.clip, self.images = folder, clip, images
        self._left_out = 0
        taken = {
            name.rpartition("_")[0].casefold()
            for subfolder in (images, *others)
            for name in folder.names_in(subfolder)
            if folder.owner_of(joined(subfolder, name)) != folder.owner
        }
        prefixes = (f"{clip.name}-{n}" if n > 1 else clip.name for n in count(1))
        self._prefix = next(prefix for prefix in prefixes if prefix.casefold() not in taken)

    def write(self, row: Row) -> None:
        if not row.complete(self.clip):
            self._left_out += 1
            return
        assert row.image is not None
        stem = f"{self._prefix}_{row.index:06d}"
        write_image(self.folder.new(joined(self.images, f"{stem}.jpg"), row.index), row.image)
        self.annotate(row, stem)

    def annotate(self, row: Row, stem: str) -> None:
        raise NotImplementedError

    def notes(self) -> list[str]:
        why = "a target is lost, doubtful or not tracked"
        note = f"left out the {self._left_out} frame(s) on which {why}"
        return [note] if self._left_out else []


def held_out(frames: Sequence[int], share: float, fps: float) -> set[int]:
    """This share of a video's frames, as the end of each of a few equal parts of it.

    Neighbouring frames are near copies, so a random choice would validate on the training set.
    """
    count = min(math.ceil(round(share * len(frames), 6)), len(frames) - 1)
    if count < 1:
        return set()
    seconds = share * (frames[-1] - frames[0] + 1) / fps
    parts = min(max(int(seconds / LEAST_SECONDS), 1), MOST_STRETCHES, count, len(frames) - count)
    chosen: set[int] = set()
    for part in range(1, parts + 1):
        trained = (len(frames) - count) * part // parts
        chosen.update(frames[trained + len(chosen) : trained + count * part // parts])
    return chosen


def joined(folder: str, name: str) -> str:
    return str(PurePosixPath(folder, name))
