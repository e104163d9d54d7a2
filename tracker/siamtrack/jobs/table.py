"""A table of jobs, one a row. Its columns are the options of `siamtrack track`."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from siamtrack.effects.registry import DEFAULT_EFFECT, EFFECTS, SPELLINGS
from siamtrack.errors import InputError, SiamtrackError
from siamtrack.formats.box_columns import (
    BOX_COLUMNS,
    END_COLUMNS,
    FRAME_COLUMNS,
    SHAPE_COLUMNS,
    box_column,
)
from siamtrack.formats.boxes import box_of, moment_of, names_file
from siamtrack.formats.registry import FORMATS, STANDARD_OUTPUT, choose_format
from siamtrack.formats.table import (
    Layout,
    Record,
    describe_unused,
    read_table,
    without_remark,
    words_of,
)
from siamtrack.formats.text import check_thousands, read_text
from siamtrack.jobs.options import OPTIONS
from siamtrack.jobs.spec import Job, build_job, may_use_sam
from siamtrack.media.sources import is_live

MOST_JOBS = 100_000
MOST_BYTES = 32 << 20
_OTHER_HEADINGS = {
    "input": "file, filename, file name, path, source, clip, input file, input video, input path",
    "output_video": "out video",  # `video` may be the input
}
_YES, _NO = ("yes", "y", "true", "1", "x", "on"), ("no", "n", "false", "0", "off")
# What a heading may ask for that only a blur gives.
_PRIVACY = re.compile(
    r"\b(anon|pseudonym|priva|redact|censor|pixel+(at|i[sz])|obscur|obfusc|conceal|hid(e|ing)"
    r"|blur|de ?identif|gdpr|(mask|cover) (face|plate|people))"
)
_MOMENTS = {"frame": FRAME_COLUMNS, "end": END_COLUMNS}


@dataclass(frozen=True)
class Entry:
    """A row: its job, or what is wrong with it."""

    where: str
    job: Job | None
    fault: str | None = None
    named: tuple[Path, ...] = ()  # what a faulty row reads, which no other may write


def read_jobs(path: Path, results: Path, defaults: Mapping[str, Any] | None = None) -> list[Entry]:
    """Paths are relative to the file. A row that names no output writes into `results`.

    `defaults` holds options for the rows that leave them empty.
    """
    text = read_text(path, MOST_BYTES, f"a table of at most {MOST_JOBS:,} jobs")
    check_thousands(path, text)
    records = read_table(path, text, _layout(), MOST_JOBS + 1)
    if records is None:
        raise InputError(
            f"{path} needs a header row that names its columns, such as: input,box,out"
        )
    if not 0 < len(records) <= MOST_JOBS:
        count = "too many" if records else "no"
        raise InputError(f"{path} holds {count} jobs: a batch takes from 1 to {MOST_JOBS:,}")
    # With no `input` column, `video` can only mean the input.
    column = "input" if any("input" in record.cells for record in records) else "video"
    reader = _Reader(path.absolute().parent, results.absolute(), column, defaults or {})
    return list(map(reader.entry, records))


def _layout() -> Layout:
    """An effect's name is a column too, of yes or no."""
    others = {name: option.headings for name, option in OPTIONS.items()}
    others |= _OTHER_HEADINGS | dict.fromkeys(EFFECTS, "")
    others |= {effect: spelling for spelling, effect in SPELLINGS.items()}
    columns = {
        frozenset(words_of(heading)): name
        for name, headings in others.items()
        for heading in filter(None, [name, *headings.split(",")])
    }

    def column_of(heading: str) -> str | None:
        plain = columns.get(frozenset(words_of(without_remark(heading))))
        if plain in (None, "box", *_MOMENTS):  # a remark on these may change their meaning
            return box_column(heading) or plain
        return columns.get(frozenset(words_of(heading)), plain)

    return Layout([*others, *BOX_COLUMNS, *END_COLUMNS], ("input", "video"), column_of)


