"""Selects an object on one frame by clicks."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import Box
from siamtrack.precise.patches import Window
from siamtrack.precise.sam import (
    BOTTOM_RIGHT,
    INSIDE,
    OUTSIDE,
    TOP_LEFT,
    Prompt,
    Proposal,
    View,
    sam_for,
)
from siamtrack.tracking.frames import as_bgr

CONTEXT = 1.5  # a close-up's margins together, in mean sides of the object
LEAST_ZOOM = 1.7  # a close-up that enlarges less is not worth its time
WHOLE = 0.1  # the merit of a first mask's log area: people track objects more often than parts


class Selector:
    """The whole frame shows which object is meant, and a close-up gives a small one's outline."""

    def __init__(
        self, frame: np.ndarray, model: str | Path | None = None, threads: int = 2
    ) -> None:
        self._sam = sam_for(None if model is None else Path(model), threads)
        self._frame = as_bgr(frame).copy()
        self._whole = self._sam.encode(self._frame, Window(0, 0, *self._frame.shape[1::-1]))
        self._prompt: Prompt = []
        self._answers: list[Proposal] = []  # after each of its clicks

    def mask(self, points: Iterable[tuple[float, float, bool]]) -> np.ndarray:
        """Of the object with all the clicks so far: x, y, and whether the point is inside it.

        The same clicks always give the same mask. Only those that are new cost time.
        """
        prompt = [(float(x), float(y), INSIDE if inside else OUTSIDE) for x, y, inside in points]
        height, width, _ = self._frame.shape
        for x, y, _ in prompt:
            if not (0 <= x <= width and 0 <= y <= height):
                raise InputError(f"the point {x:g},{y:g} lies outside the {width}x{height} frame")
        first = next((point for point in prompt if point[2] == INSIDE), None)
        if first is None:
            return np.zeros((height, width), bool)
        prompt.insert(0, prompt.pop(prompt.index(first)))
        while self._prompt[: len(self._answers)] != prompt[: len(self._answers)]:
            self._answers.pop()
        self._prompt = prompt
        for count in range(len(self._answers), len(prompt)):
            self._answers.append(self._answer(prompt[: count + 1]))
        return self._answers[-1].patch.mask(self._frame.shape)

    def _answer(self, prompt: Prompt) -> Proposal:
        """Encodes one close-up at most."""
        last = self._answers[-1] if self._answers else None
        x, y, _ = prompt[-1]
        view = last.view if last and last.view.window.holds(x, y) else self._whole
        best = self._best(view, prompt, last)
        if best.patch.is_cut_off(self._frame.shape):
            best = self._best(self._whole, prompt, last)
        if (box := best.patch.box) is None:
            return best
        marked = np.array([box.corners[:2], box.corners[2:], *(p[:2] for p in prompt if p[2])])
        (left, top), (right, bottom) = marked.min(0).tolist(), marked.max(0).tolist()
        window = Window.around(Box.between(left, top, right, bottom), CONTEXT, self._frame.shape)
        if window.w * window.h * LEAST_ZOOM**2 > best.view.window.w * best.view.window.h:
            return best
        # From close by, a click alone would mean some detail of the object.
        corners = (left, top, TOP_LEFT), (right, bottom, BOTTOM_RIGHT)
        closer = self._best(self._sam.encode(self._frame, window), prompt, best, corners)
        return closer if closer.patch.box else best

    def _best(
        self, view: View, clicks: Prompt, last: Proposal | None, corners: Prompt = ()
    ) -> Proposal:
        """The surest of the masks that obey most clicks. A close-up's must be like the last."""
        clicks = [click for click in clicks if view.window.holds(*click[:2])]

        def merit(proposal: Proposal) -> tuple[int, float]:
            patch = proposal.patch
            obeyed = sum(patch.covers(x, y) == (label == INSIDE) for x, y, label in clicks)
            if last is None:
                return obeyed, proposal.quality + WHOLE * np.log1p((patch.logits > 0).sum())
            return obeyed, proposal.quality + (patch.overlap(last.patch) if corners else 0)

        proposals = self._sam.decode(view, [*corners, *clicks], last.patch if last else None)
        return max(proposals, key=merit)
