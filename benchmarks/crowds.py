"""Identical objects that cross under a panning camera: how many end on their own object?

python benchmarks/crowds.py
"""

import argparse
from functools import partial

import cv2
import numpy as np
from common import print_table
from variants import Variant

from siamtrack import update_all, update_together
from siamtrack.executor import open_executor
from siamtrack.geometry import overlap

WIDTH, HEIGHT, FRAMES, OBJECTS = 640, 360, 120, 8


def crowd(seed: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Frames, and boxes [frames, objects, 4]. Each disc crosses the middle on a gentle curve."""
    random = np.random.default_rng(seed)
    layers = (random.normal(0, 22, (cells, 2 * cells, 3)) for cells in (8, 30, 120))
    ground = sum(cv2.resize(layer, (2 * WIDTH, 2 * HEIGHT)) for layer in layers)
    ground = (110 + 0.4 * ground + 0.6 * ground[..., :1]).clip(0, 255).astype(np.uint8)
    radius, colour = random.uniform(8, 16), random.permutation([235, 40, random.uniform(0, 255)])
    time = np.linspace(0, 1, FRAMES)[:, None, None]
    angles = (np.arange(OBJECTS) + random.uniform(-0.3, 0.3, OBJECTS)) * 2 * np.pi / OBJECTS
    starts, ends = (
        np.stack([np.cos(turn), np.sin(turn)], 1) * (210, 125)
        for turn in (angles, angles + np.pi + random.uniform(-0.6, 0.6, OBJECTS))
    )
    progress = time ** random.uniform(0.8, 1.25, (OBJECTS, 1))
    bends = random.normal(0, 25, (OBJECTS, 2)) * np.sin(np.pi * time)
    pan = (75, 28) * np.sin(2 * np.pi * (random.uniform(1, 3, 2) * time + random.random(2)))
    pan += random.normal(0, 1.2, pan.shape)
    centres = starts + progress * (ends - starts) + bends - pan + (WIDTH / 2, HEIGHT / 2)
    frames = []
    for (shift,), places in zip(pan, centres, strict=True):
        frame = cv2.getRectSubPix(ground, (WIDTH, HEIGHT), np.add((WIDTH, HEIGHT), shift))
        for place in (16 * (places - 0.5)).round().astype(int).tolist():
            cv2.circle(frame, place, round(16 * radius), colour.tolist(), -1, cv2.LINE_AA, 4)
            cv2.circle(frame, place, round(16 * radius), (30, 30, 30), 1, cv2.LINE_AA, 4)
        frames.append(frame)
    return frames, np.concatenate([centres - radius, np.full_like(centres, 2 * radius)], 2)


def own_objects(names: list[str], seed: int) -> np.ndarray:
    """For each tracker, the share of targets that end on their own disc, alone and together."""
    frames, boxes = crowd(seed)
    shares = np.zeros((len(names), len(UPDATES)))
    for row, column in np.ndindex(shares.shape):
        variant = Variant(names[row])
        trackers = [Variant(names[row]).tracker for _ in range(OBJECTS)]
        for tracker, box in zip(trackers, boxes[0], strict=True):
            variant.changed(tracker.init, frames[0], box)
        *_, last = (variant.changed(UPDATES[column], trackers, frame) for frame in frames[1:])
        shares[row, column] = np.mean(overlap([result.box for result in last], boxes[-1]) > 0.5)
    return shares


UPDATES = (update_all, update_together)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trackers", default="attention", help="heads and variants, with commas")
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 125), metavar=("FROM", "TO"))
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    names = args.trackers.split(",")
    with open_executor(args.workers) as pool:
        shares = np.array(list(pool.map(partial(own_objects, names), range(*args.seeds))))
    means, errors = shares.mean(0), shares.std(0, ddof=1) / np.sqrt(len(shares))
    print_table(
        ["Tracker", "Each alone", "Together"],
        (
            [name, *map("{:.0%} ± {:.0%}".format, mean, error, strict=True)]
            for name, mean, error in zip(names, means, errors, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