class _Reader:
    def __init__(
        self, folder: Path, results: Path, input_column: str, defaults: Mapping[str, Any]
    ) -> None:
        self._folder, self._results = folder, results
        self._input_column, self._defaults = input_column, defaults
        self._stems: Counter[str] = Counter()

    def entry(self, record: Record) -> Entry:
        try:
            return Entry(record.where, self._job(record))
        except SiamtrackError as error:
            read = (self._input_column, "box", "mask", "like", "import", "relink")
            named = (self._path(record.cells[name]) for name in read if name in record.cells)
            return Entry(record.where, None, str(error), tuple(named))

    def _job(self, record: Record) -> Job:
        cells = record.cells
        if self._input_column not in cells:
            raise InputError(record.fault or "the row names no input")
        source = self._path(cells[self._input_column])
        stem = self._unused(source.stem)  # first, so that mending a row renames no other's output
        if record.fault:
            raise InputError(record.fault)
        if "://" in cells[self._input_column] or is_live(source):
            raise InputError("a batch takes files, not cameras or streams")
        if cells.get("out") == str(STANDARD_OUTPUT):
            raise InputError("a batch cannot write to standard output")
        values, used = self._values(record)
        if "effect" in values and "video" not in values:
            values["video"] = self._results / f"{stem}.mp4"
        if "out" not in values and ("format" in values or "video" not in values):
            name = choose_format(Path("any.csv"), values.get("format"))
            kind = FORMATS[name]
            ending = f"-{name}" if kind.folder_writer else kind.suffix
            values["out"] = [self._results / f"{stem}{ending}"]
        values = {**self._defaults, **values}
        if not may_use_sam(str(source), values.get("mode"), "point" in values):
            values["model"] = None  # such a column may name the camera
            used.discard("model")
        job = build_job(str(source), values)
        shown = [o for o in job.outputs if o.traits.images and not o.traits.hides]
        for heading in record.unknown if shown else ():
            if _PRIVACY.search(" ".join(words_of(heading))):
                raise InputError(
                    f"unknown column {heading!r}, and {shown[0].path.name} would hide nothing: "
                    "name the column 'blur', or remove it"
                )
        if unused := record.unused(used):
            return replace(job, notes=[job.note_unused(describe_unused(unused))])
        return job

    def _values(self, record: Record) -> tuple[dict[str, Any], set[str]]:
        """The options as the command would pass them, and the columns that gave them."""
        cells, values, used = record.cells, {}, {self._input_column}
        for name in (cells.keys() & OPTIONS.keys()) - {"box", *_MOMENTS, *used}:
            values[name] = self._value(record, name)
        used |= values.keys()
        if "output_video" in cells and "video" not in values:
            values["video"] = self._path(cells["output_video"])
            used.add("output_video")
        for name, columns in _MOMENTS.items():
            values[name], column = moment_of(record, columns)
            used.add(column)
        if names_file(cells.get("box", ""), self._folder):
            values["box"] = [self._path(cells["box"])]
            used.add("box")
        elif (cells.keys() & SHAPE_COLUMNS) - {"w", "h"}:
            box, columns_used = box_of(record)
            values["box"] = [box]
            used |= columns_used
        for effect in cells.keys() & EFFECTS.keys():
            used.add(effect)
            wanted, asked = _flag(record, effect), values.get("effect", "").lower()
            if asked and wanted != (SPELLINGS.get(asked, asked) == effect):
                raise InputError(f"{record.headings[effect]!r} contradicts the effect {asked}")
            if wanted:
                values["effect"] = effect
        for heading in record.unknown:  # such as `blur faces`: a sharp video would be a leak
            if values.get("effect", DEFAULT_EFFECT) == DEFAULT_EFFECT and (
                {"effect", *EFFECTS} & set(words_of(heading))
            ):
                raise InputError(f"unknown column {heading!r}: did you mean 'effect'?")
        return values, used

    def _value(self, record: Record, name: str) -> Any:
        option, text = OPTIONS[name], record.cells[name]
        if name == "absent":  # a comma may also be a decimal one
            between = r"[;,]" if re.fullmatch(r"[\d\s,;-]+", text) else r";|,\s"
            return [part for part in re.split(between, text) if part.strip()]
        if name in ("point", "only"):
            return [part.strip() for part in text.split(";") if part.strip()]
        value: Any = self._path(text) if option.type is Path else text
        if option.type is bool:
            value = _flag(record, name)
        elif option.type in (int, float):
            value = record.number(name)
            value = int(value) if option.type is int and value.is_integer() else value
        return [value] if option.many else value

    def _path(self, text: str) -> Path:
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


def _flag(record: Record, column: str) -> bool:
    if (text := record.cells[column].lower()) not in _YES + _NO:
        raise InputError(f"{record.headings[column]} must be yes or no, not {text!r}")
    return text in _YES
