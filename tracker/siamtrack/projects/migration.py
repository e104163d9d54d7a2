"""Bringing a version 1 project's boxes and frame numbers to its video as that is read now."""

import logging
import zlib
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import Box
from siamtrack.media.sources import open_source
from siamtrack.projects.keyframes import Keyframes
from siamtrack.projects.packed_mask import PackedMask
from siamtrack.projects.target import Target
from siamtrack.projects.track import (
    BLOCK_FRAMES,
    BOX,
    COLUMN_COUNT,
    ORIGIN,
    SCALE,
    SCORE,
    STATE,
    Block,
    State,
    Track,
)
from siamtrack.projects.video import Video
from siamtrack.stretches import stretches

if TYPE_CHECKING:
    from siamtrack.media.first_reading import Difference
    from siamtrack.projects.project import Project

log = logging.getLogger(__name__)


def from_version_1(project: Project) -> Project:
    """Without its video, the project stays `outdated` until it is relinked."""
    project = replace(project, video=replace(project.video, outdated=True))
    with suppress(InputError):  # it is reported when the video is checked or opened
        project.video.check()
        project = migrated(project)
    return project


def migrated(project: Project) -> Project:
    """The video must be the one that the project was made on. What changes is logged."""
    from siamtrack.media.first_reading import difference

    old = project.video
    with open_source(old.path, fps=old.chosen_fps) as source:
        assert source.length is not None
        new = replace(old, size=source.size, fps=source.fps, length=source.length, outdated=False)
        change = difference(source, old.size, old.length)
    in_place = np.array_equal(change.frames, np.arange(old.length)) and change.same_pictures
    if in_place and new.size == old.size and new.length == old.length:
        return replace(project, video=new)
    notes = [_summary(old, new, change)]
    targets = tuple(_target(target, change, new, notes) for target in project.targets)
    log.warning("%s", " ".join(notes))
    return replace(project, video=new, targets=targets)


def _summary(old: Video, new: Video, change: Difference) -> str:
    now, before = ("{} frames of {}x{}".format(v.length, *v.size) for v in (new, old))
    text = f"{old.path.name} is now read as {now}; the project was made on {before}"
    if not change.same_pictures:
        return (
            f"{text} from another of its streams. Its keyframes were moved to match: "
            "check that each is on its target. Every target must be tracked again."
        )
    if not _keeps_results(change):
        return f"{text}. Its keyframes were renumbered, and every target must be tracked again."
    return f"{text}. Its keyframes and results were moved to match."


def _keeps_results(change: Difference) -> bool:
    """Not if tracking saw other pictures, skipped some, or took them out of order."""
    return change.same_pictures and bool(np.isin(np.diff(change.frames), (0, 1)).all())


def _target(target: Target, change: Difference, video: Video, notes: list[str]) -> Target:
    frames = change.frames.clip(0, video.length - 1)
    keyframes: dict[int, Box] = {}
    kept, doubtful = [], []
    for before, drawn in target.keyframes.items():
        frame = int(frames[before])
        moved = (np.array(drawn) - (*change.corner, 0, 0)) * np.tile(change.scale, 2)
        box = Box(*moved.round(3).tolist())
        if frame in keyframes:
            numbers = ",".join(f"{value:g}" for value in box)
            notes.append(
                f"{target.name}: two keyframes fall on frame {frame}. "
                f"The first is used; the other is {numbers}."
            )
            continue
        if min(box.clipped(*video.size)[2:]) <= 0:
            x, y = np.clip(box[:2], 0, np.maximum(np.subtract(video.size, box[2:]), 0)).tolist()
            box = box._replace(x=x, y=y)
            doubtful.append(frame)
            notes.append(
                f"{target.name}: the keyframe on frame {frame} lay in a border that is now hidden, "
                "and was moved to the edge: draw it again or remove it."
            )
        keyframes[frame] = box
        kept.append(before)
    result = replace(
        target,
        keyframes=Keyframes.of(keyframes),
        absent=_absent(target, frames),
        pending=frozenset((int(frames[key]), way) for key, way in target.pending),
    )
    if not _keeps_results(change):
        return result.without_results()
    result = replace(result, track=_track(target.track, kept, change, video))
    for frame in doubtful:
        result = result.with_keyframe(frame, keyframes[frame])
    return result


