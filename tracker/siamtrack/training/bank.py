"""Training frames in one flat array, so that a device can sample them without the host."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from siamtrack.geometry import Box


class Item(NamedTuple):
    """One object in a scene."""

    label: str
    boxes: Sequence[Box | None]  # one a frame
    bit: int | None = None  # which bit of the fourth channel holds its mask
    identity: str | None = None  # shared by the scenes that show the same object


@dataclass(frozen=True)
class SceneFrames:
    frames: Sequence[np.ndarray]  # each uint8 [height, width, 4]: RGB and the object bits
    items: Sequence[Item]


@dataclass(frozen=True)
class Scene:
    """A still or a few frames of a shot, not yet read."""

    source: str
    most_pixels: int
    read: Callable[[np.random.Generator], SceneFrames]


@dataclass(frozen=True)
class Bank:
    pixels: np.ndarray  # int32, one a pixel: bytes R, G, B and the object bits
    sightings: np.ndarray  # rows: offset, width, height, object bit value or 0, cx, cy, w, h
    tracks: np.ndarray  # rows, by label: first sighting, sightings, source, identity, scene
    sources: list[str]


def choose_scenes(scenes: Sequence[Scene], most_bytes: float, seed: Sequence[int]) -> list[Scene]:
    """A random part that fits in memory, in the order given; all of them if they fit."""
    order = np.random.default_rng(seed).permutation(len(scenes))
    used = np.cumsum([4 * scenes[index].most_pixels for index in order])
    return [scenes[index] for index in sorted(order[: max(1, int((used <= most_bytes).sum()))])]


def load_bank(scenes: Sequence[Scene], seed: Sequence[int] = (0,), threads: int = 1) -> Bank:
    pixels = np.empty(sum(scene.most_pixels for scene in scenes), np.int32)
    sources = sorted({scene.source for scene in scenes})
    sightings: list[tuple[float, ...]] = []
    tracks: list[tuple[int, ...]] = []
    identities: dict[object, int] = {}
    labels, end = [], 0

    def read(index: int) -> SceneFrames:
        return scenes[index].read(np.random.default_rng([*seed, index]))

    with ThreadPoolExecutor(threads) as pool:
        for number, clip in enumerate(pool.map(read, range(len(scenes)))):
            places = []
            for frame in clip.frames:
                height, width = frame.shape[:2]
                pixels[end : end + height * width] = frame.view(np.int32).ravel()
                places.append((end, width, height))
                end += height * width
            for item in clip.items:
                bit = 0 if item.bit is None else 1 << item.bit
                seen = [
                    (*place, bit, *box.centre, box.w, box.h)
                    for place, box in zip(places, item.boxes, strict=True)
                    if box
                ]
                if seen:
                    identity = identities.setdefault(item.identity or len(tracks), len(tracks))
                    source = sources.index(scenes[number].source)
                    tracks.append((len(sightings), len(seen), source, identity, number))
                    labels.append(item.label)
                    sightings += seen
    by_label = np.argsort(labels, kind="stable")
    return Bank(pixels[:end], np.array(sightings), np.array(tracks)[by_label], sources)
