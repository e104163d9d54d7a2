"""A project's camera path, and whether the camera counts as fixed."""

from contextlib import closing

import numpy as np

from siamtrack.errors import InputError
from siamtrack.media.frames import Frames
from siamtrack.projects.calibration import AUTO, MOVING
from siamtrack.projects.progress import UNWATCHED, Progress
from siamtrack.projects.project import Project
from siamtrack.tracking.camera_motion.exact import WIDE_SPREAD, transform
from siamtrack.tracking.camera_motion.path import UNKNOWN, CameraPath, PathEstimator

STILL = 1 / 1500  # of the picture's diagonal; less motion than this is the estimate's own noise


class PathCache:
    """One video's camera path. It keeps its work when cancelled, and grows as the tracks do."""

    def __init__(self) -> None:
        self._estimator: PathEstimator | None = None
        self._start, self._ignored = 0, set[int]()  # its first frame; the targets it knows of

    def path(self, project: Project, frames: range, progress: Progress = UNWATCHED) -> CameraPath:
        """It covers at least `frames`."""
        length, targets = project.video.length, [t for t in project.targets if t.keyframes]
        ids = {target.id for target in targets}
        if not self._estimator or frames.start < self._start or not ids <= self._ignored:
            self._estimator, self._start, self._ignored = PathEstimator(length), frames.start, ids
        if left := range(max(self._start, self._estimator.stop), frames.stop):
            tracks = [target.columns(0, left.stop).boxes for target in targets]
            with closing(self._read(project, left, progress)) as pictures:
                self._estimator.extend(pictures, tracks)
        return self._estimator.path()

    def _read(self, project: Project, frames: range, progress: Progress) -> Frames:
        progress.advance(frames.start - self._start, frames.stop - self._start)
        with (
            project.video.open() as source,
            closing(source.frames(frames.start, frames.stop)) as pictures,
        ):
            for frame in pictures:
                yield frame
                progress.advance(frame.index - self._start, frames.stop - self._start)


def frames_needed(project: Project, frames: range) -> range:
    """From the first to the last of `frames` with a box, and on to those of the calibration."""
    seen = np.zeros(len(frames), bool)
    for target in project.targets:
        seen |= target.columns(frames.start, frames.stop).visible
    ends = [*project.calibration.frames]
    if seen.any():
        ends += (np.flatnonzero(seen)[[0, -1]] + frames.start).tolist()
    return range(min(ends), max(ends) + 1) if ends else range(0)


def is_moving(project: Project, path: CameraPath, frames: range) -> bool:
    """Left to decide, a camera is fixed unless these frames show motion, a cut or a doubt."""
    if project.calibration.camera != AUTO:
        return project.calibration.camera == MOVING
    known = np.flatnonzero(path.shots[frames.start : frames.stop] != UNKNOWN) + frames.start
    if not len(known):
        return bool(path.doubtful[frames.start : frames.stop].any())
    probes = np.array([(0.25, 0.25), (0.75, 0.75)]) * project.video.size
    motion = np.abs(transform(path.between(known, known[0])[:, None], probes) - probes)
    if (motion < STILL * np.hypot(*project.video.size)).all():
        return bool(path.doubtful[frames.start : frames.stop].any())
    # Before a plain wall, a passer-by looks just like a pan.
    if np.median(path.spread[known]) < WIDE_SPREAD:
        raise InputError(
            "cannot tell whether the camera moves, as too little of the background has detail: "
            "set the camera to fixed or moving"
        )
    return True
