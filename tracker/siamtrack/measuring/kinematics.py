"""The motion of targets in the scene."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from siamtrack.measuring.camera import PathCache, frames_needed, is_moving
from siamtrack.measuring.coordinates import Coordinates
from siamtrack.measuring.derivatives import derivatives
from siamtrack.measuring.quantities import TIME, Series
from siamtrack.measuring.timing import frame_interval, real_times, timestamps, usual_window
from siamtrack.projects.calibration import AUTO, BOTTOM, FIXED
from siamtrack.projects.progress import UNWATCHED, Progress
from siamtrack.projects.project import Project
from siamtrack.projects.target import Target
from siamtrack.projects.track import Columns, State
from siamtrack.stretches import describe_stretches, stretches
from siamtrack.tracking.camera_motion.path import UNKNOWN

LEAST_CORRECTION = 0.05  # of a box's size
# The tracker settles a little off a drawn box's centre, and that step is not motion.
KEYFRAME_WEIGHT = 0.001
MOST_STRETCH = 2  # as after a turn of 60 degrees, where any error is magnified four times


class Positions(NamedTuple):
    """A target's, with a row a frame."""

    places: np.ndarray  # in the scene; NaN where it is not measured
    breaks: np.ndarray  # the rows at which the track jumps
    weights: np.ndarray  # in the filter
    notes: tuple[str, ...]


