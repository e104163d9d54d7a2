"""Writing a project's results, with progress and cancelling."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from siamtrack.errors import InputError, SiamtrackError
from siamtrack.formats.rows import ABSENT, Row
from siamtrack.geometry import Box
from siamtrack.media.sources import Source
from siamtrack.projects.outputs import (
    BLURS,
    Output,
    check_places,
    check_targets,
    open_outputs,
    subject_of,
)
from siamtrack.projects.privacy import place_unknown, track_for_blur
from siamtrack.projects.project import Project
from siamtrack.projects.review import describe_stretches
from siamtrack.projects.running import DEFAULT_SETTINGS
from siamtrack.projects.smoothing import smoothed_boxes
from siamtrack.projects.target import Target
from siamtrack.projects.track import State, stretches
from siamtrack.settings import Settings

Progress = Callable[[int, int | None], None]  # frames done, and of how many
MOST_SMOOTHING = 1000


class CancelledError(SiamtrackError):
    """The user stopped the work."""


@dataclass(frozen=True)
class Exported:
    project: Project  # with whatever a blur had to track first
    notes: list[str]  # one line each, for the user
    blurred_whole: list[range]
    stopped: str | None = None  # why outputs that were kept end early


def export_project(
    project: Project,
    outputs: Sequence[Output],
    *,
    settings: Settings = DEFAULT_SETTINGS,
    smooth: float = 0,
    stop: int | None = None,
    progress: Progress = lambda done, total: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Exported:
    """Writes the results as they stand, over any earlier outputs. A blur finishes the tracking
    first. `smooth` is in frames. After CancelledError or any other error, nothing has changed.
    """
    check_smoothing(smooth)
    check_targets(outputs, project.targets)
    check_places([p for output in outputs for p in output.places()], [project.video.path], True)
    project.video.check()

    def go_on(done: int, total: int) -> bool:
        progress(done, total)
        if cancelled():
            raise CancelledError("the export was cancelled")
        return True

    if any(output.kind in BLURS for output in outputs):
        with closing(track_for_blur(project, settings, stop=stop)) as steps:
            for step in steps:
                project = step.project
                go_on(step.done, step.total)

    return write_project(project, outputs, smooth, stop, go_on)


def write_project(
    project: Project,
    outputs: Sequence[Output],
    smooth: float,
    stop: int | None,
    go_on: Callable[[int, int], bool],
    keep_partial: bool = False,
) -> Exported:
    """If `go_on(done, total)` says no after a frame, the outputs end there, and are kept.
    With `keep_partial`, they are kept too if the video turns out to be damaged.
    """
    targets = [target for target in project.targets if target.keyframes]
    length = project.video.length
    blurring = any(output.kind in BLURS for output in outputs)
    columns = [target.columns(0, length) for target in targets]
    known = np.flatnonzero(np.any([c.states != State.UNTRACKED for c in columns], 0))
    frames = range(length) if blurring else range(known[0], known[-1] + 1)
    frames = range(frames.start, frames.stop if stop is None else min(stop, frames.stop))
    if not frames:
        raise InputError(f"nothing is tracked before frame {stop}")
    steadied = [smoothed_boxes(c, smooth) for c in columns] if smooth else None
    with (
        project.video.open() as source,
        open_outputs(outputs, source, targets, project.video) as opened,
        closing(_rows(source, targets, frames, outputs, steadied)) as rows,
    ):
        done, stopped = 0, None
        try:
            for done, row in enumerate(rows, 1):
                opened.write(row)
                if not go_on(done, len(frames)):
                    break
        except InputError as error:
            if not (keep_partial and done):
                raise
            stopped = f"{error}; the frames before it were written"
    notes, whole = opened.notes(), []
    if blurring:
        whole = stretches(place_unknown(targets, length)[:done])
    if whole:
        listed = describe_stretches(whole, most=None)
        notes.append(f"blurred the whole frame where a target's place is unknown: frames {listed}")
        notes.append("to keep those frames sharp, draw a box on them or mark the target absent")
    return Exported(project, notes, whole, stopped)


def check_smoothing(frames: float) -> None:
    if not 0 <= frames <= MOST_SMOOTHING:
        raise InputError(f"smoothing must be from 0 to {MOST_SMOOTHING} frames, not {frames:g}")


def _rows(
    source: Source,
    targets: Sequence[Target],
    frames: range,
    outputs: Sequence[Output],
    steadied: list[np.ndarray] | None,
) -> Generator[Row, None, None]:
    masks = any(output.uses_masks for output in outputs)
    subjects = list(map(subject_of, targets))

    def row(index: int, time: float, image: np.ndarray | None = None) -> Row:
        results = {}
        for number, target in enumerate(targets):
            result = ABSENT if target.is_absent(index) else target.result(index, masks)
            if result is not None and steadied and not result.lost:
                result = replace(result, box=Box(*steadied[number][index].tolist()))
            if result is not None:
                results[subjects[number]] = result
        return Row(index, time, results, image)

    if any(output.needs_images for output in outputs):
        yield from (row(f.index, f.time, f.image) for f in source.frames(frames.start, frames.stop))
    else:
        yield from (row(index, source.time_of(index)) for index in frames)
