"""Tracking a video in one Python call."""

import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.rows import ABSENT
from siamtrack.geometry import Box
from siamtrack.jobs.options import OPTIONS, WRITING
from siamtrack.jobs.preparing import prepared
from siamtrack.jobs.spec import Job, build_job
from siamtrack.jobs.streaming import open_stream, tracked_frames
from siamtrack.projects.progress import UNWATCHED
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import load_project
from siamtrack.projects.running import run_project
from siamtrack.projects.video import Video
from siamtrack.tracking.result import Result

log = logging.getLogger(__name__)
# A call neither writes nor changes a file, and `import` cannot be a keyword argument.
_KEYWORDS = {
    {"import": "annotations"}.get(name, name): name
    for name, option in OPTIONS.items()
    if option.panel not in WRITING and name not in ("box", "relink", "retrack")
}


class Record(NamedTuple):
    """One target on one frame. The box is NaN unless the state is `tracked`."""

    frame: int
    time: float  # seconds
    target: str
    x: float
    y: float
    w: float
    h: float
    score: float
    state: str  # tracked, lost or absent
    doubtful: bool
    mask: np.ndarray | None

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.w, self.h)


def track_video(
    source: str | int | os.PathLike, box: Any = None, **options: Any
) -> Iterator[Record]:
    """Follows objects through a video, folder, camera, stream or project, and yields a record for
    each on each frame.

    `box` is x, y, w, h; or several, in a list or in a dict by name; or a file of boxes. The options
    are those of `siamtrack track`, such as `frame="1:23"`, `both_ways=True` or `mode="careful"`.
    """
    if unknown := options.keys() - _KEYWORDS.keys():
        raise TypeError(f"track_video() got an unexpected keyword argument {min(unknown)!r}")
    values = {_KEYWORDS[key]: value for key, value in options.items() if value is not None}
    values = {name: _as_typed(name, value) for name, value in values.items()}
    if isinstance(box, Mapping):
        values["name"], box = list(map(str, box)), list(box.values())
    return _records(build_job(str(source), {**values, "box": _boxes(box)}))


def _as_typed(name: str, value: Any) -> Any:
    """As the command would pass it. Numbers that go together may be a tuple."""
    option = OPTIONS[name]
    if option.many:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        one = not several or (name == "point" and any(isinstance(v, Real) for v in value))
        return list(map(_text, [value] if one else value))
    return _text(value) if option.type is str else Path(value) if option.type is Path else value


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple | list | np.ndarray) else str(value)


def _boxes(given: Any) -> list[Box | Path | str]:
    if given is None:
        return []
    if isinstance(given, str | os.PathLike):
        return [given if isinstance(given, str) else Path(given)]
    try:
        return [Box(*row) for row in np.atleast_2d(np.array(given, float)).tolist()]
    except TypeError, ValueError:
        raise InputError(f"a box is four numbers (x, y, width, height), not {given!r}") from None


def _records(job: Job) -> Iterator[Record]:
    notes: list[str] = []
    project = load_project(Path(job.input)) if job.from_project else None
    with project.video.open() if project else job.open_input() as source:
        if job.streams:
            with open_stream(job, source, UNWATCHED, notes) as stream:
                _log(notes)
                for frame, results in tracked_frames(stream, job.settings):
                    for place, result in results.items():
                        yield _record(frame.index, frame.time, stream.targets[place].name, result)
            return
        project = project or Project(Video.of(source, job.fps))
        project, stop = prepared(project, job, source, UNWATCHED, notes)
        _log(notes)
        for step in run_project(project, job.settings, stop=stop):
            project = step.project
        for index in range(project.video.length)[:stop]:
            for target in project.targets:
                if known := ABSENT if target.is_absent(index) else target.result(index):
                    yield _record(index, source.time_of(index), target.name, known)


def _log(notes: Iterable[str]) -> None:
    for note in notes:
        log.warning("%s", note)


def _record(frame: int, time: float, name: str, result: Result) -> Record:
    state = "absent" if result is ABSENT else "lost" if result.lost else "tracked"
    x, y, w, h = [math.nan] * 4 if result.lost else result.box
    return Record(frame, time, name, x, y, w, h, result.score, state, result.doubtful, result.mask)
