"""From what a job says about its targets to keyframes."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from siamtrack.errors import InputError
from siamtrack.formats.boxes import Start, mask_starts, read_starts
from siamtrack.formats.moments import Moment
from siamtrack.geometry import checked_box
from siamtrack.jobs.spec import Job
from siamtrack.media.images import read_image
from siamtrack.media.sources import Frame, Source
from siamtrack.projects.project import new_target
from siamtrack.projects.target import DEFAULT_LABEL, Target

MOST_TARGETS = 1000


def first_frame(moment: Moment | None, source: Source) -> int:
    index = moment.index_in(source) if moment else 0
    if index and source.length is not None and index >= source.length:
        last = source.length - 1
        asked = (
            f"frame {index}"
            if moment is None or moment.seconds is None
            else f"{moment.seconds:g} s"
        )
        raise InputError(
            f"{asked} is past the end of {source.name}, "
            f"whose last frame is {last}, at {source.time_of(last):.2f} s"
        )
    return index


def stop_frame(end: Moment | None, source: Source, start: int) -> int | None:
    """The frame after the last one to track."""
    if end is None:
        return None
    if (last := end.index_in(source)) < start:
        raise InputError(f"--end is frame {last}, before the start at frame {start}")
    return last + 1


def given_starts(job: Job, source: Source) -> list[Start]:
    starts = [*job.starts, *(start for path in job.box_files for start in read_starts(path))]
    return starts + (mask_starts(job.mask, source.size) if job.mask else [])


def find_start(
    job: Job, frames: Iterable[Frame], go_on: Callable[[Frame], bool]
) -> tuple[Start, Frame]:
    """The best match on the first frame that has one."""
    from siamtrack import Finder

    assert job.like is not None
    finder = Finder(read_image(job.like), settings=job.settings)
    searched = 0
    for frame in frames:
        if matches := finder.search(frame.image, most=1).matches:
            return Start(matches[0].box, at=Moment(frame.index)), frame
        searched += 1
        if not go_on(frame):
            break
    raise InputError(f"nothing like {job.like} was found in {searched} frame(s)")


def with_starts(
    targets: Sequence[Target], starts: Sequence[Start], job: Job, source: Source
) -> list[Target]:
    """A start with a target's name is a keyframe of that target; any other is a new target."""
    if len(starts) > MOST_TARGETS:
        raise InputError(f"a job takes at most {MOST_TARGETS} boxes, not {len(starts)}")
    if len(job.names) > len(starts) or len(job.labels) not in (0, 1, len(starts)):
        raise InputError(
            f"for {len(starts)} box(es), give one --name each, and one --label each or in all"
        )
    by_name = {target.name: target for target in targets}
    seen = set()
    for number, start in enumerate(starts):
        name = job.names[number] if number < len(job.names) else start.name
        label = job.labels[number % len(job.labels)] if job.labels else start.label
        name, label = _tidy(name), _tidy(label)
        target = by_name.get(name or "") or new_target(
            by_name.values(), name, DEFAULT_LABEL, job.new_head, job.update or Target.update
        )
        frame = first_frame(start.at or job.frame, source)
        if (target.id, frame) in seen:
            raise InputError(f"{target.name} has two boxes on frame {frame}")
        seen.add((target.id, frame))
        target = replace(target, label=label or target.label)
        box = checked_box(start.box, *source.size)
        if target.keyframes.get(frame) != box:
            target = target.with_keyframe(frame, box)
        by_name[target.name] = target
    return list(by_name.values())


def with_absences(targets: Sequence[Target], job: Job, source: Source) -> list[Target]:
    by_name = {target.name: target for target in targets}
    for name, first, last in job.absences:
        name = _tidy(name) or (targets[0].name if len(targets) == 1 else None)
        if name not in by_name:
            raise InputError(f"--absent needs NAME=FIRST-LAST, naming one of: {', '.join(by_name)}")
        start, end = first_frame(first, source), last.index_in(source)
        if end < start:
            raise InputError(f"the absent stretch {start}-{end} ends before it starts")
        by_name[name] = by_name[name].with_absent(start, end + 1)
    return list(by_name.values())


def _tidy(text: str | None) -> str | None:
    """Names that look the same are the same, whichever keyboard typed them."""
    return text and unicodedata.normalize("NFC", " ".join(text.split()))
