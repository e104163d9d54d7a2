"""One object to follow: what the user said about it, and what tracking found."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import Box
from siamtrack.heads.base import Tuning
from siamtrack.heads.registry import REGISTRY
from siamtrack.projects.keyframes import Keyframes
from siamtrack.projects.packed_mask import PackedMask
from siamtrack.projects.track import Columns, State, Track
from siamtrack.settings import Settings
from siamtrack.stretches import merged
from siamtrack.tracking.result import Result

FORWARD, BACKWARD = 1, -1
DEFAULT_LABEL = "object"
FAST, CAREFUL, PRECISE = "fast", "careful", "precise"  # the modes
MASK_HEAD = "siammask"
# Line breaks, and what XML or YAML cannot hold.
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, eq=False)
class Target:
    """Never changes: each edit gives a new target. Use `dataclasses.replace` for `name`, `label`
    and `hidden`, and the methods for the rest, since they know which results go stale.
    """

    id: int
    name: str
    label: str = DEFAULT_LABEL
    head: str = Settings.head
    update: str = Settings.update
    hidden: bool = False  # not drawn; still tracked, exported and blurred
    keyframes: Keyframes = field(default_factory=Keyframes)
    absent: tuple[range, ...] = ()
    track: Track = field(default_factory=Track)
    # Each (keyframe, direction) that has yet to be compared with the results beside it.
    pending: frozenset[tuple[int, int]] = frozenset()
    mode: str = Settings.mode
    masks: Mapping[int, PackedMask] = field(default_factory=dict)  # of some of the keyframes
    # Between two keyframes in one of these, boxes lie on a straight line and are not tracked.
    interpolated: tuple[range, ...] = ()
    joins: bool = False  # the track between two keyframes is fitted to both, as labels need

    def __post_init__(self) -> None:
        if not isinstance(self.keyframes, Keyframes):
            object.__setattr__(self, "keyframes", Keyframes.of(self.keyframes))
        for what, text in (("name", self.name), ("label", self.label)):
            if not text.strip():
                raise InputError(f"a target's {what} cannot be empty")
            if _UNWRITABLE.search(text):
                raise InputError(f"a target's {what} must be one line of text, not {text!r}")

    @property
    def tuning(self) -> Tuning:
        """What counts as a sure or a doubtful score for its head."""
        return REGISTRY[self.head].tuning

    @property
    def method(self) -> tuple[str, str, str]:
        """The settings that are its own. Results are dropped when they change."""
        return self.head, self.update, self.mode

    @property
    def gives_masks(self) -> bool:
        """Whether tracking it gives a mask on each frame."""
        return gives_masks(self.head, self.mode)

    @property
    def is_checked(self) -> bool:
        """Whether its mode has other trackers check the track, and is thus fit for a blur."""
        return self.mode != FAST

    def settings(self, shared: Settings) -> Settings:
        return replace(shared, head=self.head, update=self.update, mode=self.mode)

    def is_absent(self, frame: int) -> bool:
        return bool(_touching(self.absent, frame, frame + 1)) and frame not in self.keyframes

    def result(self, frame: int, masks: bool = True) -> Result | None:
        """None where the frame is not tracked yet or is marked absent."""
        if frame in self.keyframes:
            drawn = Result(self.keyframes[frame], 1.0, False)
            if shape := self.masks.get(frame) or self.track.shape(frame):
                mask = shape.mask() if masks else None
                return replace(drawn, mask=mask, rotated_box=shape.rotated_box())
            return drawn
        if self.is_absent(frame):
            return None
        for _, boxes, _ in self._lines(frame, frame + 1):
            return Result(Box(*boxes[0].tolist()), 1.0, False)
        return self.track.result(frame, masks)

    def columns(self, start: int, stop: int) -> Columns:
        """Frames `start` to `stop`, exclusive, with what the user set laid over the track."""
        columns = self.track.columns(start, stop)

        def lay(rows: np.ndarray | slice, *values: object) -> None:
            for column, value in zip(columns, values, strict=False):
                column[rows] = value
            columns.marks[rows] = 0

        for frames, boxes, origins in self._lines(start, stop):
            lay(frames - start, boxes, 1.0, State.INTERPOLATED, origins)
        for stretch in _touching(self.absent, start, stop):
            rows = slice(max(stretch.start - start, 0), stretch.stop - start)
            lay(rows, np.nan, np.nan, State.ABSENT)
        boxes = self.keyframes.boxes(start, stop)
        keys = np.flatnonzero(~np.isnan(boxes[:, 0]))
        lay(keys, boxes[keys], 1.0, State.KEYFRAME, keys + start)
        return columns

    def _lines(self, start: int, stop: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The interpolated frames among these, their boxes, and the keyframe before each."""
        for stretch in _touching(self.interpolated, start, stop):
            keys = self.keyframes.within(stretch)
            keys = keys[max(keys.searchsorted(start) - 1, 0) : keys.searchsorted(stop) + 1]
            if len(keys) and len(frames := np.arange(max(keys[0], start), min(keys[-1], stop))):
                ends = np.array([self.keyframes[key] for key in keys.tolist()])
                boxes = np.column_stack([np.interp(frames, keys, side) for side in ends.T])
                yield frames, boxes.round(3), keys[keys.searchsorted(frames, "right") - 1]

    def with_keyframe(self, frame: int, box: Box, mask: PackedMask | None = None) -> Target:
        """Replaces the frame's box and mask, and drops the results that were tracked through it.

        A box inside an absent stretch says that the target is back, so the stretch ends there.
        """
        masks = {} if mask is None else {frame: mask}
        return self.with_keyframes(np.array([frame]), np.array([box]), masks)

    def with_keyframes(
        self, frames: np.ndarray, boxes: np.ndarray, masks: Mapping[int, PackedMask]
    ) -> Target:
        """As `with_keyframe`, for any number of frames, which are in order."""
        origins = self.track.columns(0, self.track.extent).origins
        tracked = np.arange(len(origins))
        low, high = np.minimum(tracked, origins), np.maximum(tracked, origins)
        stale = frames.searchsorted(high, "right") > frames.searchsorted(low)
        backs = np.append(frames, np.iinfo(int).max)
        backs = backs[frames.searchsorted([stretch.start for stretch in self.absent])].tolist()
        absent = (range(s.start, min(s.stop, at)) for s, at in zip(self.absent, backs, strict=True))
        keyframes = self.keyframes.written(frames, boxes)
        return replace(
            self,
            keyframes=keyframes,
            masks={**self._masks_without(frames), **masks},
            absent=merged(absent),
            track=self.track.without(tracked[stale]),
            pending=self.pending | _open_ends(frames, keyframes),
        )

    def without_keyframe(self, frame: int) -> Target:
        """Drops the results that were tracked from it too."""
        return self.without_keyframes(np.array([frame]))

    def without_keyframes(self, frames: np.ndarray) -> Target:
        origins, gone = self.track.columns(0, self.track.extent).origins, set(frames.tolist())
        keyframes = self.keyframes.without(frames)
        lines = (keyframes.within(stretch) for stretch in self.interpolated)
        return replace(
            self,
            keyframes=keyframes,
            interpolated=tuple(range(keys[0], keys[-1] + 1) for keys in lines if len(keys) > 1),
            masks=self._masks_without(frames),
            track=self.track.without(np.flatnonzero(np.isin(origins, frames))),
            pending=frozenset(end for end in self.pending if end[0] not in gone),
        )

    def _masks_without(self, frames: np.ndarray) -> Mapping[int, PackedMask]:
        gone = set(frames.tolist()) if self.masks else set()
        return {frame: mask for frame, mask in self.masks.items() if frame not in gone}

    def with_absent(self, start: int, stop: int) -> Target:
        """Marks frames `start` to `stop`, exclusive, as not showing the target. Keyframes stay."""
        return replace(self, absent=merged([*self.absent, range(max(start, 0), stop)]))

    def without_absent(self, start: int, stop: int) -> Target:
        return replace(self, absent=outside(self.absent, start, stop))

    def cut_to(self, length: int) -> Target:
        """Without the keyframes and results of frames that a shorter video lacks."""
        target = replace(self, track=self.track.without(np.arange(length, self.track.extent)))
        return target.without_keyframes(self.keyframes.frames[self.keyframes.frames >= length])

    def giving_masks(self) -> Target:
        """With the mask head, unless its head or mode already gives masks."""
        return self if self.gives_masks else self.with_head(MASK_HEAD)

    def with_head(self, head: str) -> Target:
        """Another head drops the results, so that the next run tracks with it."""
        Settings(head=head)
        return self if head == self.head else replace(self.without_results(), head=head)

    def with_update(self, update: str) -> Target:
        """Another choice drops the results, as another head does."""
        Settings(update=update)
        return self if update == self.update else replace(self.without_results(), update=update)

    def with_mode(self, mode: str) -> Target:
        """Another mode drops the results, as another head does."""
        Settings(mode=mode)
        return self if mode == self.mode else replace(self.without_results(), mode=mode)

    def without_results(self) -> Target:
        pending = _open_ends(self.keyframes.frames, self.keyframes)
        return replace(self, track=Track(), pending=pending)