class Kinematics:
    """Measures a project's targets under its calibration."""

    def __init__(
        self,
        project: Project,
        frames: range | None = None,
        progress: Progress = UNWATCHED,
        cache: PathCache | None = None,
    ) -> None:
        """Reads the video, unless the calibration says that the camera is fixed."""
        self.calibration = calibration = project.calibration
        self.unit, self._video = calibration.length_unit, project.video
        self._frames = frames or range(project.video.length)
        self.times = real_times(timestamps(project.video), calibration)
        self._interval = frame_interval(self.times)
        self.window = calibration.window or usual_window(self._interval)
        self._path, self.moving = None, False
        if calibration.camera != FIXED and len(needed := frames_needed(project, self._frames)) > 1:
            self._path = (cache or PathCache()).path(project, needed, progress)
            self.moving = is_moving(project, self._path, needed)
        self.coordinates = Coordinates(
            calibration, project.video.size[1], self._path if self.moving else None, self._frames
        )

    @property
    def method(self) -> str:
        """One line, to go with any result."""
        seconds = self.window * self._interval
        rate, video = self.calibration.capture_fps, self._video
        timing = f"Captured at {rate:g} frames a second. " if rate else ""
        if not rate and video.path.is_dir():
            timing = f"Images have no times: taken as {video.fps:g} a second. "
        return (
            f"{'Moving' if self.moving else 'Fixed'} camera. {timing}"
            f"Derivatives from a parabola fitted to {self.window} frames ({seconds:.2g} s)."
        )

    def motion(self, target: Target) -> Series:
        frames = self._extent([target])
        places, breaks, weights, notes = self._positions(target, frames)
        times = self.times[frames.start : frames.stop]
        velocity, acceleration = derivatives(times, places, self.window, breaks, weights)
        speed = np.hypot(*velocity.T)
        # Summing the steps between positions would count each jitter as travel.
        steps = np.zeros(len(frames))
        steps[1:] = np.nan_to_num(np.diff(times) * (speed[1:] + speed[:-1]) / 2) * ~breaks[1:]
        distance = np.where(np.isnan(places[:, 0]), np.nan, steps.cumsum())
        columns = times, *places.T, *velocity.T, speed, *acceleration.T, distance
        names = TIME, "x", "y", "vx", "vy", "speed", "ax", "ay", "distance"
        return Series(target.name, target.id, frames, dict(zip(names, columns, strict=True)), notes)

    def between(self, targets: Sequence[Target]) -> Series:
        """The distance between two, or the angle at the second of three."""
        frames = self._extent(targets)
        each = (self._positions(target, frames) for target in targets)
        places, breaks, weights, notes = zip(*each, strict=True)
        arms = [(place - places[1]) @ (1, 1j) for place in places[::2]]
        values = {TIME: self.times[frames.start : frames.stop]}
        if len(targets) == 2:
            values["separation"] = np.abs(arms[0])
        else:
            turn = arms[0].conj() * arms[1]
            values["angle"] = np.abs(np.angle(np.where(turn == 0, np.nan, turn), deg=True))
            angles, broken = values["angle"][:, None], np.any(breaks, 0)
            rates, _ = derivatives(values[TIME], angles, self.window, broken, np.min(weights, 0))
            values["angular_velocity"] = rates[:, 0]
        name = " - ".join(target.name for target in targets)
        apart = (f"{name} is not measured: they have no frame in common.",)
        return Series(name, targets[1].id, frames, values, sum(notes, ()) if frames else apart)

    def _extent(self, targets: Sequence[Target]) -> range:
        """From the first to the last frame on which they all have a box."""
        start, stop = self._frames.start, self._frames.stop
        rows = np.flatnonzero(np.all([t.columns(start, stop).visible for t in targets], 0))
        return range(start + rows[0], start + rows[-1] + 1) if len(rows) else range(0)

    def _positions(self, target: Target, frames: range) -> Positions:
        columns, calibration = target.columns(frames.start, frames.stop), self.calibration
        corners, sizes = columns.boxes[:, :2], columns.boxes[:, 2:]
        points = corners + sizes * (0.5, 1 if calibration.anchor == BOTTOM else 0.5)
        numbers = np.arange(frames.start, frames.stop)
        places = self.coordinates.in_scene(points, numbers)
        measured, notes = np.ones(len(frames), bool), []

        def note(flags: np.ndarray, text: str, left_out: bool = True) -> None:
            if runs := stretches(flags & measured, frames.start):
                what = "is not measured on frames" if left_out else "may be wrong on frames"
                notes.append(f"{target.name} {what} {describe_stretches(runs)}: {text}.")
            if left_out:
                measured[flags] = False

        if not frames:
            notes.append(f"{target.name} is not measured: it has no box.")
        note(~columns.visible, "it has no box")
        note(columns.doubtful, "its track is doubtful", not calibration.keep_doubtful)
        for fault in self._camera_faults(points, numbers):
            note(*fault)
        note(np.isnan(places[:, 0]), "it is beyond the horizon of the scale's plane")
        cut_off = ((corners <= 0) | (corners + sizes >= self._video.size)).any(1)
        note(cut_off, "it reaches the edge of the picture", False)
        note(columns.states == State.INTERPOLATED, "its boxes are interpolated", False)
        places[~measured] = np.nan
        weights = np.where(columns.states == State.KEYFRAME, KEYFRAME_WEIGHT, 1)
        return Positions(places, _corrections(columns, points), weights, tuple(notes))

    def _camera_faults(
        self, points: np.ndarray, frames: np.ndarray
    ) -> Iterator[tuple[np.ndarray, str, bool]]:
        """The rows that each affects, its cause, and whether they are left out."""
        path, reference, calibration = self._path, self.coordinates.reference, self.calibration
        if path is None:
            return
        if not self.moving:
            plain = path.shots[frames] == UNKNOWN
            yield plain, "the background is too plain to check that the camera is fixed", False
            return
        advice = " (if it is fixed, set it so)" if calibration.camera == AUTO else ""
        text = f"the camera's motion from frame {reference} could not be estimated{advice}"
        yield ~path.links(frames, reference), text, True
        text = f"the camera's motion is doubtful, as the background does not move as one{advice}"
        yield path.doubtful[frames], text, not calibration.keep_doubtful
        if len(calibration.points) < 4:  # lengths are on the plane that faces the reference frame
            turned = ~(path.stretch(points, frames, reference) < MOST_STRETCH)
            yield turned, f"the camera has turned too far from frame {reference}", True
        doubts = path.doubtful.cumsum()
        text = f"the camera's motion was doubtful on the way from frame {reference}"
        yield doubts[frames] != doubts[reference], text, False


def _corrections(columns: Columns, points: np.ndarray) -> np.ndarray:
    """The rows at which the box jumps, as tracking from one keyframe gives way to another's."""
    tracked = np.isin(columns.states, (State.TRACKED, State.REFOUND, State.FILLED))
    seams = np.zeros(len(points), bool)
    seams[1:] = (np.diff(columns.origins) != 0) & (tracked[1:] | tracked[:-1])
    steps = np.diff(np.pad(points @ (1, 1j), (2, 1), constant_values=np.nan))
    surprise = np.fmin(np.abs(steps[1:-1] - steps[:-2]), np.abs(steps[1:-1] - steps[2:]))
    return seams & (surprise > LEAST_CORRECTION * columns.boxes[:, 2:].mean(1))
