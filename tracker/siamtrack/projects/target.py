"""One object to follow: what the user said about it, and what tracking found."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import Box
from siamtrack.heads.base import Tuning
from siamtrack.heads.registry import REGISTRY
from siamtrack.projects.track import Columns, State, Track
from siamtrack.settings import Settings
from siamtrack.tracking.result import Result

FORWARD, BACKWARD = 1, -1
DEFAULT_LABEL = "object"
CAREFUL = "careful"  # a mode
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
    keyframes: Mapping[int, Box] = field(default_factory=dict)
    absent: tuple[range, ...] = ()
    track: Track = field(default_factory=Track)
    # Each (keyframe, direction) that has yet to be compared with the results beside it.
    pending: frozenset[tuple[int, int]] = frozenset()
    mode: str = Settings.mode

    def __post_init__(self) -> None:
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

    def settings(self, shared: Settings) -> Settings:
        return replace(shared, head=self.head, update=self.update, mode=self.mode)

    def is_absent(self, frame: int) -> bool:
        return frame not in self.keyframes and any(frame in stretch for stretch in self.absent)

    def result(self, frame: int, masks: bool = True) -> Result | None:
        """None where the frame is not tracked yet or is marked absent."""
        if frame in self.keyframes:
            drawn = Result(self.keyframes[frame], 1.0, False)
            found = self.track.result(frame, masks) or drawn
            return replace(drawn, mask=found.mask, rotated_box=found.rotated_box)
        return None if self.is_absent(frame) else self.track.result(frame, masks)

    def columns(self, start: int, stop: int) -> Columns:
        """Frames `start` to `stop`, exclusive, with keyframes and absences laid over the track."""
        columns = self.track.columns(start, stop)

        def lay(rows: int | slice, *values: object) -> None:
            for column, value in zip(columns, values, strict=False):
                column[rows] = value
            columns.marks[rows] = 0

        for stretch in self.absent:
            rows = slice(max(stretch.start - start, 0), max(stretch.stop - start, 0))
            lay(rows, np.nan, np.nan, State.ABSENT)
        for frame, box in self.keyframes.items():
            if start <= frame < stop:
                lay(frame - start, box, 1.0, State.KEYFRAME, frame)
        return columns

    def with_keyframe(self, frame: int, box: Box) -> "Target":
        """Drops the results that were tracked through this frame, and only those.

        A box inside an absent stretch says that the target is back, so the stretch ends there.
        """
        origins = self.track.columns(0, self.track.extent).origins
        frames = np.arange(len(origins))
        stale = (frames - frame) * (origins - frame) <= 0
        absent = (range(s.start, frame) if frame in s else s for s in self.absent)
        return replace(
            self,
            keyframes=dict(sorted({**self.keyframes, frame: box}.items())),
            absent=_merged(absent),
            track=self.track.without(frames[stale]),
            pending=self.pending | {(frame, FORWARD), (frame, BACKWARD)},
        )

    def without_keyframe(self, frame: int) -> "Target":
        """Drops the results that were tracked from it too."""
        origins = self.track.columns(0, self.track.extent).origins
        return replace(
            self,
            keyframes={key: box for key, box in self.keyframes.items() if key != frame},
            track=self.track.without(np.flatnonzero(origins == frame)),
            pending=self.pending - {(frame, FORWARD), (frame, BACKWARD)},
        )

    def with_absent(self, start: int, stop: int) -> "Target":
        """Marks frames `start` to `stop`, exclusive, as not showing the target. Keyframes stay."""
        return replace(self, absent=_merged([*self.absent, range(max(start, 0), stop)]))

    def without_absent(self, start: int, stop: int) -> "Target":
        before = [range(s.start, min(s.stop, start)) for s in self.absent]
        after = [range(max(s.start, stop), s.stop) for s in self.absent]
        return replace(self, absent=_merged(before + after))

    def cut_to(self, length: int) -> "Target":
        """Without the keyframes and results of frames that a shorter video lacks."""
        target = replace(self, track=self.track.without(np.arange(length, self.track.extent)))
        for frame in self.keyframes:
            target = target.without_keyframe(frame) if frame >= length else target
        return target

    def with_head(self, head: str) -> "Target":
        """Another head drops the results, so that the next run tracks with it."""
        Settings(head=head)
        return self if head == self.head else replace(self.without_results(), head=head)

    def with_update(self, update: str) -> "Target":
        """Another choice drops the results, as another head does."""
        Settings(update=update)
        return self if update == self.update else replace(self.without_results(), update=update)

    def with_mode(self, mode: str) -> "Target":
        """Another mode drops the results, as another head does."""
        Settings(mode=mode)
        return self if mode == self.mode else replace(self.without_results(), mode=mode)

    def without_results(self) -> "Target":
        pending = frozenset((key, way) for key in self.keyframes for way in (FORWARD, BACKWARD))
        return replace(self, track=Track(), pending=pending)


def _merged(stretches: Iterable[range]) -> tuple[range, ...]:
    merged: list[range] = []
    for stretch in sorted(filter(None, stretches), key=lambda s: s.start):
        if merged and stretch.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, stretch.stop))
        else:
            merged.append(stretch)
    return tuple(merged)
