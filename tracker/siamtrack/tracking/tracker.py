"""The public face of the frame loop."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import Box, checked_box
from siamtrack.heads.base import Peak
from siamtrack.heads.registry import REGISTRY
from siamtrack.runtime.base import Runtime, Steps
from siamtrack.runtime.loading import runtime_for
from siamtrack.settings import SHIPPED_WEIGHTS, Settings
from siamtrack.tracking.camera_motion import Thumbnail
from siamtrack.tracking.exclusion import Exclusion
from siamtrack.tracking.frames import Levels, as_bgr, steady_levels
from siamtrack.tracking.loop import FrameLoop
from siamtrack.tracking.neighbours import Claim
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
        self._exclusion = Exclusion()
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
        self._exclusion = Exclusion()
        return result

    def update(self, frame: np.ndarray) -> Result:
        """Find the object in the next frame."""
        return update_all([self], frame)[0]

    def correct(self, box: Iterable[float], frame: np.ndarray | None = None) -> None:
        """The target is in `box` on the last frame. Unlike `init`, this forgets nothing.

        Given that `frame`, it also learns how the target looks there.
        """
        shown = None if frame is None else as_bgr(frame, self._levels)
        height, width, _ = self._started(shown, "correct").shape
        checked = checked_box(box, width, height)
        self._runtime.finish([loop.correct(checked, shown) for loop in self._loops])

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

    @property
    def _loops(self) -> list[FrameLoop]:
        return self._witnesses.loops if self._witnesses else [self._started(None, "update")]

    def _started(self, frame: np.ndarray | None, action: str) -> FrameLoop:
        if self._loop is None:
            raise InputError(f"call init with a frame and a box before {action}")
        if frame is not None and frame.shape != self._loop.shape:
            (height, width, _), (first_height, first_width, _) = frame.shape, self._loop.shape
            raise InputError(
                f"this frame is {width}x{height} and the first was {first_width}x{first_height}"
            )
        return self._loop

    def _advance(self, frame: np.ndarray, held: Sequence[Claim]) -> Steps[Result]:
        result = yield from self._loops[0].advance(frame, held)
        if self._witnesses:
            result = yield from self._witnesses.check(frame, result, held)
        return result


def update_all(trackers: Sequence[Tracker], frame: np.ndarray) -> list[Result]:
    """`update` for several targets: side by side on their `threads`, or in one batch on a GPU."""
    return _finish(trackers, _predict(trackers, frame), [()] * len(trackers))


def update_together(
    trackers: Sequence[Tracker], frame: np.ndarray, held: Mapping[Hashable, Box] | None = None
) -> list[Result]:
    """As `update_all`, but targets that began apart keep off each other's objects.

    `held` has this frame's boxes of any other targets, each under a key that stays the same.
    """
    frames = _predict(trackers, frame)
    loops = [tracker._loops[0] for tracker in trackers]
    own = [loop.claim for loop in loops]
    claims = {key: Claim(Peak.on(Box(*box), math.inf)) for key, box in (held or {}).items()}
    for tracker, loop, claim in zip(trackers, loops, own, strict=True):
        if loop.following:
            claims[tracker._exclusion.key] = claim
    rivals = [
        tracker._exclusion.rivals(claim, claims)
        for tracker, claim in zip(trackers, own, strict=True)
    ]
    return _finish(trackers, frames, rivals)


def _predict(trackers: Sequence[Tracker], frame: np.ndarray) -> list[np.ndarray]:
    """Gives the frame as each tracker reads it. No tracker moves unless all can."""
    shown: dict[Levels | None, np.ndarray] = {}
    levels = [steady_levels(frame, tracker._levels) for tracker in trackers]
    for tracker, own in zip(trackers, levels, strict=True):
        if own not in shown:
            shown[own] = as_bgr(frame, own)
        tracker._started(shown[own], "update")
    thumbnails = {own: cache(partial(Thumbnail, picture)) for own, picture in shown.items()}
    for tracker, own in zip(trackers, levels, strict=True):
        tracker._levels = own
        for loop in tracker._loops:
            loop.predict(thumbnails[own])
    return [shown[own] for own in levels]


def _finish(
    trackers: Sequence[Tracker], frames: list[np.ndarray], held: Sequence[Sequence[Claim]]
) -> list[Result]:
    groups: dict[Runtime, dict[int, Steps[Result]]] = {}
    for index, tracker in enumerate(trackers):
        task = tracker._advance(frames[index], held[index])
        groups.setdefault(tracker._runtime, {})[index] = task
    results: dict[int, Result] = {}
    for runtime, tasks in groups.items():
        results.update(zip(tasks, runtime.finish(list(tasks.values())), strict=True))
    return [results[index] for index in range(len(trackers))]
