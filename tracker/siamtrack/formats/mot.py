"""MOTChallenge. It counts frames, ids and pixels from 1, and lets boxes overhang the frame."""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import numpy as np

from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.label_files import only_file
from siamtrack.formats.labels import Labels, LabelsError, check_size, read_labels_text
from siamtrack.formats.rows import Clip, Row, Writer
from siamtrack.formats.text import rows_of
from siamtrack.tracking.result import Result

TRUTH, LABELS, INFO = "gt/gt.txt", "gt/labels.txt", "seqinfo.ini"
LEAST_COLUMNS = 6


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


def read_mot(path: Path, clip: Clip) -> Labels:
    """Rows of nine columns are ground truth, with a class. Others' seventh column is a score."""
    path = only_file(path, "mot", clip)
    rows = _rows(path, read_labels_text(path))
    if rows[:, 0].min() < 1:
        raise LabelsError(f"has a frame {rows[:, 0].min():g}, but MOTChallenge counts them from 1")
    folder = path.absolute().parent
    info, names = folder.parent / INFO, folder / Path(LABELS).name
    if folder.name in ("gt", "det"):
        _check_sequence(info, clip)
    # CVAT counts pixels from 0. Only it lists the classes without describing the sequence.
    first = 0 if rows.shape[1] == 9 and names.is_file() and not info.is_file() else 1
    labels = Labels(rows[:, 0] - 1, rows[:, 2:6] - (first, first, 0, 0), rows[:, 1])
    labels.names = {int(n): f"target {n:.0f}" for n in np.unique(labels.ids) if 0 <= n < np.inf}
    # Even ground truth leaves out a hidden object, so it has scores, like any file with misses.
    seventh = rows[:, 6] if rows.shape[1] > 6 else np.ones(len(rows))
    labels.scores = np.where(seventh == -1, 1, seventh)
    if rows.shape[1] == 9 and names.is_file():
        lines = read_labels_text(names).splitlines()
        labels.classes, labels.class_names = rows[:, 7], dict(enumerate(lines, 1))
    is_truth = rows.shape[1] == 9 or path.name.lower() == Path(TRUTH).name
    if is_truth and (ignored := int((seventh == 0).sum())):
        labels.notes.append(f"left out {ignored:,} box(es) that are flagged to be ignored")
        return labels.chosen(np.flatnonzero(seventh))
    return labels


def read_truth(path: Path, clip: Clip) -> Labels:
    return read_mot(only_file(path, "mot-gt", clip), clip)


def _rows(path: Path, text: str) -> np.ndarray:
    first = text[: text.find("\n")]
    if first.strip() and not re.search(r"[;\t]", first):
        with suppress(ValueError):  # ten times as fast, for a file with no quirks
            rows = np.loadtxt(
                text.splitlines(), delimiter="," if "," in first else None, ndmin=2, comments=None
            )
            if rows.shape[1] >= LEAST_COLUMNS:
                return rows
    if not (top := rows_of(path, text, most=1)):
        raise LabelsError("holds no box")
    return np.array(rows_of(path, text, max(len(top[0]), LEAST_COLUMNS)))


def _check_sequence(info: Path, clip: Clip) -> None:
    text = read_labels_text(info) if info.is_file() else ""
    sides = dict(re.findall(r"^im(width|height)\s*=\s*(\d{1,9})", text.lower(), re.MULTILINE))
    if len(sides) == 2:
        check_size((int(sides["width"]), int(sides["height"])), clip)