def _absent(target: Target, frames: np.ndarray) -> tuple[range, ...]:
    """Only where no old frame may have shown the target, since a blur skips these."""
    marked = np.zeros(len(frames), bool)
    absent = np.zeros(frames.max() + 1, bool)
    for stretch in target.absent:
        marked[stretch.start : stretch.stop] = True
        if len(now := frames[stretch.start : stretch.stop]):
            absent[now.min() : now.max() + 1] = True
    absent[frames[~marked]] = False
    return tuple(stretches(absent))


def _track(track: Track, keyframes: list[int], change: Difference, video: Video) -> Track:
    """Of the old frames that are now one, a keyframe is taken, or else the surest with a box.

    The channel that the keyframe was drawn on comes first, since another may show other things.
    """
    old = np.zeros((COLUMN_COUNT, max(track.extent, len(change.frames))), np.int32)
    for number, block in track.blocks.items():
        old[:, number * BLOCK_FRAMES : (number + 1) * BLOCK_FRAMES] = block.values
    rows = np.flatnonzero((old[STATE, : len(change.frames)] > 0) & (change.frames < video.length))
    seen = old[STATE, rows] != State.LOST
    channel = np.arange(len(change.frames)) - np.searchsorted(change.frames, change.frames)
    other = channel[rows] != channel[old[ORIGIN, rows]]
    rows = rows[np.lexsort((-old[SCORE, rows], other, ~seen, ~np.isin(rows, keyframes)))]
    frames, best = np.unique(change.frames[rows], return_index=True)
    rows = rows[best]

    values = old[:, rows]
    values[ORIGIN] = change.frames[values[ORIGIN]].clip(0, video.length - 1)
    corner, sides = values[BOX][:2], values[BOX][2:]
    corner -= np.array(change.corner, np.int32)[:, None] * SCALE
    hidden = ((corner + sides <= 0) | (corner >= np.array(video.size)[:, None] * SCALE)).any(0)
    values[STATE, hidden] = State.LOST

    blocks = {}
    for number in np.unique(frames // BLOCK_FRAMES).tolist():
        part = slice(*np.searchsorted(frames, np.array([number, number + 1]) * BLOCK_FRAMES))
        places = frames[part] % BLOCK_FRAMES
        columns, shapes = np.zeros((COLUMN_COUNT, BLOCK_FRAMES), np.int32), {}
        columns[:, places] = values[:, part]
        for place, row in zip(places.tolist(), rows[part].tolist(), strict=True):
            shape = track.blocks[row // BLOCK_FRAMES].shapes.get(row % BLOCK_FRAMES)
            if shape and columns[STATE, place] != State.LOST:
                shapes[place] = _cropped(shape, change.corner, video.size)
        blocks[number] = Block(columns, shapes)
    return Track(blocks)


def _cropped(shape: PackedMask, corner: tuple[int, int], size: tuple[int, int]) -> PackedMask:
    if shape.window[4:] == size:
        return shape
    left, top = shape.window[0] - corner[0], shape.window[1] - corner[1]
    x, y, w, h = map(int, Box(left, top, *shape.window[2:4]).clipped(*size))
    pixels = shape.pixels()[max(y - top, 0) :, max(x - left, 0) :][:h, :w]
    corners = (round(value - corner[n % 2], 3) for n, value in enumerate(shape.corners))
    bits = zlib.compress(np.packbits(pixels).tobytes())
    return PackedMask((x, y, w, h, *size), bits, tuple(corners))
