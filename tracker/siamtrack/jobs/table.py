"""A table of jobs, one a row."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

from siamtrack.errors import InputError, SiamtrackError
from siamtrack.formats.boxes import BOX_ALIASES, BOX_COLUMNS, names_file, start_of
from siamtrack.formats.exports import FORMATS, STANDARD_OUTPUT, choose_format
from siamtrack.formats.moments import parse_moment_cell
from siamtrack.formats.table import Record, read_table
from siamtrack.jobs.spec import Job, choose_outputs
from siamtrack.media.sources import is_live
from siamtrack.settings import Settings

_OPTIONS = ("mask", "like", "end", "both_ways", "smooth", "fps", "head", "update", "redetect")
COLUMNS = ("input", "video", "out", "format", "effect", *BOX_COLUMNS, *_OPTIONS)
ALIASES = {
    **BOX_ALIASES,
    **dict.fromkeys(("file", "filename", "path", "source"), "input"),
    **{"output": "out", "start": "frame", "start_frame": "frame", "end_frame": "end"},
    "bothways": "both_ways",
}
_YES, _NO = ("yes", "y", "true", "1", "x", "on"), ("no", "n", "false", "0", "off")
MOST_JOBS = 100_000


@dataclass(frozen=True)
class Entry:
    """A row: its job, or what is wrong with it."""

    where: str
    job: Job | None
    fault: str | None = None


def read_jobs(
    path: Path, results: Path, settings: Settings, head: str | None = None
) -> list[Entry]:
    """Paths are relative to the file. A row that names no output writes into `results`."""
    records = read_table(path, COLUMNS, ("input", "video"), ALIASES)
    if records is None:
        raise InputError(
            f"{path} needs a header row that names its columns, such as: input,box,out"
        )
    if not 0 < len(records) <= MOST_JOBS:
        raise InputError(f"{path} holds {len(records)} jobs: a batch takes from 1 to {MOST_JOBS:,}")
    reader = _Reader(path.absolute().parent, results.absolute(), settings, head)
    # With no `input` column, `video` can only mean the input.
    column = "input" if any("input" in record.cells for record in records) else "video"
    entries = []
    for record in records:
        try:
            entries.append(Entry(record.where, reader.job(record, column)))
        except SiamtrackError as error:
            entries.append(Entry(record.where, None, str(error)))
    return entries


class _Reader:
    def __init__(self, folder: Path, results: Path, settings: Settings, head: str | None) -> None:
        self._folder, self._results, self._settings, self._head = folder, results, settings, head
        self._stems: Counter[str] = Counter()

    def job(self, record: Record, input_column: str) -> Job:
        cells = dict(record.cells)
        source = self._path(cells.pop(input_column, None))
        if source is None:
            raise InputError("the row names no input")
        stem = self._unused(source.stem)  # first, so that mending a row renames no other's output
        if record.fault:
            raise InputError(record.fault)
        if "://" in record.cells[input_column] or is_live(source):
            raise InputError("a batch takes files, not cameras or streams")
        words = {key: cells[key].lower() for key in ("head", "update", "redetect") if key in cells}
        out, video = self._path(cells.get("out")), self._path(cells.get("video"))
        if "effect" in cells and not video:
            video = self._results / f"{stem}.mp4"
        if not out and ("format" in cells or not video):
            name = choose_format(Path("any.csv"), cells.get("format"))
            out = self._results / f"{stem}{FORMATS[name].suffix or '-' + name}"
        if cells.get("out") == str(STANDARD_OUTPUT):
            raise InputError("a batch cannot write to standard output")
        outputs, project_out = choose_outputs(
            [out] if out else [], cells.get("format"), video, cells.get("effect")
        )
        in_file = names_file(cells.get("box", ""), self._folder)
        typed = not in_file and cells.keys() & {"box", "x", "y", "w", "h"}
        return Job(
            str(source),
            starts=[start_of(record)] if typed else [],
            box_files=list(filter(None, [self._path(cells["box"])] if in_file else [])),
            mask=self._path(cells.get("mask")),
            like=self._path(cells.get("like")),
            names=[cells["name"]] if "name" in cells else [],
            labels=[cells["label"]] if "label" in cells else [],
            frame=parse_moment_cell(cells["frame"]) if "frame" in cells else None,
            end=parse_moment_cell(cells["end"]) if "end" in cells else None,
            both_ways=_flag(cells.get("both_ways", "no")),
            outputs=outputs,
            project_out=project_out,
            smooth=record.number("smooth") if "smooth" in cells else 0,
            settings=replace(
                self._settings, redetect=words.get("redetect", self._settings.redetect)
            ),
            head=words.get("head", self._head),
            update=words.get("update"),
            fps=record.number("fps") if "fps" in cells else None,
        )

    def _path(self, text: str | None) -> Path | None:
        if text is None:
            return None
        # The table may come from another system, with its own slashes and its own form of accents.
        local = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111 (never raises)
        spellings = (text, local, normalize("NFC", local), normalize("NFD", local))
        paths = (self._folder / spelling for spelling in spellings)
        return next(filter(os.path.lexists, paths), self._folder / local)

    def _unused(self, stem: str) -> str:
        chosen = stem
        while self._stems[chosen.casefold()]:
            self._stems[stem.casefold()] += 1
            chosen = f"{stem}-{self._stems[stem.casefold()]}"
        self._stems[chosen.casefold()] = 1
        return chosen


def _flag(text: str) -> bool:
    if text.lower() not in _YES + _NO:
        raise InputError(f"both_ways must be yes or no, not {text!r}")
    return text.lower() in _YES
