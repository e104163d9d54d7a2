"""What a blur needs of a track: tracking that leaves no gap, and what to tell the user."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from siamtrack.effects.blur import Cover, frame_share
from siamtrack.formats.rows import Clip
from siamtrack.geometry import Box
from siamtrack.projects.legs import Leg
from siamtrack.projects.project import Project
from siamtrack.projects.running import Step, run_legs, run_project
from siamtrack.projects.target import BACKWARD, FORWARD, Target
from siamtrack.projects.track import Mark, State
from siamtrack.settings import Settings
from siamtrack.stretches import describe_stretches, stretches
from siamtrack.tracking.cuts import CutDetector
from siamtrack.tracking.result import Result

LEAD_IN = 4  # frames, in which the cut detector learns how much the picture usually changes


@dataclass
class FillLeg(Leg):
    """Goes back from a re-detection through the frames in which the target was there unnoticed."""

    fills = True

    def accepts(self, frame: int, result: Result) -> bool:
        self.ended = result.lost or result.score < self.target.tuning.sure
        return not self.ended


def track_for_blur(
    project: Project, settings: Settings, *, stop: int | None = None
) -> Generator[Step]:
    """Tracks both ways, fills in from each re-detection, and marks the cuts among lost frames."""
    for step in run_project(project, settings, (FORWARD, BACKWARD), stop=stop):
        project = step.project
        yield step
    for direction in (BACKWARD, FORWARD):
        legs = [leg for t in project.targets for leg in _fills(t, direction, project.video.length)]
        for step in run_legs(project, legs, replace(settings, redetect="off")):
            project = step.project
            yield step
    yield from _mark_cuts(project, stop)


def _mark_cuts(project: Project, stop: int | None) -> Generator[Step]:
    """A tracker reports a cut as a loss, but after a cut its target may be anywhere."""
    length = min(project.video.length, stop or project.video.length)
    missed = {
        target.id: np.isin(target.columns(0, length).states, (State.LOST, State.FILLED))
        for target in project.targets
    }
    anywhere = np.any(list(missed.values()), 0)
    wanted = np.convolve(anywhere, np.ones(2 * LEAD_IN + 1))[LEAD_IN:-LEAD_IN] > 0
    done, total = count(1), int(wanted.sum())
    with project.video.open() as source:
        for stretch in stretches(wanted):
            detector = None
            with closing(source.frames(stretch.start, stretch.stop)) as frames:
                for frame in frames:
                    if detector is None:
                        detector = CutDetector(frame.image)
                    elif detector.is_cut(frame.image):
                        project = _with_cut(project, frame.index, missed)
                    yield Step(frame, project, {}, FORWARD, next(done), total)


def _with_cut(project: Project, frame: int, missed: dict[int, np.ndarray]) -> Project:
    sides = np.array([frame - 1, frame])
    for target in project.targets:
        track = target.track.marked(sides[missed[target.id][sides]], Mark.CUT)
        project = project.with_target(replace(target, track=track))
    return project


def _fills(target: Target, direction: int, length: int) -> Generator[Leg]:
    columns = target.columns(0, length)
    for lost in stretches(columns.states == State.LOST):
        frames = lost[::direction]
        first = frames[0] - direction
        if 0 <= first < length and columns.states[first] == State.REFOUND:
            origin, box = int(columns.origins[first]), Box(*columns.boxes[first].tolist())
            if (origin - first) * direction > 0:
                yield FillLeg(target, origin, direction, first, box, frames[-1], whole=False)


class Advice(NamedTuple):
    track: int  # its place among the cover's
    frame: int


def best_keyframe(cover: Cover, stop: int | None = None) -> Advice | None:
    """The middle of the stretch in which doubt about one target hides the most of the picture.

    A keyframe is tracked both ways, so from there it has the least far to go.
    """
    best, most = None, 0.0
    for number, track in enumerate(cover.tracks):
        shares = frame_share(track.reach[:stop], cover.size)
        for stretch in stretches(shares > 0):
            hidden = shares[stretch.start : stretch.stop].cumsum()
            if hidden[-1] > most:
                middle = stretch[int(np.searchsorted(hidden, hidden[-1] / 2))]
                best, most = Advice(number, middle), hidden[-1]
    return best


def blur_notes(clip: Clip, stop: int) -> list[str]:
    """What the user should know about a blur of the frames before `stop`."""
    cover = Cover(clip.tracks, clip.size)
    kinds = {
        "widened the blur where a target's place is in doubt": cover.widened,
        "blurred the whole frame where a target's place is unknown": cover.whole,
    }
    notes = [
        f"{text}: frames {describe_stretches(stretches(flags[:stop]), most=None)}"
        for text, flags in kinds.items()
        if flags[:stop].any()
    ]
    if advice := best_keyframe(cover, stop):
        notes.append(
            "watch those frames; to hide less, draw a box on them or mark the target absent, "
            f"starting with {clip.subjects[advice.track].name} on frame {advice.frame}"
        )
    return notes
