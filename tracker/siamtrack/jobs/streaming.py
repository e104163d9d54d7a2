"""Jobs that write each frame as soon as it is tracked, and keep nothing: memory stays flat."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.rows import Clip, Row
from siamtrack.geometry import Box
from siamtrack.jobs.keyframes import find_start, first_frame, given_starts, stop_frame, with_starts
from siamtrack.jobs.report import Report, Tally, account_of, overlap_notes
from siamtrack.jobs.spec import Job
from siamtrack.media.sources import Frame, Source
from siamtrack.projects.delivery import clip_of, deliver, open_sinks
from siamtrack.projects.legs import Leg, LegRunner
from siamtrack.projects.outputs import check_targets
from siamtrack.projects.overlaps import Overlaps
from siamtrack.projects.progress import CancelledError, Progress
from siamtrack.projects.review import is_jump
from siamtrack.projects.target import FORWARD, Target
from siamtrack.settings import Settings
from siamtrack.stretches import extend
from siamtrack.tracking.result import Result

_NOWHERE = Box(*[np.nan] * 4)


class Stream(NamedTuple):
    targets: list[Target]
    frames: Iterator[Frame]
    start: int
    stop: int | None


@contextmanager
def open_stream(job: Job, source: Source, progress: Progress, notes: list[str]) -> Iterator[Stream]:
    """The job's targets, and its frames from the first that has one."""
    targets = [] if job.like else with_starts([], given_starts(job, source, notes), job, source)[0]
    start = min((min(t.keyframes) for t in targets), default=None)
    start = first_frame(job.frame, source) if start is None else start
    stop = stop_frame(job.end, source, start)
    seconds = job.end.seconds if job.end and source.live else None
    with closing(source.frames(start, stop if seconds is None else None)) as read:
        # A live source drops frames, so its frame numbers do not tell the time.
        frames = takewhile(lambda frame: seconds is None or frame.time <= seconds, read)
        if job.like:
            found, first = find_start(job, frames, progress)
            targets = with_starts([], [found], job, source)[0]
        elif (ready := next(frames, None)) is not None:
            first = ready
        else:
            raise InputError(f"{source.name} ended before frame {start}")
        yield Stream(targets, chain([first], frames), first.index, stop)


def tracked_frames(stream: Stream, settings: Settings) -> Iterator[tuple[Frame, dict[int, Result]]]:
    """Each frame, with the results by their targets' places in the list."""
    legs = []
    for target in stream.targets:
        keyframes = list(target.keyframes.items())
        lasts = [key - 1 for key, _ in keyframes[1:]]
        for (key, box), last in zip(keyframes, [*lasts, None], strict=True):
            legs.append(Leg(target, key, FORWARD, key, box, last))
    runner = LegRunner(legs, settings, stream.targets)
    places = {target.id: place for place, target in enumerate(stream.targets)}
    for frame in stream.frames:
        steps = runner.advance(frame)
        results = {places[leg.target.id]: result for leg, _, result in steps if result}
        yield frame, dict(sorted(results.items()))


def stream_job(
    job: Job, source: Source, progress: Progress, as_it_goes: bool, notes: list[str]
) -> Report:
    with open_stream(job, source, progress, notes) as stream:
        targets = stream.targets
        check_targets(job.outputs, targets)
        clip = clip_of(source, targets, stream.start, stream.stop)
        report = Report([Tally(target.name) for target in targets], notes)
        overlaps = Overlaps(targets)
        rows = _rows(stream, clip, job, report, overlaps, progress)
        with open_sinks(job.outputs, clip, as_it_goes) as sinks:
            # Tracking the first frame loads the weights. If that fails, it is bad input.
            delivery = deliver(chain([next(rows)], rows), sinks, clip, keep_partial=True)
            delivery.commit(progress)
    if delivery.unread:
        raise BrokenPipeError
    report.notes += overlap_notes(overlaps, targets) + delivery.notes
    report.cancelled = isinstance(delivery.stopped, CancelledError)
    tracked = f"frames {delivery.frames[0]}-{delivery.frames[-1]} were tracked"
    if delivery.failures:
        stopped = [f"{delivery.stopped}; {tracked}"] if delivery.stopped else []
        report.stopped = account_of(stopped + delivery.failures, delivery.written)
    elif delivery.stopped:
        report.stopped = f"{delivery.stopped}; {tracked} and saved"
    return report


def _rows(
    stream: Stream, clip: Clip, job: Job, report: Report, overlaps: Overlaps, progress: Progress
) -> Iterator[Row]:
    targets, length = stream.targets, clip.source.length
    total = length and min(length, clip.frames.stop) - clip.frames.start
    earlier: dict[int, Result] = {}
    last = earlier
    for frame, results in tracked_frames(stream, job.settings):
        for place, result in results.items():
            _count(report.tallies[place], frame.index, result)
            if frame.index in clip.subjects[place].keyframes and is_jump(
                *np.array([_box(known.get(place)) for known in (earlier, last, results)])
            ):
                report.tallies[place].jumps.append(frame.index - 1)
        earlier, last = last, results
        if len(targets) > 1:
            overlaps.add(frame.index, np.array([_box(results.get(n)) for n in range(len(targets))]))
        report.frames += 1
        ordered = {clip.subjects[place]: result for place, result in results.items()}
        yield Row(frame.index, frame.time, ordered, frame.image)
        progress.advance(report.frames, total)


def _box(result: Result | None) -> Box:
    return _NOWHERE if result is None or result.lost else result.box


def _count(tally: Tally, frame: int, result: Result) -> None:
    tally.lost += result.lost
    tally.tracked += not result.lost
    if result.doubtful:
        extend(tally.doubtful, range(frame, frame + 1))
    if result.refound:
        tally.refound.append(range(frame, frame + 1))
    elif not result.lost and tally.refound and tally.refound[-1].stop == frame:
        extend(tally.refound, range(frame, frame + 1))
