"""Tiny clips with known truth, laid out as datasets, and a tracker that does as it is told."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from siamtrack.evaluation.datasets import Sequence
from siamtrack.geometry import Box
from siamtrack.media.demo import demo_clip
from siamtrack.media.writer import VideoWriter
from siamtrack.tracking.result import Result

TARGET, ELSEWHERE = Box(10.0, 10.0, 20.0, 10.0), Box(40.0, 30.0, 20.0, 10.0)


def numbered(index: int) -> np.ndarray:
    image = np.zeros((48, 64, 3), np.uint8)
    image[..., 0], image[..., 1] = index % 256, index // 256
    return image


def number_of(image: np.ndarray) -> int:
    return int(image[0, 0, 0]) + 256 * int(image[0, 0, 1])


def still(length: int, absent=(), name: str = "still") -> Sequence:
    boxes = [None if frame in absent else TARGET for frame in range(length)]
    return Sequence.from_frames(name, [numbered(frame) for frame in range(length)], boxes)


def scripted(misses=(), lost=(), box: Box = TARGET, score=lambda frame: 0.8):
    """A factory of trackers that give `box`, except on the frames in `misses`."""

    class Scripted:
        def init(self, frame, box):
            pass

        def update(self, frame):
            index = number_of(frame)
            return Result(ELSEWHERE if index in misses else box, score(index), index in lost)

    return Scripted


def write(path: Path, *lines: object) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def write_frames(folder: Path, numbers: range, digits: int = 8) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        cv2.imwrite(str(folder / f"{number:0{digits}d}.png"), numbered(number))


def write_masks(folder: Path, masks: list[np.ndarray]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, mask in enumerate(masks):
        Image.fromarray(mask).save(folder / f"{number:05d}.png")


def write_clip(folder: Path, frames: int = 14, seed: int = 0) -> np.ndarray:
    """The start of the demo clip as `video.mp4` with 1-based truth. Gives the 0-based boxes."""
    folder.mkdir(parents=True, exist_ok=True)
    images, boxes = zip(*demo_clip(frames, (480, 272), seed), strict=True)
    with VideoWriter(folder / "video.mp4", (480, 272), 30) as writer:
        for index, image in enumerate(images):
            writer.write(image, index / 30)
    write(folder / "groundtruth.txt", *(f"{x + 1},{y + 1},{w},{h}" for x, y, w, h in boxes))
    return np.array(boxes)
