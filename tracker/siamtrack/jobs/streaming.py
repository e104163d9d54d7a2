"""Jobs that write each frame as soon as it is tracked, and keep nothing: memory stays flat."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, takewhile

from siamtrack.errors import InputError, OutputError, SiamtrackError
from siamtrack.formats.rows import Row
from siamtrack.jobs.keyframes import find_start, first_frame, given_starts, stop_frame, with_starts
from siamtrack.jobs.report import Report, Tally, Watcher
from siamtrack.jobs.spec import Job
from siamtrack.media.sources import Frame, Source
from siamtrack.projects.legs import Leg
from siamtrack.projects.outputs import check_targets, open_outputs, subject_of
from siamtrack.projects.sweep import Sweep
from siamtrack.projects.target import FORWARD, Target
from siamtrack.tracking.result import Result


def stream_job(job: Job, source: Source, watcher: Watcher, as_it_goes: bool) -> Report:
    targets = with_starts([], given_starts(job, source), job, source) if not job.like else []
    start = min((min(t.keyframes) for t in targets), default=None)
    start = first_frame(job.frame, source) if start is None else start
    stop = stop_frame(job.end, source, start)
    seconds = job.end.seconds if job.end and source.live else None
    with closing(source.frames(start, stop if seconds is None else None)) as read:
        # A live source drops frames, so its frame numbers do not tell the time.
        frames = takewhile(lambda frame: seconds is None or frame.time <= seconds, read)
        if job.like:
            found, first = find_start(job, frames, lambda f: watcher.go_on(f.index - start, None))
            targets = with_starts([], [found], job, source)
        elif (ready := next(frames, None)) is not None:
            first = ready
        else:
            raise InputError(f"{source.name} ended before frame {start}")
        check_targets(job.outputs, targets)
        rows = _rows(chain([first], frames), targets, job)
        # Tracking the first frame loads the weights: nothing is replaced until that has worked.
        return _write(chain([next(rows)], rows), job, source, targets, stop, watcher, as_it_goes)


def _rows(frames: Iterator[Frame], targets: Sequence[Target], job: Job) -> Iterator[Row]:
    legs = []
    for target in targets:
        keyframes = list(target.keyframes.items())
        lasts = [key - 1 for key, _ in keyframes[1:]]
        for (key, box), last in zip(keyframes, [*lasts, None], strict=True):
            legs.append(Leg(target, key, FORWARD, key, box, last))
    sweep = Sweep(legs, job.settings)
    subjects = {target.id: subject_of(target) for target in targets}
    for frame in frames:
        advances = sorted(sweep.advance(frame), key=lambda advance: advance.leg.target.id)
        results = {subjects[leg.target.id]: result for leg, _, result in advances if result}
        yield Row(frame.index, frame.time, results, frame.image)


def _write(
    rows: Iterator[Row],
    job: Job,
    source: Source,
    targets: Sequence[Target],
    stop: int | None,
    watcher: Watcher,
    as_it_goes: bool,
) -> Report:
    tallies = {target.id: Tally(target.name) for target in targets}
    report = Report(list(tallies.values()))
    start = min(min(target.keyframes) for target in targets)
    failure: SiamtrackError | None = None
    try:
        with open_outputs(job.outputs, source, targets, as_it_goes=as_it_goes) as outputs:
            try:
                for row in rows:
                    outputs.write(row)
                    report.frames += 1
                    for subject, result in row.results.items():
                        _count(tallies[subject.id], row.index, result)
                    end = (
                        None if source.length is None else min(source.length, stop or source.length)
                    )
                    if not watcher.go_on(report.frames, end and end - start):
                        report.cancelled = True
                        break
            except SiamtrackError as error:
                failure = error
        report.notes += outputs.notes()
    except OutputError as error:
        if not report.frames:
            raise
        report.stopped = f"{failure or error}; stopped after frame {start + report.frames - 1}"
        return report
    if failure or report.cancelled:
        kept = f"frames {start}-{start + report.frames - 1}" if report.frames else "no frames"
        report.stopped = f"{failure or 'interrupted'}; {kept} were tracked and saved"
    return report


def _count(tally: Tally, frame: int, result: Result) -> None:
    tally.lost += result.lost
    tally.tracked += not result.lost
    if result.refound:
        tally.refound.append(range(frame, frame + 1))
    elif not result.lost and tally.refound and tally.refound[-1].stop == frame:
        tally.refound[-1] = range(tally.refound[-1].start, frame + 1)
