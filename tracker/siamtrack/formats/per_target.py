"""The formats that have a file for each target."""

from typing import TextIO

from siamtrack.errors import InputError
from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.rows import Clip, Subject, Writer


class PerTargetWriter(Writer):
    """Fills a folder or, with one target, a file."""

    def __init__(self, place: ExportFolder | TextIO, clip: Clip) -> None:
        self._place, self.clip = place, clip
        if isinstance(place, ExportFolder):
            place.reserve(map(self.name_of, clip.subjects))
        elif clip.subjects[1:]:
            raise InputError(
                "this format has a file for each target: name a folder, or choose one target"
            )

    def name_of(self, subject: Subject) -> str:
        raise NotImplementedError

    def text_of(self, subject: Subject, stop: int) -> str:
        raise NotImplementedError

    def finish(self, stop: int) -> None:
        for subject in self.clip.subjects:
            text = self.text_of(subject, stop)
            if isinstance(self._place, ExportFolder):
                self._place.new(self.name_of(subject)).write_text(text)
            else:
                self._place.write(text)
