"""Selects an object on one frame by clicks."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from siamtrack.errors import InputError
from siamtrack.precise.patches import Window
from siamtrack.precise.sam import sam_for
from siamtrack.tracking.frames import as_bgr


class Selector:
    def __init__(
        self, frame: np.ndarray, model: str | Path | None = None, threads: int = 2
    ) -> None:
        self._frame = as_bgr(frame).copy()
        self._sam = sam_for(None if model is None else Path(model), threads)
        self._view = self._sam.encode(self._frame, Window(0, 0, *frame.shape[1::-1]))

    def mask(self, points: Iterable[tuple[float, float, bool]]) -> np.ndarray:
        """Of the object with all the clicks so far: x, y, and whether the point is inside it."""
        prompt = [(float(x), float(y), int(bool(inside))) for x, y, inside in points]
        height, width, _ = self._frame.shape
        for x, y, _ in prompt:
            if not (0 <= x <= width and 0 <= y <= height):
                raise InputError(f"the point {x:g},{y:g} lies outside the {width}x{height} frame")
        if not any(inside for *_, inside in prompt):
            return np.zeros((height, width), bool)
        best = max(self._sam.decode(self._view, prompt), key=lambda proposal: proposal.quality)
        return best.patch.mask(self._frame.shape)
