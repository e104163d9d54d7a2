"""One target's results for every frame.

A track never changes. Writing to it gives a new one that shares all but one block of frames with
the old, so a snapshot costs nothing, whether it is for undo, for saving or for another thread.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum, IntFlag
from typing import NamedTuple

import numpy as np

from siamtrack.geometry import Box
from siamtrack.projects.packed_mask import PackedMask
from siamtrack.tracking.result import Result

BLOCK_FRAMES = 512
SCALE = 1000  # boxes and scores are kept in thousandths
LARGEST = 2**31 // SCALE
BOX, SCORE, STATE, ORIGIN, MARKS = slice(0, 4), 4, 5, 6, 7
COLUMN_COUNT = 8


class State(IntEnum):
    UNTRACKED = 0
    TRACKED = 1
    REFOUND = 2  # tracked, and the first such frame after a loss
    LOST = 3
    FILLED = 4  # lost at first, then tracked back to from a re-detection
    # Set by the user; a target lays these over its track.
    KEYFRAME = 5
    ABSENT = 6
    INTERPOLATED = 7


class Mark(IntFlag):
    DOUBTED = 1  # by the tracker
    CHECKED = 2  # the backward check has been here
    DISPUTED = 4  # by that check
    CUT = 8  # the target was lost here, as the scene changed
    CROWDED = 16  # doubtful or lost while its box touched another target's


DOUBTFUL = int(Mark.DOUBTED | Mark.DISPUTED)


class Columns(NamedTuple):
    """A run of frames, one row each."""

    boxes: np.ndarray  # [n, 4], NaN where the target has no box
    scores: np.ndarray  # NaN where nothing was tracked
    states: np.ndarray  # of State
    origins: np.ndarray  # the keyframe that each frame was tracked from
    marks: np.ndarray  # of Mark

    @property
    def doubtful(self) -> np.ndarray:
        return (self.marks & DOUBTFUL > 0) & self.visible

    @property
    def visible(self) -> np.ndarray:
        return ~np.isnan(self.boxes[:, 0])


@dataclass(frozen=True, eq=False)
class Block:
    values: np.ndarray  # int32, [COLUMN_COUNT, BLOCK_FRAMES]
    shapes: Mapping[int, PackedMask]  # by row
    alternatives: Mapping[int, tuple[Box, ...]] = field(default_factory=dict)  # by row


_EMPTY = Block(np.zeros((COLUMN_COUNT, BLOCK_FRAMES), np.int32), {})


@dataclass(frozen=True, eq=False)
class Track:
    blocks: Mapping[int, Block] = field(default_factory=dict)  # by frame // BLOCK_FRAMES

    @property
    def extent(self) -> int:
        """No frame from this one on has a result."""
        return (max(self.blocks, default=-1) + 1) * BLOCK_FRAMES

    def origin(self, frame: int) -> int:
        block, row = self._locate(frame)
        return int(block.values[ORIGIN, row])

    def shape(self, frame: int) -> PackedMask | None:
        block, row = self._locate(frame)
        return block.shapes.get(row)

    def has_mark(self, frame: int, mark: Mark) -> bool:
        block, row = self._locate(frame)
        return bool(int(block.values[MARKS, row]) & mark)

    def origins(self) -> set[int]:
        """The keyframes that results were tracked from."""
        used = (block.values[ORIGIN, block.values[STATE] > 0] for block in self.blocks.values())
        return set().union(*(np.unique(origins).tolist() for origins in used))

    def result(self, frame: int, masks: bool = True) -> Result | None:
        block, row = self._locate(frame)
        *box, score, state, _, marks = block.values[:, row].tolist()
        if state == State.UNTRACKED:
            return None
        shape = block.shapes.get(row)
        return Result(
            Box(*(value / SCALE for value in box)),
            score / SCALE,
            lost=state == State.LOST,
            refound=state == State.REFOUND,
            mask=shape.mask() if shape and masks else None,
            rotated_box=shape.rotated_box() if shape else None,
            doubtful=bool(marks & DOUBTFUL) and state != State.LOST,
            alternatives=block.alternatives.get(row, ()),
        )

    def alternatives(self) -> dict[int, tuple[Box, ...]]:
        """The other places where the target may be, for each frame that has any."""
        return {
            number * BLOCK_FRAMES + row: boxes
            for number, block in self.blocks.items()
            for row, boxes in block.alternatives.items()
        }

    def columns(self, start: int, stop: int) -> Columns:
        values = self._values(start, stop)
        boxes, scores, states = values[BOX].T / SCALE, values[SCORE] / SCALE, values[STATE]
        scores[states == State.UNTRACKED] = np.nan
        boxes[(states == State.UNTRACKED) | (states == State.LOST)] = np.nan
        return Columns(boxes, scores, states, values[ORIGIN], values[MARKS])

    def guesses(self, start: int, stop: int) -> np.ndarray:
        """The boxes of these frames, with the best guess where the target is lost."""
        return self._values(start, stop)[BOX].T / SCALE

    def written(self, frame: int, result: Result, origin: int, filled: bool = False) -> Track:
        block, row = self._locate(frame)
        seen = State.FILLED if filled else State.REFOUND if result.refound else State.TRACKED
        state = State.LOST if result.lost else seen
        values, shapes = block.values.copy(), dict(block.shapes)
        marks = Mark.DOUBTED if result.doubtful and not result.lost else 0
        values[:, row] = *map(_thousandths, (*result.box, result.score)), state, origin, marks
        shapes.pop(row, None)
        if shape := PackedMask.of(result):
            shapes[row] = shape
        others = block.alternatives
        if result.alternatives or row in others:
            others = {key: boxes for key, boxes in others.items() if key != row}
            others |= {row: tuple(map(_stored, result.alternatives))} if result.alternatives else {}
        return Track({**self.blocks, frame // BLOCK_FRAMES: Block(values, shapes, others)})

    def marked(self, frames: np.ndarray, mark: Mark) -> Track:
        """With this mark added to those of these frames, which all have results."""
        blocks = dict(self.blocks)
        for number, rows, _ in by_block(frames):
            values = blocks[number].values.copy()
            values[MARKS, rows] |= int(mark)
            blocks[number] = replace(blocks[number], values=values)
        return Track(blocks)

    def without(self, frames: np.ndarray) -> Track:
        """With these frame numbers untracked again."""
        return self.overlaid(Track(), frames)

    def overlaid(self, other: Track, frames: np.ndarray) -> Track:
        """With whatever the other track has on these frames, which may be nothing."""
        blocks = dict(self.blocks)
        for number, rows, _ in by_block(frames):
            own, new = blocks.get(number, _EMPTY), other.blocks.get(number, _EMPTY)
            if not (own.values[STATE, rows].any() or new.values[STATE, rows].any()):
                continue
            values, taken = own.values.copy(), set(rows.tolist())
            values[:, rows] = new.values[:, rows]
            shapes = _mixed(own.shapes, new.shapes, taken)
            blocks[number] = Block(
                values, shapes, _mixed(own.alternatives, new.alternatives, taken)
            )
            if not values.any():
                del blocks[number]
        return Track(blocks)

    def with_origin(self, frames: np.ndarray, origin: int) -> Track:
        """As if these frames, which all have results, had been tracked from that keyframe."""
        return self._with(frames, ORIGIN, np.full(len(frames), origin))

    def with_boxes(self, frames: np.ndarray, boxes: np.ndarray) -> Track:
        """With these boxes on these frames, which all have results."""
        return self._with(frames, BOX, (boxes.T.clip(-LARGEST, LARGEST) * SCALE).round())

    def _with(self, frames: np.ndarray, column: int | slice, new: np.ndarray) -> Track:
        blocks = dict(self.blocks)
        for number, rows, places in by_block(frames):
            values = blocks[number].values.copy()
            values[column, rows] = new[..., places]
            blocks[number] = replace(blocks[number], values=values)
        return Track(blocks)

    def _values(self, start: int, stop: int) -> np.ndarray:
        return joined(lambda number: self.blocks.get(number, _EMPTY).values, start, stop)

    def _locate(self, frame: int) -> tuple[Block, int]:
        number, row = divmod(frame, BLOCK_FRAMES)
        return self.blocks.get(number, _EMPTY), row


def by_block(frames: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each block's number, with the rows in it of these frames, and their places in `frames`."""
    order = np.argsort(frames, kind="stable")
    numbers, rows = np.divmod(frames[order], BLOCK_FRAMES)
    touched, starts = np.unique(numbers, return_index=True)
    parts = np.split(rows, starts[1:]), np.split(order, starts[1:])
    return zip(touched.tolist(), *parts, strict=False)


def joined(block: Callable[[int], np.ndarray], start: int, stop: int) -> np.ndarray:
    """A copy of frames `start` to `stop`, exclusive, from blocks that have a column a frame."""
    first, offset = divmod(start, BLOCK_FRAMES)
    values = np.hstack(list(map(block, range(first, max(start, stop) // BLOCK_FRAMES + 1))))
    return values[:, offset : offset + max(stop - start, 0)]


def _mixed[T](own: Mapping[int, T], new: Mapping[int, T], taken: set[int]) -> dict[int, T]:
    kept = {row: value for row, value in own.items() if row not in taken}
    return kept | {row: value for row, value in new.items() if row in taken}


def _thousandths(value: float) -> int:
    return round(min(max(value, -LARGEST), LARGEST) * SCALE)


def _stored(box: Box) -> Box:
    return Box(*(_thousandths(value) / SCALE for value in box))
