"""Harder clips made from a dataset's own: stresses, and stretches without the target."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

STRESS_FRAMES = 200
SLID_FRAMES, SLIDE, NOISE = 60, 12.0, 3  # frames, half the pixels moved, and a deviation
PRESENT, ABSENT, SPELLS = 40, 20, 3  # frames with the target, frames without it, absences a clip


class Clip(NamedTuple):
    name: str
    frames: list[np.ndarray]
    boxes: np.ndarray  # NaN rows where the target is absent

    def part(self, frames: slice) -> Clip:
        return Clip(self.name, self.frames[frames], self.boxes[frames])

    def random(self) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(self.name.encode()))


def shrunk(clip: Clip) -> Clip:
    """Until the target is typically 8 to 12 px across."""
    clip = clip.part(slice(STRESS_FRAMES))
    side = np.nanmedian(np.sqrt(clip.boxes[:, 2] * clip.boxes[:, 3]))
    old = np.array(clip.frames[0].shape[1::-1])
    new = (old * min(1, clip.random().uniform(8, 12) / side)).round().astype(int)
    frames = [cv2.resize(frame, new, interpolation=cv2.INTER_AREA) for frame in clip.frames]
    return Clip(clip.name, frames, clip.boxes * np.tile(new / old, 2))


def rotated(clip: Clip) -> Clip:
    """By 2 degrees a frame about the target. Its box is that of the ellipse inside the old one."""
    clip, frames, boxes = clip.part(slice(STRESS_FRAMES)), [], []
    pivot = np.zeros(2)
    for index, (frame, box) in enumerate(zip(clip.frames, clip.boxes, strict=True)):
        centre = box[:2] + box[2:] / 2
        pivot = pivot if np.isnan(centre[0]) else centre
        turn = cv2.getRotationMatrix2D((pivot - 0.5).tolist(), 2 * index, 1)
        frames.append(cv2.warpAffine(frame, turn, frame.shape[1::-1]))
        size = np.linalg.norm(turn[:, :2] * box[2:], axis=1)
        boxes.append([*(centre - size / 2), *size])
    return Clip(clip.name, frames, np.array(boxes))


def blurred(clip: Clip) -> Clip:
    """After the first frame, by streaks of up to half the target's size."""
    clip, random = clip.part(slice(STRESS_FRAMES)), clip.random()
    side = np.nanmedian(np.sqrt(clip.boxes[:, 2] * clip.boxes[:, 3]))
    streaks = 1 + 2 * (
        random.uniform(0, side / 4, (len(clip.frames), 2))
        * random.permuted(np.tile([1, 0.2], (len(clip.frames), 1)), axis=1)
    ).astype(int)
    streaks[0] = 1
    return clip._replace(
        frames=[cv2.blur(*pair) for pair in zip(clip.frames, streaks, strict=True)]
    )


def slid(clip: Clip) -> Clip:
    """The first frame alone, moved by up to 2 px a frame, with fresh noise on each."""
    picture, random, frames = clip.frames[0], clip.random(), []
    cv2.setRNGSeed(int(random.integers(1 << 30)))
    angles = np.arange(SLID_FRAMES)[:, None] * random.uniform(0.04, 0.12, 2)
    inward = np.where(clip.boxes[0, :2] * 2 + clip.boxes[0, 2:] < picture.shape[1::-1], 1, -1)
    path = SLIDE * (1 - np.cos(angles)) * inward  # so that the target stays in the picture
    noise = np.empty(picture.shape, np.int16)
    for x, y in path:
        move = np.array([[1, 0, x], [0, 1, y]])
        size, border = picture.shape[1::-1], cv2.BORDER_REFLECT
        frame = cv2.warpAffine(picture, move, size, flags=cv2.INTER_CUBIC, borderMode=border)
        frames.append(cv2.add(frame, cv2.randn(noise, (0,) * 3, (NOISE,) * 3), dtype=cv2.CV_8U))
    return Clip(clip.name, frames, clip.boxes[0] + np.pad(path, ((0, 0), (0, 2))))


def every_third(clip: Clip) -> Clip:
    return clip.part(slice(None, 3 * STRESS_FRAMES, 3))


STRESSES: dict[str, Callable[[Clip], Clip]] = {
    "shrunk": shrunk,
    "rotated": rotated,
    "blurred": blurred,
    "every third frame": every_third,
}


def with_absences(clip: Clip, other: list[np.ndarray], first_kind: int) -> Clip:
    """The clip runs on while the target is spliced away, covered, or shifted out of view.

    After a shift the view returns to another place, and stays there.
    """
    clip, random = clip.part(slice(SPELLS * (PRESENT + ABSENT) + PRESENT)), clip.random()
    size = np.array(clip.frames[0].shape[1::-1])
    frames, boxes, offset = [], clip.boxes.copy(), np.zeros(2)
    for index, frame in enumerate(clip.frames):
        spell, moment = divmod(index, PRESENT + ABSENT)
        moment, kind = moment - PRESENT, (first_kind + spell) % 3
        stretch = clip.boxes[index - moment :][:ABSENT] if moment >= 0 else clip.boxes[:0]
        if (
            len(stretch) < ABSENT
            or index - moment + ABSENT + 15 > len(boxes)
            or np.isnan(stretch).any()
        ):
            frames.append(_shifted(frame, offset))
            boxes[index, :2] += offset
            continue
        boxes[index] = np.nan
        if kind == 0:
            frames.append(cv2.resize(other[moment % len(other)], size))
        elif kind == 1:
            frames.append(_shifted(_covered(frame, stretch[moment], other[0]), offset))
        else:
            x, _, w, _ = stretch[moment]
            leftwards = stretch[0, 0] + stretch[0, 2] / 2 < size[0] / 2
            away = -(x + w + 4) if leftwards else size[0] - x + 4
            frames.append(_shifted(frame, np.array([away, offset[1]]), scenery=other[0]))
            if moment == ABSENT - 1:
                offset = _elsewhere(clip.boxes[index:], size, random)
    return Clip(clip.name, frames, boxes)


def _elsewhere(boxes: np.ndarray, size: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A shift of up to 40% of the picture that keeps all these boxes in view."""
    low = np.clip(-np.nanmin(boxes[:, :2], 0), -0.4 * size, 0)
    high = np.clip(size - np.nanmax(boxes[:, :2] + boxes[:, 2:], 0), 0, 0.4 * size)
    return (np.where(-low > high, low, high) * random.uniform(0.6, 1, 2)).round()


def _shifted(
    frame: np.ndarray, offset: np.ndarray, scenery: np.ndarray | None = None
) -> np.ndarray:
    if not offset.any():
        return frame
    size = frame.shape[1::-1]
    behind = np.zeros_like(frame) if scenery is None else cv2.resize(scenery, size)
    warp = np.c_[np.eye(2), offset.round()]
    return cv2.warpAffine(frame, warp, size, behind, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)


def _covered(frame: np.ndarray, box: np.ndarray, scenery: np.ndarray) -> np.ndarray:
    """A piece of other footage over the target, reaching 15% past each side."""
    left, top = np.maximum(box[:2] - 0.15 * box[2:], 0).astype(int)
    right, bottom = np.maximum(box[:2] + 1.15 * box[2:] + 1, 0).astype(int)
    covered = frame.copy()
    if (patch := covered[top:bottom, left:right]).size:
        patch[:] = cv2.resize(
            scenery[: len(scenery) // 2, : scenery.shape[1] // 2], patch.shape[1::-1]
        )
    return covered
