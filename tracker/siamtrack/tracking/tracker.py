"""The public face of the frame loop."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import Box, checked_box, overlap
from siamtrack.heads.registry import REGISTRY
from siamtrack.runtime.base import Runtime, Steps
from siamtrack.runtime.loading import runtime_for
from siamtrack.settings import SHIPPED_WEIGHTS, Settings
from siamtrack.tracking.frames import Levels, as_bgr, steady_levels
from siamtrack.tracking.loop import FrameLoop
from siamtrack.tracking.result import HeatMap, Result
from siamtrack.tracking.witnesses import Witnesses


class Tracker:
    """Follows one object. Trackers share their network; use each on one thread at a time."""

    def __init__(
        self,
        head: str = "attention",
        device: str = "cpu",
        threads: int = 1,
        weights: str | Path | None = None,
        update: str = "auto",
        redetect: str = "on",
        mode: str = "fast",
    ) -> None:
        folder = SHIPPED_WEIGHTS if weights is None else Path(weights)
        self.settings = Settings(head, device, threads, folder, update, redetect, mode)
        self._runtime = runtime_for(self.settings)
        self._loop: FrameLoop | None = None
        self._witnesses: Witnesses | None = None
        self._levels: Levels | None = None

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(**vars(settings))

    def init(self, frame: np.ndarray, box: Iterable[float]) -> Result:
        """Start afresh on the object in `box` (x, y, w, h), and give this frame's result."""
        levels = steady_levels(frame)
        frame = as_bgr(frame, levels)
        checked = checked_box(box, frame.shape[1], frame.shape[0])
        loop = FrameLoop(REGISTRY[self.settings.head], self.settings, frame, checked)
        (result,) = self._runtime.finish([loop.start(frame, checked)])
        witnesses = None
        if self.settings.mode == "careful":
            witnesses = Witnesses(loop, self.settings, frame, checked)
            self._runtime.finish([witnesses.start(frame, checked)])
        self._loop, self._witnesses, self._levels = loop, witnesses, levels
        return result

    def update(self, frame: np.ndarray) -> Result:
        """Find the object in the next frame."""
        self._levels = steady_levels(frame, self._levels)
        return self._runtime.finish([self._advance(as_bgr(frame, self._levels))])[0]

    def correct(self, box: Iterable[float]) -> None:
        """The target is in `box` on the last frame. Unlike `init`, this forgets nothing."""
        if self._loop is None:
            raise InputError("call init with a frame and a box before correct")
        height, width, _ = self._loop.shape
        checked = checked_box(box, width, height)
        for loop in self._witnesses.loops if self._witnesses else [self._loop]:
            loop.correct(checked)

    @property
    def exemplars(self) -> list[np.ndarray]:
        """The 112x112 BGR crops being matched: the first, then the recent one if there is one."""
        crops = self._loop.appearance.exemplars if self._loop else []
        return [crop.pixels[0, :, :, :3].copy() for crop in crops]

    def heat_map(self) -> HeatMap | None:
        """The scores of the last search near the target."""
        response = self._loop and self._loop.local.response
        return HeatMap.of(response) if response else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_runtime"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._runtime = runtime_for(self.settings)

    def __copy__(self) -> Self:
        """A shallow copy would share the track, so that updating one would move the other."""
        return deepcopy(self)

    def _advance(self, frame: np.ndarray) -> Steps[Result]:
        if self._loop is None:
            raise InputError("call init with a frame and a box before update")
        if frame.shape != self._loop.shape:
            (height, width, _), (first_height, first_width, _) = frame.shape, self._loop.shape
            raise InputError(
                f"this frame is {width}x{height} and the first was {first_width}x{first_height}"
            )
        result = yield from self._loop.advance(frame)
        return (yield from self._witnesses.check(frame, result)) if self._witnesses else result


def update_all(trackers: Sequence[Tracker], frame: np.ndarray) -> list[Result]:
    """`update` for several targets: side by side on their `threads`, or in one batch on a GPU."""
    shown = cache(partial(as_bgr, frame))
    groups: dict[Runtime, dict[int, Steps[Result]]] = {}
    for index, tracker in enumerate(trackers):
        tracker._levels = steady_levels(frame, tracker._levels)
        groups.setdefault(tracker._runtime, {})[index] = tracker._advance(shown(tracker._levels))
    results: dict[int, Result] = {}
    for runtime, tasks in groups.items():
        results.update(zip(tasks, runtime.finish(list(tasks.values())), strict=True))
    return [results[index] for index in range(len(trackers))]


def update_together(
    trackers: Sequence[Tracker], frame: np.ndarray, held: Mapping[Hashable, Box] | None = None
) -> list[Result]:
    """As `update_all`, but a target on the same object as another is doubtful."""
    results = update_all(trackers, frame)
    boxes = [*(result.box for result in results if not result.lost), *(held or {}).values()]
    return [
        replace(result, doubtful=True)
        if not result.lost and (overlap(result.box, boxes) > 0.5).sum() > 1
        else result
        for result in results
    ]