def new_target(
    others: Iterable[Target],
    name: str | None = None,
    label: str = DEFAULT_LABEL,
    head: str = Settings.head,
    update: str = Settings.update,
    mode: str = Settings.mode,
) -> Target:
    """A target whose id, and whose name unless one is given, none of the others has."""
    others = list(others)
    number = max((target.id for target in others), default=0) + 1
    names = {target.name for target in others}
    free = next(text for n in count(number) if (text := f"target {n}") not in names)
    target = Target(number, free if name is None else name, label, head, update, mode=mode)
    check_name(others, target)
    return target


def check_name(others: Iterable[Target], target: Target) -> None:
    if any(other.name == target.name and other.id != target.id for other in others):
        raise InputError(f"there is already a target named {target.name!r}")


def gives_masks(head: str, mode: str) -> bool:
    return head == MASK_HEAD or mode == PRECISE


def _open_ends(frames: np.ndarray, keyframes: Keyframes) -> frozenset[tuple[int, int]]:
    """Each of these keyframes with each direction in which its neighbour is not a keyframe."""
    return frozenset(
        (frame, way)
        for way in (FORWARD, BACKWARD)
        for frame in frames[~np.isin(frames + way, keyframes.frames)].tolist()
    )


def _touching(stretches: tuple[range, ...], start: int, stop: int) -> tuple[range, ...]:
    first = bisect_right(stretches, start, key=lambda stretch: stretch.stop)
    return stretches[first : bisect_left(stretches, stop, key=lambda stretch: stretch.start)]


def outside(stretches: tuple[range, ...], start: int, stop: int) -> tuple[range, ...]:
    """Their parts before `start`, and from `stop` on."""
    before = [range(s.start, min(s.stop, start)) for s in stretches]
    return merged(before + [range(max(s.start, stop), s.stop) for s in stretches])
