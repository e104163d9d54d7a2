"""What a blur needs of a track: tracking that leaves no gap, and the frames not to be trusted."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from siamtrack.effects.blur import Cover, frame_share
from siamtrack.formats.rows import Clip
from siamtrack.geometry import Box
from siamtrack.projects.legs import Leg
from siamtrack.projects.project import Project
from siamtrack.projects.review import describe_stretches
from siamtrack.projects.running import Step, run_legs, run_project
from siamtrack.projects.target import BACKWARD, FORWARD, Target
from siamtrack.projects.track import State, stretches
from siamtrack.settings import Settings
from siamtrack.tracking.result import Result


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
