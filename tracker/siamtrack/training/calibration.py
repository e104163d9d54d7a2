"""Generated pictures that drive the backbone as photographs do, to set its 8-bit ranges."""

from typing import Any

import cv2
import numpy as np

from siamtrack.crops import PADDING


def dead_leaves(random: np.random.Generator, side: int) -> np.ndarray:
    """Overlapping shapes of all sizes, which have the edge statistics of natural scenes."""
    image: np.ndarray = np.full((side, side, 3), random.uniform(0, 255), np.uint8)
    saturation, contrast, base = (
        random.uniform(5, 60),
        random.uniform(20, 90),
        random.uniform(60, 190),
    )
    for radius in np.sort(1.5 / random.uniform(0.015, 1, random.integers(20, 600)))[::-1]:
        colour = base + contrast * random.normal() + saturation * random.normal(size=3)
        shape: Any = (
            random.uniform(0, side, 2),
            2 * radius * random.uniform(0.2, 2, 2),
            random.uniform(0, 180),
        )
        if random.random() < 0.5:
            cv2.ellipse(image, shape, colour.tolist(), cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(
                image, cv2.boxPoints(shape).astype(int), colour.tolist(), cv2.LINE_AA
            )
    image = cv2.GaussianBlur(image, (0, 0), np.exp(random.uniform(-1.5, 1)))
    if random.random() < 0.25:
        image[: random.integers(side // 2)] = PADDING
    return np.rot90(image, int(random.integers(4)))


def calibration_crops(count: int, side: int) -> np.ndarray:
    random = np.random.default_rng(0)
    return np.stack(
        [cv2.cvtColor(dead_leaves(random, side).copy(), cv2.COLOR_BGR2BGRA) for _ in range(count)]
    )
