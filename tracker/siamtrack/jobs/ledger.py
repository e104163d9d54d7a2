"""What a batch has done, so that a rerun resumes, and replaces only files that are its own."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from siamtrack.errors import InputError
from siamtrack.files import writing
from siamtrack.formats.text import read_lines
from siamtrack.jobs.spec import Job
from siamtrack.projects.project_file import load_project
from siamtrack.settings import Settings

VERSION = 1


class Ledger:
    """JSON Lines that only grow, so a kill can cost the last line and no more."""

    def __init__(self, path: Path, weights: str) -> None:
        """`weights` is their fingerprint."""
        self._path, self._weights = path, weights
        self._folder = str(path.absolute().parent)
        self._entries: dict[str, dict[str, Any]] = {}
        for _, line in read_lines(path) if path.exists() else []:
            try:
                entry = json.loads(line)
                if entry["version"] == VERSION:
                    self._entries[entry["output"]] = entry
            except (KeyError, TypeError, ValueError):
                continue  # the job that it spoke of is run again

    def is_done(self, job: Job) -> bool:
        key = self._key(job)
        entries = [(self._entry(path), path) for path, _ in job.places()]
        return all(entry.get("done") == key and path.exists() for entry, path in entries)

    def owns(self, path: Path) -> bool:
        """Whether nothing is there but what this batch wrote, unedited."""
        entry = self._entry(path)
        return (
            not path.exists() or entry.get("running", False) or entry.get("stamp") == _stamp(path)
        )

    def start(self, job: Job) -> None:
        self._append(job, lambda path: {"running": True})

    def finish(self, job: Job, done: bool) -> None:
        key = self._key(job) if done else None
        self._append(job, lambda path: {"done": key, "stamp": _stamp(path)})

    def _entry(self, path: Path) -> dict[str, Any]:
        return self._entries.get(self._relative(path), {})

    def _relative(self, thing: object) -> str:
        """Moving the folder as a whole changes nothing."""
        return str(thing).replace(self._folder, ".")

    def _append(self, job: Job, fields: Callable[[Path], dict[str, Any]]) -> None:
        with writing(self._path), self._path.open("a", encoding="utf-8") as file:
            for path, _ in job.places():
                entry = {"version": VERSION, "output": self._relative(path), **fields(path)}
                self._entries[entry["output"]] = entry
                file.write("\n" + json.dumps(entry))

    def _key(self, job: Job) -> str:
        """Changes with the row, the settings, the weights and the input files."""
        inputs = job.inputs()
        if job.from_project:
            with suppress(InputError):  # running the job reports it
                inputs.append(load_project(Path(job.input), check=False).video.path)
        settings = replace(job.settings, threads=Settings.threads, weights=Path())
        facts = replace(job, settings=settings), self._weights, [p and _stamp(p) for p in inputs]
        return hashlib.sha256(self._relative(facts).encode(errors="replace")).hexdigest()[:32]


def _stamp(path: Path) -> list[int]:
    """The number of files, their size and the time of the last change."""
    files = [file.stat() for file in (path, *path.rglob("*")) if os.path.isfile(file)]  # noqa: PTH113
    return [
        len(files),
        sum(f.st_size for f in files),
        max((f.st_mtime_ns for f in files), default=0),
    ]
