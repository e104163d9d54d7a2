"""From what a job says about its targets to keyframes."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from siamtrack.errors import InputError
from siamtrack.formats.boxes import MOST_BOXES, Start, looks_like_one_track, read_box_file
from siamtrack.formats.moments import Moment
from siamtrack.formats.table import describe_unused
from siamtrack.geometry import checked_box
from siamtrack.jobs.clicks import selected_masks
from siamtrack.jobs.spec import Job
from siamtrack.media.sources import Frame, Source
from siamtrack.projects.packed_mask import PackedMask
from siamtrack.projects.progress import Progress
from siamtrack.projects.target import DEFAULT_LABEL, Target, new_target


class Given(NamedTuple):
    start: Start
    mask: PackedMask | None = None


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


def given_starts(job: Job, source: Source, notes: list[str]) -> list[Given]:
    starts = list(job.starts)
    for path in job.box_files:
        found, unused = read_box_file(path)
        if len(job.names) < len(starts) + len(found) and looks_like_one_track(found, source.length):
            raise InputError(
                f"{path} looks like one object's track, with a row for each frame: give only its "
                "first row, or add a name column if each row is a target or a keyframe"
            )
        if len(found) > MOST_BOXES:
            raise InputError(f"{path} holds more than the {MOST_BOXES:,} boxes that a job takes")
        if unused:
            notes.append(job.note_unused(f"{describe_unused(unused)} of {path}"))
        starts += found
    masks = []
    if job.mask:
        from siamtrack.formats.mask_image import read_objects

        for mask in read_objects(job.mask, source.size):
            masks.append(PackedMask.placed(mask.window(), (mask.x, mask.y), source.size))
    if job.points:
        masks += selected_masks(job.points, source, first_frame(job.frame, source), job.settings)
    return [*map(Given, starts), *(Given(Start(mask.box), mask) for mask in masks)]


def find_start(job: Job, frames: Iterable[Frame], progress: Progress) -> tuple[Given, Frame]:
    """The best match on the first frame that has one."""
    from siamtrack import Finder
    from siamtrack.media.images import read_image

    assert job.like is not None
    finder = Finder(read_image(job.like), settings=job.settings)
    searched = 0
    for frame in frames:
        if matches := finder.search(frame.image, most=1).matches:
            return Given(Start(matches[0].box, at=Moment(frame.index))), frame
        searched += 1
        progress.advance(searched, None)
    raise InputError(f"nothing like {job.like} was found in {searched} frame(s)")


def with_starts(
    targets: Sequence[Target], starts: Sequence[Given], job: Job, source: Source
) -> tuple[list[Target], set[int]]:
    """A start with a target's name is a keyframe of that target; any other is a new target.

    Also gives the ids of the targets that have a start.
    """
    if len(starts) > MOST_BOXES:
        raise InputError(f"a job takes at most {MOST_BOXES:,} boxes, not {len(starts):,}")
    if starts and (len(job.names) > len(starts) or len(job.labels) not in (0, 1, len(starts))):
        raise InputError(
            f"for {len(starts)} box(es), give one --name each, and one --label each or in all"
        )
    by_name = {target.name: target for target in targets}
    update, seen = job.update or Target.update, set()
    labels: dict[int, str] = {}
    for number, (start, mask) in enumerate(starts):
        name = job.names[number] if number < len(job.names) else start.name
        label = job.labels[number % len(job.labels)] if job.labels else start.label
        name, label = _tidy(name), _tidy(label)
        if name and name not in by_name and (twin := _twin(name, by_name)):
            raise InputError(
                f"the names {twin} and {name} differ only in case: write them alike for one "
                "target, or rename one for two"
            )
        target = by_name.get(name or "") or new_target(
            by_name.values(), name, DEFAULT_LABEL, job.new_head, update, job.new_mode
        )
        frame = first_frame(start.at or job.frame, source)
        if (target.id, frame) in seen:
            raise InputError(f"{target.name} has two boxes on frame {frame}")
        seen.add((target.id, frame))
        if label and labels.setdefault(target.id, label) != label:
            raise InputError(f"{target.name} has two labels, {labels[target.id]} and {label}")
        target = replace(target, label=label or target.label)
        box = checked_box(start.box, *source.size, stored=mask is not None)
        if target.keyframes.get(frame) != box or mask not in (None, target.masks.get(frame)):
            target = target.with_keyframe(frame, box, mask)
        by_name[target.name] = target
    return list(by_name.values()), {target_id for target_id, _ in seen}


def with_methods(targets: Sequence[Target], started: set[int], job: Job) -> list[Target]:
    """The job's head, update and mode go to the targets that it names, or to all if none."""
    typed = job.names or [absence.name for absence in job.absences if absence.name]
    names = [t.name for t in targets if t.id in started] or [_tidy(name) or "" for name in typed]
    if unknown := [name for name in names if all(name != target.name for target in targets)]:
        listed = ", ".join(target.name for target in targets)
        raise InputError(f"no target is named {unknown[0]!r}: there is {listed}")
    return [
        target.with_head(job.head or target.head)
        .with_update(job.update or target.update)
        .with_mode(job.mode or target.mode)
        if target.name in names or not names
        else target
        for target in targets
    ]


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


def _twin(name: str, others: Iterable[str]) -> str | None:
    return next((other for other in others if other.casefold() == name.casefold()), None)


def _tidy(text: str | None) -> str | None:
    """Names that look the same are the same, whichever keyboard typed them."""
    return text and unicodedata.normalize("NFC", " ".join(text.split()))
