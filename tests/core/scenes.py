"""Generated footage with known truth."""

import cv2
import numpy as np

from siamtrack import Box
from siamtrack.geometry import overlap
from siamtrack.media.demo import scenery

RED, ORANGE, BLUE = (28, 34, 214), (24, 150, 236), (210, 90, 30)


def ground(size=(480, 320), seed=0):
    return scenery.deck(size, 50, np.random.default_rng(seed))


def other_scene(size=(480, 320), seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 9, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def put(image, centre, length=50, colour=RED):
    """Draws a ladybird and gives its box."""
    sprite = scenery.ladybird(length, colour, scenery.SEVEN_SPOTS)
    return Box.of_mask(scenery.lay(image, sprite, np.array(centre, float), 0, 1))


def walk(centres, size=(480, 320), length=50):
    """Frames and boxes of a ladybird at each centre; None leaves it out."""
    floor, frames, boxes = ground(size), [], []
    for centre in centres:
        frames.append(floor.copy())
        boxes.append(None if centre is None else put(frames[-1], centre, length))
    return frames, boxes


def line(start, end, count):
    return list(np.linspace(start, end, count))


def follow(tracker, frames, box):
    return [tracker.init(frames[0], box), *map(tracker.update, frames[1:])]


def overlaps(results, boxes):
    return np.array([overlap(r.box, box) for r, box in zip(results, boxes, strict=True) if box])
