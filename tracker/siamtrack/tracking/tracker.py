"""The public face of the frame loop."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import Box, checked_box, rotated_box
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

if TYPE_CHECKING:
    from siamtrack.precise.loop import PreciseLoop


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
        model: str | Path | None = None,
    ) -> None:
        folder = SHIPPED_WEIGHTS if weights is None else Path(weights)
        sam = None if model is None else Path(model)
        self.settings = Settings(head, device, threads, folder, update, redetect, mode, sam)
        self._runtime = runtime_for(self.settings)
        if mode == "precise":  # a missing extra or model is reported before any work
            from siamtrack.precise.sam import sam_for

            sam_for(sam, threads)
        self._loop: FrameLoop | None = None
        self._loops: list[FrameLoop] = []  # that one, and any witnesses'
        self._checker: Witnesses | PreciseLoop | None = None
        self._exclusion = Exclusion()
        self._levels: Levels | None = None

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(**vars(settings))

    def init(
        self, frame: np.ndarray, box: Iterable[float] | None = None, mask: np.ndarray | None = None
    ) -> Result:
        """Start afresh on the object in `box` (x, y, w, h), and give this frame's result.

        A frame-sized `mask` is this frame's, and guides the next ones. Alone, it gives the box too.
        """
        levels = steady_levels(frame)
        frame = as_bgr(frame, levels)
        if mask is not None:
            mask = _checked_mask(mask, frame)
            box = Box.of_mask(mask) if box is None else box
        if box is None:
            raise InputError("init needs a box or a mask")
        checked = checked_box(box, frame.shape[1], frame.shape[0], stored=mask is not None)
        loop = FrameLoop(REGISTRY[self.settings.head], self.settings, frame, checked)
        (result,) = self._runtime.finish([loop.start(frame, checked, mask)])
        loops = [loop]
        checker: Witnesses | PreciseLoop | None = None
        if self.settings.mode == "careful":
            checker = Witnesses(loop, self.settings, frame, checked)
            self._runtime.finish([checker.start(frame, checked)])
            loops = checker.loops
        elif self.settings.mode == "precise":
            from siamtrack.precise import loop as precise

            checker = precise.PreciseLoop(loop, precise.Segmenter(self.settings), checked)
            mask = checker.start(frame, mask)
        self._loop, self._loops, self._checker, self._levels = loop, loops, checker, levels
        self._exclusion = Exclusion()
        if mask is None:
            return result
        return replace(result, mask=mask, rotated_box=rotated_box(mask, checked))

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
        if self._checker and not isinstance(self._checker, Witnesses):
            self._checker.correct(checked, shown)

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
        if self._checker:
            result = yield from self._checker.check(frame, result, held)
        return result


class _Shown:
    """A frame as trackers read it, with a thumbnail that is made once if any of them asks."""

    __slots__ = "_thumbnail", "picture"

    def __init__(self, picture: np.ndarray) -> None:
        self.picture = picture
        self._thumbnail: Thumbnail | None = None

    def thumbnail(self) -> Thumbnail:
        self._thumbnail = self._thumbnail or Thumbnail(self.picture)
        return self._thumbnail


def _checked_mask(mask: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """A copy, as booleans."""
    mask, (height, width, _) = np.asarray(mask), frame.shape
    if mask.shape != (height, width) or mask.dtype.kind not in "biuf":
        raise InputError(
            f"a mask of this frame is an array of {height} rows and {width} columns of numbers, "
            f"not one of shape {mask.shape} and type {mask.dtype}"
        )
    inside = np.greater(mask, 0, order="C")
    if not inside.any():
        raise InputError("the mask is empty")
    return inside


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
    shown: dict[Levels | None, _Shown] = {}
    levels = [steady_levels(frame, tracker._levels) for tracker in trackers]
    for tracker, own in zip(trackers, levels, strict=True):
        if own not in shown:
            shown[own] = _Shown(as_bgr(frame, own))
        tracker._started(shown[own].picture, "update")
    for tracker, own in zip(trackers, levels, strict=True):
        tracker._levels = own
        for loop in tracker._loops:
            loop.predict(shown[own].thumbnail)
    return [shown[own].picture for own in levels]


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
