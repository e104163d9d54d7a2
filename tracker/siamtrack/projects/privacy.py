"""Blurring that fails safe: where a target's place is in doubt, the whole frame is hidden."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from siamtrack.geometry import Box, overlap
from siamtrack.media.effects import blur_everything, blur_regions, grown
from siamtrack.projects.legs import Leg
from siamtrack.projects.project import Project
from siamtrack.projects.review import refound_parts
from siamtrack.projects.running import Step, run_legs, run_project
from siamtrack.projects.target import BACKWARD, FORWARD, Target
from siamtrack.projects.track import Columns, State, stretches
from siamtrack.settings import Settings
from siamtrack.tracking.result import Result

LONG_DOUBT = 8  # frames
LEAST_JOINING_OVERLAP = 0.1
PADDING = 0.35  # of the box's size, on each side
MASK_PADDING = 0.2
LEAST_MASK_SHARE = 0.25  # of its box; a smaller mask may have missed part of the target
LEAST_PADDING = 8  # pixels
NEIGHBOURS = 2  # a region also covers where the target is this many frames before and after


@dataclass
class FillLeg(Leg):
    """Goes back from a re-detection through the frames in which the target was there unnoticed."""

    fills = True

    def accepts(self, frame: int, result: Result) -> bool:
        self.ended = result.lost or result.score < self.target.tuning.sure
        return not self.ended


def track_for_blur(
    project: Project, settings: Settings, *, stop: int | None = None
) -> Generator[Step, None, None]:
    """Tracks both ways, then fills in from each re-detection."""
    for step in run_project(project, settings, (FORWARD, BACKWARD), stop=stop):
        project = step.project
        yield step
    for direction in (BACKWARD, FORWARD):
        legs = [leg for t in project.targets for leg in _fills(t, direction, project.video.length)]
        for step in run_legs(project, legs, replace(settings, redetect="off")):
            project = step.project
            yield step


def _fills(target: Target, direction: int, length: int) -> Generator[Leg, None, None]:
    columns = target.columns(0, length)
    for lost in stretches(columns.states == State.LOST):
        frames = lost[::direction]
        first = frames[0] - direction
        if 0 <= first < length and columns.states[first] == State.REFOUND:
            origin, box = int(columns.origins[first]), Box(*columns.boxes[first].tolist())
            if (origin - first) * direction > 0:
                yield FillLeg(target, origin, direction, first, box, frames[-1], whole=False)


def place_unknown(targets: Sequence[Target], length: int) -> np.ndarray:
    """For each frame, whether any of the targets might be anywhere in it."""
    return np.any([_unknown(t.columns(0, length), t.tuning.sure) for t in targets], 0)


def _unknown(columns: Columns, sure: float) -> np.ndarray:
    missing = ~columns.visible & (columns.states != State.ABSENT)
    parts = refound_parts(columns)
    for frames in sorted(parts, key=lambda frames: abs(frames[0] - columns.origins[frames[0]])):
        astray = _astray(columns, frames[0], missing)
        missing[frames] = astray or _unproven(columns, frames, sure)
        if astray:
            missing[_since_first_doubt(columns, frames[0], sure)] = True
    unknown = missing.copy()
    # A tracker takes a few frames to admit a loss, and one that stays unsure may never admit it.
    for stretch in stretches(missing | (columns.scores < sure)):
        rows = slice(stretch.start, stretch.stop)
        unknown[rows] = missing[rows].any() or len(stretch) >= LONG_DOUBT
    return unknown


def _unproven(columns: Columns, frames: np.ndarray, sure: float) -> bool:
    """A re-detection must score well and last. Its fill proves nothing: that follows whatever was
    found, right or wrong, and is sure of it.
    """
    own = frames[columns.states[frames] != State.FILLED]
    onward = np.sign(frames[-1] - columns.origins[frames[-1]])
    lost_again = columns.states.take(frames[-1] + onward, mode="clip") in (State.LOST, State.FILLED)
    fleeting = len(own) < (LONG_DOUBT if lost_again else 1)
    return bool(fleeting or np.median(columns.scores[own]) < sure)


def _since_first_doubt(columns: Columns, frame: int, sure: float) -> np.ndarray:
    """When two tracks disagree, the older may be the wrong one: an occluder that takes the box
    lowers the score only while it does so, and a lookalike that is "found again" not at all.
    """
    origin = columns.origins[frame]
    earlier = np.arange(origin, frame, np.sign(frame - origin))
    earlier = earlier[columns.visible[earlier]]
    doubts = (columns.scores[earlier] < sure) | (columns.states[earlier] == State.REFOUND)
    return earlier[np.logical_or.accumulate(doubts)]


def _astray(columns: Columns, frame: int, missing: np.ndarray) -> bool:
    """A fill that reaches the frame before the loss should arrive where the target was then.
    If it does not, one of the two tracks follows something else. So it does after a leap over one
    lost frame, which is how the tracker takes back a mistake.
    """
    back = np.sign(columns.origins[frame] - frame)
    before = frame + back * (1 + (columns.states[frame + back] == State.LOST))
    if columns.states[frame + back] == State.ABSENT or not columns.visible[before]:
        return False
    joined = overlap(columns.boxes[frame], columns.boxes[before]) >= LEAST_JOINING_OVERLAP
    return bool(missing[before] or not joined)


class Blur:
    """Hidden targets are blurred too."""

    def __init__(self, targets: Sequence[Target], length: int, by_mask: bool = False) -> None:
        self._targets, self._by_mask = targets, by_mask
        self._columns = [target.columns(0, length) for target in targets]
        self.unknown = place_unknown(targets, length)
        self._largest = max(float(np.nanmax(columns.boxes[:, 2:])) for columns in self._columns)

    def apply(self, image: np.ndarray, frame: int) -> np.ndarray:
        if frame >= len(self.unknown) or self.unknown[frame]:
            return blur_everything(image, self._largest)
        return blur_regions(image, self.regions(frame))

    def regions(self, frame: int) -> list[Box | np.ndarray]:
        pairs = zip(self._targets, self._columns, strict=True)
        return [
            self._region(*pair, frame) for pair in pairs if pair[1].states[frame] != State.ABSENT
        ]

    def _region(self, target: Target, columns: Columns, frame: int) -> Box | np.ndarray:
        sure = columns.scores[frame] >= target.tuning.sure
        size = columns.boxes[frame, 2:]
        result = target.result(frame) if self._by_mask and sure else None
        mask = None if result is None else result.mask
        if mask is not None and np.count_nonzero(mask) >= LEAST_MASK_SHARE * size.prod():
            return grown(mask, max(MASK_PADDING * size.max(), LEAST_PADDING))
        near = columns.boxes[max(frame - NEIGHBOURS, 0) : frame + NEIGHBOURS + 1]
        # A thin box is padded as if it were less thin: its errors are not thin.
        padding = np.maximum(size, np.sqrt(size.prod())) * PADDING * (1 if sure else 2)
        padding = np.maximum(padding, LEAST_PADDING)
        low = np.nanmin(near[:, :2], 0) - padding
        high = np.nanmax(near[:, :2] + near[:, 2:], 0) + padding
        return Box.between(*low.tolist(), *high.tolist())
