"""A project's results, as the rows that outputs take."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from siamtrack.formats.registry import Kind
from siamtrack.formats.rows import ABSENT, Clip, Row
from siamtrack.geometry import Box
from siamtrack.projects.progress import Progress
from siamtrack.projects.target import Target
from siamtrack.projects.track import BLOCK_FRAMES, State
from siamtrack.tracking.result import Result


def rows_of(
    clip: Clip,
    targets: Sequence[Target],
    frames: range,
    kinds: Sequence[Kind],
    smooth: bool,
    progress: Progress,
) -> Generator[Row]:
    """With the masks and images that these kinds of output need."""
    source = clip.source
    masks, images = any(kind.masks for kind in kinds), any(kind.images for kind in kinds)
    if not images:
        moments = ((index, source.time_of(index), None) for index in frames)
    elif frames.step > 1:
        moments = (source.frame(index) for index in frames)  # type: ignore[misc]
    else:
        moments = source.frames(frames.start, frames.stop)  # type: ignore[assignment]
    columns = []
    for number, target in enumerate(targets):
        if images or (masks and (target.gives_masks or target.masks)):
            results = _whole_results(target, frames, masks)
        else:
            results = _bare_results(target, frames)
        columns.append(
            _smoothed(results, frames, clip.tracks[number].smoothed) if smooth else results
        )
    with closing(moments):
        for done, ((index, time, image), *found) in enumerate(
            zip(moments, *columns, strict=False), 1
        ):
            known = {s: r for s, r in zip(clip.subjects, found, strict=True) if r is not None}
            yield Row(index, time, known, image)
            progress.advance(done, len(frames))


def _whole_results(target: Target, frames: range, masks: bool) -> Iterator[Result | None]:
    return (_result(target, frame, masks) for frame in frames)


def _bare_results(target: Target, frames: range) -> Iterator[Result | None]:
    """For outputs that use no shape. Taking the plain boxes from columns is five times as fast."""
    for start in range(0, len(frames), BLOCK_FRAMES):
        block = frames[start : start + BLOCK_FRAMES]
        columns = target.columns(block.start, block[-1] + 1)
        plain = columns.visible & ~columns.doubtful & (columns.states != State.REFOUND)
        values = (part[:: block.step].tolist() for part in (plain, columns.boxes, columns.scores))
        for frame, is_plain, box, score in zip(block, *values, strict=True):
            yield Result(Box(*box), score, False) if is_plain else _result(target, frame, False)


def _result(target: Target, frame: int, masks: bool) -> Result | None:
    return ABSENT if target.is_absent(frame) else target.result(frame, masks)


def _smoothed(
    results: Iterator[Result | None], frames: range, boxes: np.ndarray
) -> Iterator[Result | None]:
    for frame, result in zip(frames, results, strict=True):
        if result is not None and not result.lost:
            result = replace(result, box=Box(*boxes[frame].tolist()))
        yield result
