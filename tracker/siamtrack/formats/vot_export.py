"""VOT annotations: for each target, a file with one region for each frame of the video."""

from collections.abc import Sequence
from pathlib import Path

from siamtrack.formats.rows import Clip, Row, Writer
from siamtrack.formats.vot import UNKNOWN, Mask, format_region

_NOTHING = format_region(UNKNOWN)


class VotWriter(Writer):
    def __init__(self, files: Sequence[Path], clip: Clip) -> None:
        self._files, self._clip = files, clip
        self._lines: dict[int, dict[int, str]] = {subject.id: {} for subject in clip.subjects}
        self._length = clip.length or 0

    def write(self, row: Row) -> None:
        self._length = max(self._length, row.index + 1)
        for subject, result, _ in row.visible(self._clip):
            masked = result.mask is not None and result.mask.any()
            region = Mask.of(result.mask) if result.mask is not None and masked else result.box
            self._lines[subject.id][row.index] = format_region(region)

    def finish(self) -> None:
        for file, lines in zip(self._files, self._lines.values(), strict=True):
            file.write_text("".join(lines.get(n, _NOTHING) + "\n" for n in range(self._length)))
