"""VOT annotations: for each target, a file with one region for each frame of the video."""

from typing import TextIO

from siamtrack.errors import InputError
from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.rows import Clip, Row, Subject, Writer
from siamtrack.formats.vot import UNKNOWN, Mask, format_region

_NOTHING = format_region(UNKNOWN)


class _VotWriter(Writer):
    def __init__(self, clip: Clip) -> None:
        self._clip = clip
        self._lines: dict[Subject, dict[int, str]] = {subject: {} for subject in clip.subjects}

    def write(self, row: Row) -> None:
        for subject, result, _ in row.visible(self._clip):
            masked = result.mask is not None and result.mask.any()
            region = Mask.of(result.mask) if result.mask is not None and masked else result.box
            self._lines[subject][row.index] = format_region(region)

    def _text(self, subject: Subject, stop: int) -> str:
        lines = (self._lines[subject].get(frame, _NOTHING) + "\n" for frame in range(stop))
        return "".join(lines) + f"{_NOTHING}\n" * (self._clip.length(stop) - stop)


class VotFileWriter(_VotWriter):
    def __init__(self, file: TextIO, clip: Clip) -> None:
        if clip.subjects[1:]:
            raise InputError("VOT has a file for each target: name a folder with --out")
        super().__init__(clip)
        self._file = file

    def finish(self, stop: int) -> None:
        self._file.write(self._text(self._clip.subjects[0], stop))


class VotFolderWriter(_VotWriter):
    def __init__(self, folder: ExportFolder, clip: Clip) -> None:
        super().__init__(clip)
        endings = [f"_{subject.id}" for subject in clip.subjects] if clip.subjects[1:] else [""]
        self._folder, self._names = folder, [f"groundtruth{ending}.txt" for ending in endings]
        folder.reserve(self._names)

    def finish(self, stop: int) -> None:
        for name, subject in zip(self._names, self._clip.subjects, strict=True):
            self._folder.new(name).write_text(self._text(subject, stop))
