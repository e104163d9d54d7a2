"""A target's keyframe boxes, which an import may put on every frame."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from siamtrack.geometry import Box
from siamtrack.projects.track import BLOCK_FRAMES, by_block, joined

_EMPTY = np.full((4, BLOCK_FRAMES), np.nan)


class Keyframes(Mapping[int, Box]):
    """By frame, in order. Like a track, it never changes, and an edit copies only its own block."""

    def __init__(self, blocks: Mapping[int, np.ndarray] | None = None) -> None:
        self._blocks = blocks or {}  # by frame // BLOCK_FRAMES; NaN where a frame has no box

    @classmethod
    def of(cls, boxes: Mapping[int, Box]) -> Keyframes:
        return cls().written(np.array(list(boxes), int), np.reshape(list(boxes.values()), (-1, 4)))

    @cached_property
    def frames(self) -> np.ndarray:
        parts = [
            np.flatnonzero(~np.isnan(block[0])) + number * BLOCK_FRAMES
            for number, block in sorted(self._blocks.items())
        ]
        return np.concatenate([np.zeros(0, int), *parts])

    def within(self, stretch: range) -> np.ndarray:
        return self.frames[slice(*self.frames.searchsorted((stretch.start, stretch.stop)))]

    def boxes(self, start: int, stop: int) -> np.ndarray:
        """A row for each frame from `start` to `stop`, exclusive: NaN unless it is a keyframe."""
        return joined(lambda number: self._blocks.get(number, _EMPTY), start, stop).T

    def written(self, frames: np.ndarray, boxes: np.ndarray) -> Keyframes:
        """A box of NaN removes its keyframe."""
        blocks = dict(self._blocks)
        for number, rows, places in by_block(frames):
            block = blocks.pop(number, _EMPTY).copy()
            block[:, rows] = boxes[places].T
            if not np.isnan(block[0]).all():
                blocks[number] = block
        return Keyframes(blocks)

    def without(self, frames: np.ndarray) -> Keyframes:
        return self.written(frames, np.full((len(frames), 4), np.nan))

    def __getitem__(self, frame: int) -> Box:
        if frame not in self:
            raise KeyError(frame)
        number, row = divmod(frame, BLOCK_FRAMES)
        return Box(*self._blocks[number][:, row].tolist())

    def __contains__(self, frame: object) -> bool:
        if not isinstance(frame, int | np.integer):
            return False
        number, row = divmod(int(frame), BLOCK_FRAMES)
        return number in self._blocks and not math.isnan(self._blocks[number].item(0, row))

    def __iter__(self) -> Iterator[int]:
        return iter(self.frames.tolist())

    def __len__(self) -> int:
        return len(self.frames)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Keyframes):
            return super().__eq__(other)
        return self._blocks.keys() == other._blocks.keys() and all(
            block is other._blocks[number] or np.array_equal(block, other._blocks[number], True)
            for number, block in self._blocks.items()
        )

    def __repr__(self) -> str:
        return f"Keyframes({dict(self)})"
