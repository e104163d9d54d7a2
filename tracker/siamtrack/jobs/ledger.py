"""What a batch has done, so that a rerun resumes, and replaces only files that are its own."""

import hashlib
import json
import os
from copy import copy
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from siamtrack.errors import InputError
from siamtrack.files import WORKING, writing
from siamtrack.formats.text import read_lines
from siamtrack.jobs.spec import Job
from siamtrack.runtime.weights import fingerprint

VERSION = 1
Stamp = list[int]  # a path's number of files, their size and the time of the last change


class Ledger:
    """JSON Lines that only grow, so a kill can cost the last line and no more."""

    def __init__(self, path: Path) -> None:
        self.path, self._folder = path, path.absolute().parent
        self._entries: dict[str, dict[str, Any]] = {}
        self._fingerprint = cache(fingerprint)
        for _, line in read_lines(path) if path.exists() else []:
            try:
                entry = json.loads(line)
                if entry["version"] == VERSION:
                    self._entries[entry["output"].replace("\\", "/")] = entry
            except AttributeError, KeyError, TypeError, ValueError:
                continue  # the job that it spoke of is run again

    def excerpt(self, job: Job) -> Ledger:
        """Only this job's entries, to send to a worker."""
        part, names = copy(self), [portable(path, self._folder) for path, _ in job.places()]
        part._entries = {name: self._entries[name] for name in names if name in self._entries}
        part.path, part._fingerprint = self.path.absolute(), fingerprint  # type: ignore[assignment]
        return part

    def is_done(self, job: Job) -> bool:
        entries = [self._entry(path) if path.exists() else {} for path, _ in job.places()]
        keys = {entry.get("done") for entry in entries}
        try:
            return None not in keys and keys == {self._key(job)}
        except InputError:  # running the job reports it
            return False

    def owns(self, path: Path) -> bool:
        """Whether nothing is there but what this batch wrote, unedited."""
        return not path.exists() or self._entry(path).get("stamp") == stamp_of(path)

    def record(self, stamps: dict[Path, Stamp], done: Job | None = None) -> None:
        """Notes outputs as they were just after writing, and the job if they complete it."""
        key = done and self._key(done)
        lines = []
        for path, stamp in stamps.items():
            name = portable(path, self._folder)
            self._entries[name] = {"version": VERSION, "output": name, "done": key, "stamp": stamp}
            lines.append("\n" + json.dumps(self._entries[name]))
        with writing(self.path), self.path.open("a", encoding="utf-8") as file:
            file.write("".join(lines))

    def _entry(self, path: Path) -> dict[str, Any]:
        return self._entries.get(portable(path, self._folder), {})

    def _key(self, job: Job) -> str:
        """Changes with the row, the settings, the weights and the input files."""
        row = asdict(replace(job, input=portable(Path(job.input), self._folder), notes=()))
        row["force"] = row["settings"]["threads"] = None
        row["settings"]["weights"] = self._fingerprint(job.settings.weights)
        facts = row, [stamp_of(path) for path in job.sources()]
        text = json.dumps(facts, default=lambda path: portable(path, self._folder))
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def portable(path: PurePath, folder: PurePath) -> str:
    """The same text wherever the folder is moved to as a whole, on any system."""
    inside = path.is_relative_to(folder)
    return f"./{path.relative_to(folder).as_posix()}" if inside else path.as_posix()


def stamp_of(path: Path) -> Stamp:
    inside = (file for file in path.rglob("*") if WORKING not in str(file.relative_to(path)))
    files = [file.stat() for file in (path, *inside) if os.path.isfile(file)]  # noqa: PTH113
    return [
        len(files),
        sum(f.st_size for f in files),
        max((f.st_mtime_ns for f in files), default=0),
    ]
