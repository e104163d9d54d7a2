"""A video and its targets. `project_file` saves and loads it; `running` tracks it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from siamtrack.errors import InputError
from siamtrack.geometry import checked_box
from siamtrack.media.sources import is_live, open_source
from siamtrack.projects.calibration import Calibration
from siamtrack.projects.migration import migrated
from siamtrack.projects.packed_mask import PackedMask
from siamtrack.projects.target import DEFAULT_LABEL, Target, check_name, new_target
from siamtrack.projects.video import Video, VideoChangedError
from siamtrack.settings import Settings


@dataclass(frozen=True, eq=False)
class Project:
    """Never changes: each edit gives a new project, so undo is a list of them."""

    video: Video
    targets: tuple[Target, ...] = ()
    both_ways: bool = False  # whether a run that names no direction also tracks backward
    calibration: Calibration = field(default_factory=Calibration)

    @classmethod
    def create(cls, path: Path | str, fps: float | None = None) -> Project:
        if is_live(path):
            raise InputError("a project needs a file, not a camera or a stream: record it first")
        with open_source(path, fps=fps) as source:
            return cls(Video.of(source, fps))

    def target(self, target_id: int) -> Target:
        return {target.id: target for target in self.targets}[target_id]

    def add_target(
        self,
        name: str | None = None,
        label: str = DEFAULT_LABEL,
        head: str = Settings.head,
        update: str = Settings.update,
        mode: str = Settings.mode,
    ) -> Project:
        """The new target is the last of `targets`. It has no keyframe yet."""
        Settings(head=head, update=update, mode=mode)
        return self.with_target(new_target(self.targets, name, label, head, update, mode))

    def with_target(self, target: Target) -> Project:
        """Replaces the target of the same id, or adds this one."""
        check_name(self.targets, target)
        targets = {t.id: t for t in self.targets} | {target.id: target}
        return replace(self, targets=tuple(targets.values()))

    def without_target(self, target_id: int) -> Project:
        return replace(self, targets=tuple(t for t in self.targets if t.id != target_id))

    def with_keyframe(self, target_id: int, frame: int, box: Iterable[float]) -> Project:
        """Sets or corrects a box. The next run re-tracks the stretch that it affects."""
        self.check_frame(frame)
        checked = checked_box(box, *self.video.size)
        return self.with_target(self.target(target_id).with_keyframe(frame, checked))

    def with_mask(self, target_id: int, frame: int, mask: np.ndarray) -> Project:
        """Sets a keyframe from a frame-sized mask, with the box around it. Every export has that
        mask on that frame, and it guides the masks of a target that `gives_masks`.
        """
        self.check_frame(frame)
        if np.shape(mask) != self.video.size[::-1]:
            shapes = self.video.size[::-1], np.shape(mask)
            raise InputError("a mask must have the frame's shape, {}, not {}".format(*shapes))
        shape = PackedMask.placed(mask, (0, 0), self.video.size)
        return self.with_target(self.target(target_id).with_keyframe(frame, shape.box, shape))

    def check_frame(self, frame: int) -> None:
        if not 0 <= frame < self.video.length:
            raise InputError(f"there is no frame {frame}: the last is {self.video.length - 1}")

    def with_results_of(self, run: Project) -> Project:
        """Takes in a run's results while keeping edits, such as a new name, made since it began.

        A target whose keyframes or method have changed meanwhile keeps its own results.
        """
        theirs = {target.id: target for target in run.targets}

        def merged(target: Target) -> Target:
            other = theirs.get(target.id)
            if other is None or _inputs(other) != _inputs(target):
                return target
            return replace(target, track=other.track, pending=other.pending)

        return replace(self, targets=tuple(map(merged, self.targets)))

    def relinked(self, path: Path, retrack: bool = False) -> Project:
        """Points at a video that has moved. A different video is refused, unless `retrack` says
        to keep the keyframes and drop the results.
        """
        video = Project.create(path, self.video.chosen_fps).video
        if self.video.outdated and video.fingerprint == self.video.fingerprint:
            found = replace(self, video=replace(self.video, path=video.path))
            return migrated(found).relinked(path, retrack)
        if not retrack:
            if video.fingerprint != self.video.fingerprint:
                raise VideoChangedError(f"{path} is not the video that the project was made on")
            return replace(self, video=video)
        if video.size != self.video.size:
            sizes = ("{}x{}".format(*v.size) for v in (video, self.video))
            raise InputError("{} is {}, but the keyframes were drawn on {}".format(path, *sizes))
        last = max((frame for target in self.targets for frame in target.keyframes), default=0)
        if last >= video.length:
            raise InputError(f"{path} has {video.length} frames, but frame {last} is a keyframe")
        self.calibration.check_fits(video.length)
        return replace(self, video=video, targets=tuple(t.without_results() for t in self.targets))


def _inputs(target: Target) -> tuple:
    return target.keyframes, target.masks, target.method
