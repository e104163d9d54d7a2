"""An effect's picture on any frame, as an export of the results so far would write it."""

from collections.abc import Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from siamtrack.effects.base import Options, Renderer
from siamtrack.effects.motion import Motion, shown_places
from siamtrack.effects.registry import EFFECTS
from siamtrack.errors import InputError
from siamtrack.formats.rows import ABSENT, Clip, Row
from siamtrack.media.frames import Frame, Frames
from siamtrack.projects.delivery import clip_of
from siamtrack.projects.exporting import known_frames, trajectory_of
from siamtrack.projects.target import Target
from siamtrack.projects.video import Video
from siamtrack.tracking.camera_motion.exact import Effort


class Plan(NamedTuple):
    kind: str
    targets: Sequence[Target]
    renderer: Renderer

    def draw(self, frame: Frame) -> np.ndarray | None:
        """None for a frame that the export leaves out."""
        index, clip, masks = frame.index, self.renderer.clip, bool(EFFECTS[self.kind].masks)
        if index not in clip.frames:
            return None
        found = (ABSENT if t.is_absent(index) else t.result(index, masks) for t in self.targets)
        results = {s: result for s, result in zip(clip.subjects, found, strict=True) if result}
        return self.renderer.draw(frame.image, Row(index, frame.time, results))


class Previewer:
    """For one thread. A plan is exact if it is made when `unmeasured` is empty."""

    def __init__(self, video: Video) -> None:
        self.video, self._source = video, video.open()
        self.unmeasured = range(0)  # the frames whose motion the last plan lacks
        self._motion: Motion | None = None
        self._clip: Clip | None = None  # that the motion is measured for
        self._next = 0
        self._reader: Frames | None = None

    def plan(self, kind: str, targets: Sequence[Target], options: Options) -> Plan:
        """Every target has a box."""
        effect, length = EFFECTS[kind], self.video.length
        frames = range(length) if effect.hides else known_frames(targets, length)
        clip = clip_of(self._source, targets, frames.start, frames.stop)
        clip = replace(clip, tracks=[trajectory_of(target, length) for target in targets])
        masked = frozenset(target.id for target in targets if target.gives_masks)
        renderer: type[Renderer] = resolve_name(effect.renderer)
        self.unmeasured = range(0)
        motion = self._motion_for(clip, renderer.effort) if renderer.effort else None
        return Plan(kind, targets, renderer(clip, options._replace(masked=masked), motion))

    def measure(self) -> None:
        """The first of the `unmeasured` frames."""
        assert self._motion and self._clip
        try:
            self._reader = self._reader or self._source.frames(self._next)
            self._motion.measure(next(self._reader), self._clip)
            self._next += 1
        except InputError, StopIteration:  # the player reports damage, if it gets there
            self._next = self.video.length
        self.unmeasured = range(self._next, self._clip.frames.stop)
        if self._next == self.video.length:
            self._stop_reading()

    def close(self) -> None:
        self._stop_reading()
        self._source.close()

    def _motion_for(self, clip: Clip, effort: Effort) -> Motion:
        """Measuring goes on from where it was, unless a box before there has changed."""
        if self._motion is None or self._motion.effort != effort:
            self._motion, self._clip = Motion(self.video.length, effort), None
        if self._clip is None or not _alike(self._clip, clip, self._next):
            self._stop_reading()
            self._motion.restart()
            self._next = clip.frames.start
        self._clip, self.unmeasured = clip, range(self._next, clip.frames.stop)
        return self._motion

    def _stop_reading(self) -> None:
        if self._reader:
            self._reader.close()
        self._reader = None


def _alike(one: Clip, other: Clip, stop: int) -> bool:
    """Whether both have the same motion before this frame."""
    leads = [(clip.frames.start, shown_places(clip)[0]) for clip in (one, other)]
    before, after = (np.stack([t.boxes[:stop] for t in clip.tracks]) for clip in (one, other))
    return leads[0] == leads[1] and np.array_equal(before, after, equal_nan=True)
