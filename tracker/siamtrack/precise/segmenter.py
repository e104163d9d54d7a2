"""Finds one object's mask in a crop, from SAM's memories of its first and its recent masks."""

from collections import deque
from typing import Any, NamedTuple

import cv2
import numpy as np

from siamtrack.geometry import Box, overlap
from siamtrack.precise.model import CELLS, SIDE
from siamtrack.precise.patches import Patch, Window, mean_side
from siamtrack.precise.sam import BOTTOM_RIGHT, TOP_LEFT, Proposal, sam_for
from siamtrack.settings import Settings

CONTEXT = 0.8, 2.0  # a crop's margins together, in mean sides of a large target and a small one
MARGINS = 120  # frame pixels of those margins, between these limits
LEAST_FIT = 0.3  # an overlap with its box, under which a prompted mask is of something else
RECENT = 3  # memories beside the first
POINTERS = 15  # recent ones; the most that SAM was trained with
SPARSE = 2  # away from the mask, a memory keeps one cell in this many each way


class Memory(NamedTuple):
    rows: np.ndarray
    cells: np.ndarray  # the place of each row
    bias: np.ndarray  # the logarithm of how many cells it stands for


class Segmenter:
    def __init__(self, settings: Settings) -> None:
        self._source = settings.model, settings.threads
        self.sam = sam_for(*self._source)
        self.first: tuple[Memory, np.ndarray] | None = None  # with its pointer
        self.recent: deque[Memory] = deque(maxlen=RECENT)
        self.pointers: deque[np.ndarray] = deque(maxlen=POINTERS)

    def prompt(self, frame: np.ndarray, box: Box, mask: np.ndarray | None = None) -> Patch:
        """Takes the mask, or else that of the object in the box, as certain."""
        if mask is not None:
            box = Box.of_mask(mask) or box
        box = box.clipped(*frame.shape[1::-1])
        view = self.sam.encode(frame, _window(box, frame))
        left, top, right, bottom = box.corners
        corners = (left, top, TOP_LEFT), (right, bottom, BOTTOM_RIGHT)
        if mask is None:
            proposals = self.sam.decode(view, corners)
            best = max(proposals, key=lambda p: _fit(p, box) + 0.3 * p.quality)
            if _fit(best, box) < LEAST_FIT:  # such as a patch of a surface
                filled = Patch.filling(box).mask(frame.shape)
                best = best._replace(patch=Patch.of(filled, view.window, SIDE))
        else:
            patch = Patch.of(mask, view.window, SIDE)
            proposals = self.sam.decode(view, corners, patch)
            best = max(proposals, key=lambda p: p.patch.overlap(patch))._replace(patch=patch)
        self.forget_recent()
        self.remember(best, certain=True)
        return best.patch

    def look(self, frame: np.ndarray, box: Box, widening: float = 1.0) -> list[Proposal]:
        assert self.first
        view = self.sam.encode(frame, _window(box, frame, widening))
        memories, count = [self.first[0], *self.recent], len(self.pointers)
        rows, cells, bias = map(np.concatenate, zip(*memories, strict=True))
        (attended,) = self.sam.run(
            "attend",
            features=view.features,
            memory=rows,
            cells=cells,
            ages=np.arange(-1, len(self.recent)).repeat([len(m.cells) for m in memories]),
            bias=bias,
            pointers=np.stack([self.first[1], *self.pointers]),
            pointer_ages=np.array([min(count + 1, POINTERS), *range(1, count + 1)]),
        )
        return self.sam.decode(view, attended=attended)[1:]

    def remember(self, proposal: Proposal, certain: bool = False) -> None:
        logits = cv2.resize(proposal.patch.logits, (SIDE, SIDE))
        mask = (logits > 0).astype(np.float32) if certain else (1 + np.tanh(logits / 2)) / 2
        (rows,) = self.sam.run("memorise", features=proposal.view.features, mask=mask)
        memory = _thinned(rows, logits > 0)
        if self.first is None:
            self.first = memory, proposal.pointer
        else:
            self.recent.appendleft(memory)
            self.pointers.appendleft(proposal.pointer)

    def forget_recent(self) -> None:
        self.recent.clear()
        self.pointers.clear()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "sam"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.sam = sam_for(*self._source)


def _window(box: Box, frame: np.ndarray, widening: float = 1.0) -> Window:
    context = float(np.clip(MARGINS / mean_side(box), *CONTEXT))
    return Window.around(box, context * widening, frame.shape)


def _fit(proposal: Proposal, box: Box) -> float:
    own = proposal.patch.box
    return float(overlap(own, box)) if own else 0.0


def _thinned(rows: np.ndarray, mask: np.ndarray) -> Memory:
    """Reading the memory is slow, and most of it is background."""
    blocks = CELLS // SPARSE
    near = mask.reshape(blocks, SIDE // blocks, blocks, -1).any((1, 3))
    near = near.repeat(SPARSE, 0).repeat(SPARSE, 1)
    kept = near.copy()
    kept[::SPARSE, ::SPARSE] = True
    cells = np.flatnonzero(kept)
    bias = np.where(near.ravel()[cells], 0, np.log(SPARSE**2)).astype(np.float32)
    return Memory(rows[cells], cells, bias)
