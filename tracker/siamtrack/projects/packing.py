"""Tracks, masks and dense keyframes as the project file holds them."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import Box, overlap
from siamtrack.projects.keyframes import Keyframes
from siamtrack.projects.packed_mask import DAMAGED, PackedMask
from siamtrack.projects.track import (
    BLOCK_FRAMES,
    COLUMN_COUNT,
    MARKS,
    SCALE,
    STATE,
    Block,
    State,
    Track,
)
from siamtrack.projects.video import Video

MOST_ALTERNATIVES = 1024  # a frame, on average over a block

# Blocks never change, so a save packs only those that are new since the last one.
_packed: WeakKeyDictionary[Block, dict[str, Any]] = WeakKeyDictionary()


def pack_track(track: Track) -> list[dict[str, Any]]:
    blocks = sorted(track.blocks.items())
    return [{"start": number * BLOCK_FRAMES, **_pack_block(block)} for number, block in blocks]


def unpack_track(records: list[dict[str, Any]], video: Video) -> Track:
    return Track(dict(_unpack_block(record, video) for record in records))


def pack_keyframes(keyframes: Keyframes) -> str:
    frames = keyframes.frames
    table = np.vstack([frames, keyframes.boxes(0, frames.max(initial=0) + 1)[frames].T])
    return _pack_numbers(table, "<f8")


def unpack_keyframes(text: str, video: Video) -> Keyframes:
    table = _unpack_numbers(text, 5 * video.length, "<f8").reshape(5, -1)
    frames, boxes = table[0], table[1:].T
    sound = (
        np.isfinite(table).all() and (np.diff(frames, prepend=-1, append=video.length) >= 1).all()
    )
    if not (sound and (overlap(boxes, (0, 0, *video.size)) > 0).all()):
        raise ValueError("its packed keyframes are damaged")
    return Keyframes().written(frames.astype(int), boxes)


def pack_masks(masks: Mapping[int, PackedMask]) -> list[str]:
    return [_pack_shape(number, shape) for number, shape in sorted(masks.items())]


def unpack_masks(texts: list[str], video: Video) -> dict[int, PackedMask]:
    return dict(_unpack_shape(text, video.size) for text in texts)


def _pack_block(block: Block) -> dict[str, Any]:
    if block not in _packed:
        _packed[block] = {
            "columns": _pack_numbers(block.values),
            "masks": pack_masks(block.shapes),
        }
        if block.alternatives:
            _packed[block]["alternatives"] = _pack_alternatives(block.alternatives)
    return _packed[block]


def _pack_numbers(numbers: np.ndarray, kind: str = "<i4") -> str:
    return b64encode(zlib.compress(numbers.astype(kind).tobytes(), 1)).decode()


def _unpack_numbers(text: str, most: int, kind: str = "<i4") -> np.ndarray:
    inflater = zlib.decompressobj()
    data = inflater.decompress(b64decode(text), most * np.dtype(kind).itemsize + 1)
    if not inflater.eof:
        raise ValueError("its results are damaged")
    return np.frombuffer(data, kind)


def _pack_alternatives(alternatives: Mapping[int, tuple[Box, ...]]) -> str:
    table = [(row, *box) for row, boxes in sorted(alternatives.items()) for box in boxes]
    return _pack_numbers(np.multiply(table, (1, SCALE, SCALE, SCALE, SCALE)).T.round())


def _unpack_alternatives(text: str) -> dict[int, tuple[Box, ...]]:
    table = _unpack_numbers(text, 5 * BLOCK_FRAMES * MOST_ALTERNATIVES).reshape(5, -1)
    found: dict[int, list[Box]] = {}
    for row, box in zip(table[0].tolist(), (table[1:].T / SCALE).tolist(), strict=True):
        found.setdefault(row, []).append(Box(*box))
    return {row: tuple(boxes) for row, boxes in found.items()}


def _pack_shape(row: int, shape: PackedMask) -> str:
    numbers = (row, *shape.window[:4], *shape.corners)
    return " ".join([b64encode(shape.bits).decode(), *map(str, numbers)])


def _unpack_shape(text: str, size: tuple[int, int]) -> tuple[int, PackedMask]:
    bits, *numbers = text.split()
    row, x, y, w, h = map(int, numbers[:5])
    inside = min(x, y, w, h) >= 0 and x + w <= size[0] and y + h <= size[1]
    if not inside or len(numbers) not in (5, 13):
        raise ValueError("a mask is damaged")
    return row, PackedMask((x, y, w, h, *size), b64decode(bits), tuple(map(float, numbers[5:])))


def _unpack_block(record: dict[str, Any], video: Video) -> tuple[int, Block]:
    number, offset = divmod(int(record["start"]), BLOCK_FRAMES)
    values = _unpack_numbers(record["columns"], COLUMN_COUNT * BLOCK_FRAMES)
    if len(values) == MARKS * BLOCK_FRAMES:  # version 1 has no marks
        values = np.concatenate([values, np.zeros(BLOCK_FRAMES, values.dtype)])
    values = values.reshape(COLUMN_COUNT, BLOCK_FRAMES)
    others = _unpack_alternatives(record["alternatives"]) if "alternatives" in record else {}
    sound = 0 <= values[STATE].min() <= values[STATE].max() <= State.FILLED
    sound &= all(0 <= row < BLOCK_FRAMES for row in others)
    if offset or not 0 <= number * BLOCK_FRAMES < video.length or not sound:
        raise ValueError(f"the results from frame {record['start']} are damaged")
    block = Block(values, _LazyMasks(record["masks"], video), others)
    _packed[block] = {key: value for key, value in record.items() if key != "start"}
    return number, block


class _LazyMasks(Mapping[int, PackedMask]):
    """Unpacked on first use, so that a long project with masks opens quickly."""

    def __init__(self, texts: list[str], video: Video) -> None:
        self._texts, self._video = texts, video

    def __getitem__(self, row: int) -> PackedMask:
        return self._shapes[row]

    def __iter__(self) -> Iterator[int]:
        return iter(self._shapes)

    def __len__(self) -> int:
        return len(self._shapes)

    @cached_property
    def _shapes(self) -> dict[int, PackedMask]:
        try:
            return unpack_masks(self._texts, self._video)
        except AttributeError, TypeError, ValueError:
            raise InputError(DAMAGED) from None
