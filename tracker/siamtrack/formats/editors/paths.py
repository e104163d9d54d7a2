"""What the exports for editors share: each target's boxes, by time."""

from array import array
from typing import TextIO

import numpy as np

from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.per_target import PerTargetWriter
from siamtrack.formats.rows import Clip, Row, Subject, safe_name


class Paths:
    def __init__(self, clip: Clip) -> None:
        self._clip = clip
        self._rows = {subject: array("d") for subject in clip.subjects}

    def add(self, row: Row) -> None:
        for subject, result, _ in row.visible(self._clip):
            self._rows[subject].extend((row.index, row.time, *result.box))

    def rows(self, subject: Subject, stop: int) -> np.ndarray:
        """The frame, its time and the box, for each frame before `stop` that shows the target."""
        rows = np.array(self._rows[subject]).reshape(-1, 6)
        return rows[rows[:, 0] < stop]

    def keyframes(self, subject: Subject, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """Frames and boxes on an editor's timeline, which has a constant rate.

        They start on frame 0, because editors put the first keyframe at the playhead.
        """
        rows = self.rows(subject, stop)
        frames, firsts = np.unique(np.rint(rows[:, 1] * self._clip.source.fps), return_index=True)
        if len(frames) and frames[0] > 0:
            frames, firsts = np.append(0, frames), np.append(0, firsts)
        return frames.astype(int), rows[firsts, 2:]

    def notes(self) -> list[str]:
        unseen = [subject.name for subject, rows in self._rows.items() if not rows]
        return [f"no exported frame shows {', '.join(unseen)}"] if unseen else []


class KeyframesWriter(PerTargetWriter):
    """Text to paste into an editor."""

    def __init__(self, place: ExportFolder | TextIO, clip: Clip) -> None:
        super().__init__(place, clip)
        self.paths = Paths(clip)

    def write(self, row: Row) -> None:
        self.paths.add(row)

    def name_of(self, subject: Subject) -> str:
        return f"{subject.id}-{safe_name(subject.name)}.txt"

    def notes(self) -> list[str]:
        return self.paths.notes()
