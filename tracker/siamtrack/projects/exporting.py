"""Finishing a project's tracking, and writing its results."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from siamtrack.errors import InputError, SiamtrackError
from siamtrack.formats.registry import Masks
from siamtrack.formats.rows import Clip, Trajectory
from siamtrack.geometry import overlap
from siamtrack.projects.delivery import Delivery, as_stoppage, clip_of, deliver, open_sinks
from siamtrack.projects.outputs import Output, check_places, check_targets, weight_files
from siamtrack.projects.privacy import blur_notes, track_for_blur
from siamtrack.projects.progress import UNWATCHED, CancelledError, Progress
from siamtrack.projects.project import Project
from siamtrack.projects.reach import LEAST_JOINING_OVERLAP, whereabouts
from siamtrack.projects.rows import rows_of
from siamtrack.projects.running import DEFAULT_SETTINGS, run_project
from siamtrack.projects.sinks import Sink
from siamtrack.projects.smoothing import smoothed_boxes
from siamtrack.projects.target import BACKWARD, CAREFUL, FORWARD, MASK_HEAD, Target
from siamtrack.projects.track import State
from siamtrack.settings import Settings
from siamtrack.stretches import describe_stretches

MOST_SMOOTHING = 1000


@dataclass(frozen=True)
class Export:
    """What to write, and how."""

    outputs: Sequence[Output]
    settings: Settings = DEFAULT_SETTINGS
    smooth: float = 0  # frames
    stop: int | None = None
    track: bool = True  # whether to track what is left first; a blur always does
    fetch_masks: bool = True  # whether to track a copy again, for an output that wants masks
    keep_partial: bool = False  # whether an error or cancelling keeps what there is, not raises

    fetch_careful: bool = True  # as `fetch_masks`, for an output that wants the careful mode

    def __post_init__(self) -> None:
        check_smoothing(self.smooth)

    @property
    def hides(self) -> bool:
        return any(output.traits.hides for output in self.outputs)


@dataclass
class Exported:
    project: Project  # with whatever had to be tracked first
    notes: list[str] = field(default_factory=list)  # one line each, for the user
    tracked: int = 0  # frames
    written: list[str] = field(default_factory=list)  # the outputs that hold all the results
    problems: list[str] = field(default_factory=list)  # what ended early or failed, and why
    failed: bool = False  # whether one of those is an output that could not be written
    cancelled: bool = False
    copy: Project | None = None  # what was exported, if targets were tracked again for it


def export_project(
    project: Project,
    outputs: Sequence[Output],
    *,
    settings: Settings = DEFAULT_SETTINGS,
    smooth: float = 0,
    stop: int | None = None,
    progress: Callable[[int, int | None], None] = UNWATCHED.report,
    cancelled: Callable[[], bool] = UNWATCHED.cancelled,
) -> Exported:
    """Writes the results as they stand, over any earlier outputs. A blur finishes the tracking
    first. `smooth` is in frames. After CancelledError or any other error, nothing has changed.
    """
    export = Export(outputs, settings, smooth, stop, track=False)
    places = [place for output in outputs for place in output.places()]
    check_places(places, [project.video.path, *weight_files(settings)], force=True)
    project.video.check()
    return finish_and_export(project, export, Progress(progress, cancelled))


def finish_and_export(
    project: Project,
    export: Export,
    progress: Progress = UNWATCHED,
    keep: Callable[[Project, bool], None] = lambda project, last: None,
) -> Exported:
    """`keep` gets the project after each tracked frame, and a last time before any writing.

    The caller has checked the outputs' places.
    """
    check_targets(export.outputs, project.targets)
    careful = export.fetch_careful and any(output.traits.careful for output in export.outputs)
    if careful and (fast := [target for target in _boxed(project) if not target.is_checked]):
        return _export_careful_copy(project, fast, export, progress, keep)
    exported = Exported(project)
    backward = export.hides or project.both_ways
    start = 0 if backward else known_frames(_boxed(project), project.video.length).start
    with project.video.open() as source:
        clip = clip_of(source, _boxed(project), start, export.stop)
        with open_sinks(export.outputs, clip, progress=progress) as sinks:
            if export.hides or export.track:
                _finish_tracking(exported, export, progress, keep)
            keep(exported.project, True)
            _write_all(exported, export, sinks, clip, progress)
    ignoring = [output.kind for output in export.outputs if not output.traits.smooths]
    if export.smooth and ignoring:
        exported.notes.append(f"smoothing does not apply to {' or '.join(ignoring)}")
    return exported


def _export_careful_copy(
    project: Project,
    fast: Sequence[Target],
    export: Export,
    progress: Progress,
    keep: Callable[[Project, bool], None],
) -> Exported:
    """The project keeps the results of its fast targets, which someone may have reviewed."""
    copy = project
    for target in fast:
        copy = copy.with_target(target.with_mode(CAREFUL))

    def own(run: Project) -> Project:
        return project if len(fast) == len(_boxed(project)) else project.with_results_of(run)

    exported = finish_and_export(copy, export, progress, lambda run, last: keep(own(run), last))
    exported.notes.append(
        f"tracked {', '.join(target.name for target in fast)} again in careful mode, for this "
        "export only: choose that mode to keep its results in the project"
    )
    return replace(exported, project=own(exported.project), copy=exported.project)


def check_smoothing(frames: float) -> None:
    if not 0 <= frames <= MOST_SMOOTHING:
        raise InputError(f"smoothing must be from 0 to {MOST_SMOOTHING} frames, not {frames:g}")


def _finish_tracking(
    exported: Exported, export: Export, progress: Progress, keep: Callable[[Project, bool], None]
) -> None:
    progress.stage("Tracking")
    run = track_for_blur if export.hides else run_project
    visited = bytearray(exported.project.video.length)
    with closing(run(exported.project, export.settings, stop=export.stop)) as steps:
        try:
            for step in steps:
                exported.project, frame = step.project, step.frame.index
                visited[frame] = True
                keep(step.project, False)
                progress.advance(step.done, step.total)
        except (SiamtrackError, MemoryError) as error:
            if not (export.keep_partial and any(visited)):
                raise
            exported.cancelled = isinstance(error, CancelledError)
            exported.problems.append(f"{as_stoppage(error)}; tracking stopped at frame {frame}")
    exported.tracked = visited.count(True)


def _write_all(
    exported: Exported, export: Export, sinks: list[Sink], clip: Clip, progress: Progress
) -> None:
    project = exported.project
    fetching = [s for s in sinks if s.output.traits.masks == Masks.WANTED]
    shown = [t for t in _boxed(project) if any(s.output.holds(t.name) for s in fetching)]
    unmasked = [target.name for target in shown if not target.gives_masks]
    fetching = fetching if unmasked and export.fetch_masks else []
    # The quick outputs go first, so that they are safe whatever happens to the slow ones.
    quick = [s for s in sinks if not s.output.traits.images and s not in fetching]
    slow = [s for s in sinks if s not in quick and s not in fetching]
    commits = []
    for group in filter(None, (quick, slow, fetching)):
        watching = progress
        if export.keep_partial and group is quick:
            watching = replace(progress, cancelled=UNWATCHED.cancelled)
        elif exported.cancelled:
            exported.problems.append(f"not written: {', '.join(sink.name for sink in group)}")
            continue
        targets = _boxed(project)
        if group is fetching:
            try:
                targets = _boxed(_with_masks(project, shown, export, progress))
            except SiamtrackError as error:
                if not export.keep_partial:
                    raise
                exported.cancelled = isinstance(error, CancelledError)
                exported.problems.append(f"{error}; not written: {group[0].name}")
                continue
            note = f"tracked {', '.join(unmasked)} again with {MASK_HEAD}, for this export's masks"
            exported.notes.append(note)
        progress.stage("Exporting")
        delivery = _write(targets, project.video.length, export, group, clip, watching)
        if export.keep_partial:
            _commit(delivery, exported, progress)
        else:
            commits.append(delivery)
    for delivery in commits:
        _commit(delivery, exported, progress)


def _commit(delivery: Delivery, exported: Exported, progress: Progress) -> None:
    delivery.commit(progress)
    exported.notes += delivery.notes
    exported.problems += delivery.failures
    exported.failed |= bool(delivery.failures)
    if delivery.stopped is None:
        exported.written += delivery.written
        return
    exported.cancelled |= isinstance(delivery.stopped, CancelledError)
    ending = f"frames {describe_stretches([delivery.frames])}" if delivery.frames else ""
    kept = f"wrote {ending} to {', '.join(delivery.written)}" if delivery.written else "not written"
    exported.problems.append(f"{delivery.stopped}; {kept}")


def _write(
    targets: Sequence[Target],
    length: int,
    export: Export,
    sinks: Sequence[Sink],
    clip: Clip,
    progress: Progress,
) -> Delivery:
    traits = [sink.output.traits for sink in sinks]
    hides = any(kind.hides for kind in traits)
    frames = range(length) if hides else known_frames(targets, length)
    frames = range(frames.start, min(frames.stop, length if export.stop is None else export.stop))
    if not frames:
        raise InputError(f"nothing is tracked before frame {export.stop}")
    clip = replace(clip, frames=frames)
    parts = [sink.output.part_of(clip).frames for sink in sinks]
    first = min(part.start for part in parts)
    step = math.gcd(*(part.step for part in parts), *(part.start - first for part in parts))
    frames = range(first, max(part[-1] for part in parts) + 1, step)
    if export.smooth or any(kind.whole_track for kind in traits):
        clip = replace(clip, tracks=[trajectory_of(t, length, export.smooth) for t in targets])
    with closing(rows_of(clip, targets, frames, traits, export.smooth > 0, progress)) as rows:
        delivery = deliver(rows, sinks, clip, export.keep_partial)
    if hides:
        delivery.notes += blur_notes(clip, delivery.frames.stop)
    return delivery


def trajectory_of(target: Target, length: int, smooth: float = 0) -> Trajectory:
    columns = target.columns(0, length)
    smoothed = smoothed_boxes(columns, smooth) if smooth else columns.boxes
    return Trajectory(columns.boxes, smoothed, *whereabouts(columns, target.tuning))


def _with_masks(
    project: Project, targets: Sequence[Target], export: Export, progress: Progress
) -> Project:
    """A copy in which these are tracked by the mask head, each over the frames that it was."""
    progress.stage("Tracking masks")
    for target in targets:
        if not target.gives_masks:
            known = known_frames([target], project.video.length)
            stop = known.stop if export.stop is None else min(known.stop, export.stop)
            project = project.with_target(target.giving_masks())
            both_ways = project.both_ways or known.start < min(target.keyframes)
            ways = (FORWARD, BACKWARD) if both_ways else (FORWARD,)
            run = run_project(
                project, export.settings, ways, start=known.start, stop=stop, only=[target.id]
            )
            with closing(run) as steps:
                for step in steps:
                    project = step.project
                    progress.advance(step.done, step.total)
            project = project.with_target(_held_to(project.target(target.id), target, stop))
    return project


def _held_to(copy: Target, own: Target, stop: int) -> Target:
    """Where the copy has lost the target or is on something else, the project's own box stands."""
    columns, track = own.columns(0, stop), copy.track
    agrees = overlap(copy.columns(0, stop).boxes, columns.boxes) >= LEAST_JOINING_OVERLAP
    for frame in np.flatnonzero(columns.visible & ~agrees).tolist():
        if result := own.result(frame):
            track = track.written(frame, result, int(columns.origins[frame]))
    return replace(copy, track=track)


def _boxed(project: Project) -> list[Target]:
    return [target for target in project.targets if target.keyframes]


def known_frames(targets: Sequence[Target], length: int) -> range:
    states = [target.columns(0, length).states != State.UNTRACKED for target in targets]
    known = np.flatnonzero(np.any(states, 0))
    return range(known[0], known[-1] + 1)
