"""MOTChallenge. It counts frames, ids and pixels from 1, and lets boxes overhang the frame."""

import io
from typing import TextIO

from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.rows import Clip, Row, Writer
from siamtrack.tracking.result import Result

TRUTH, LABELS, INFO = "gt/gt.txt", "gt/labels.txt", "seqinfo.ini"


class ResultsWriter(Writer):
    def __init__(self, file: TextIO, clip: Clip) -> None:
        self._file, self._clip = file, clip

    def write(self, row: Row) -> None:
        for subject, result, _ in row.visible(self._clip):
            x, y, w, h = result.box
            box = ",".join(f"{value:z.3f}" for value in (x + 1, y + 1, w, h))
            self._file.write(f"{row.index + 1},{subject.id},{box},{self._ending(result)}\n")

    def _ending(self, result: Result) -> str:
        return f"{result.score:z.3f},-1,-1,-1"


class TruthWriter(ResultsWriter):
    def _ending(self, result: Result) -> str:
        return "1,1,1"  # to be considered; class 1, the only one that TrackEval scores; all visible


class SequenceWriter(Writer):
    def __init__(self, folder: ExportFolder, clip: Clip) -> None:
        folder.reserve([TRUTH, LABELS, INFO])
        self._folder, self._clip, self._text = folder, clip, io.StringIO()
        self._truth = TruthWriter(self._text, clip)

    def write(self, row: Row) -> None:
        self._truth.write(row)

    def finish(self, stop: int) -> None:
        clip, lines = self._clip, self._text.getvalue().splitlines(keepends=True)
        kept = (line for line in lines if int(line.partition(",")[0]) <= stop)
        self._folder.new(TRUTH).write_text("".join(kept))
        label = "object" if clip.labels[1:] else clip.labels[0]
        self._folder.new(LABELS).write_text(f"{label}\n", "utf-8")
        facts = {
            "name": clip.name.encode("ascii", "replace").decode(),  # read in the system's encoding
            "imDir": "img1",
            "frameRate": round(clip.source.fps),
            "seqLength": clip.length(stop),
            "imWidth": clip.size[0],
            "imHeight": clip.size[1],
            "imExt": ".jpg",
        }
        self._folder.new(INFO).write_text(
            "[Sequence]\n" + "".join(f"{key}={value}\n" for key, value in facts.items())
        )

    def notes(self) -> list[str]:
        note = "every target has class 1, named `object`: MOTChallenge scores no other class"
        return [note] if self._clip.labels[1:] else []
