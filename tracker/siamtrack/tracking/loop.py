"""The frame loop for one target, the same for every head."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from siamtrack.geometry import Box
from siamtrack.heads.base import Head, Peak
from siamtrack.runtime.base import Steps
from siamtrack.settings import Settings
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.camera_motion import CameraMotion, Thumbnail
from siamtrack.tracking.continuity import Continuity
from siamtrack.tracking.cuts import CutDetector
from siamtrack.tracking.local_search import FAINT, LEAST_SHARE, Candidate, LocalSearch
from siamtrack.tracking.masks import MaskTrack
from siamtrack.tracking.motion import Motion
from siamtrack.tracking.neighbours import MIXED_NOISE, Claim, Neighbours
from siamtrack.tracking.recheck import Recheck
from siamtrack.tracking.redetection import Redetector
from siamtrack.tracking.result import Result
from siamtrack.tracking.scanning import TOUCHING, same_place
from siamtrack.tracking.states import State, Verdict
from siamtrack.tracking.survey import Survey
from siamtrack.tracking.upkeep import ExemplarUpkeep

JUMP = 24.0  # crop pixels; a candidate further from the prediction may be a lookalike
LONG_JUMP = 40.0  # crop pixels; after a miss or with a poor score, a longer one must be verified
POSE_DISCOUNT = 0.55  # a factor on the least score, for the usual colours in the predicted place
MIXED = 0.4  # of two boxes' summed sizes: a peak this near a neighbour may blend the two
RIVAL = 0.2  # a score, for a peak to be reported as an alternative
MOST_MISSES = 2  # frames in a row, before the state is LOST
MOST_HIDDEN = 40  # frames in a row behind a neighbour
FASTEST = 0.1  # of the frame's diagonal in one frame; windows reach this far for all but the small


class FrameLoop:
    def __init__(self, head: Head[Any], settings: Settings, frame: np.ndarray, box: Box) -> None:
        self.tuning, self.shape = head.tuning, frame.shape
        self.redetects = settings.redetect == "on"
        self.motion = Motion(box, frame.shape[1], frame.shape[0], head.tuning)
        self.cuts = CutDetector(frame)
        self.appearance = Appearance(frame, self.motion.box, self.cuts)
        self.upkeep = ExemplarUpkeep(head, self.motion, self.appearance, settings.update != "off")
        self.camera, self.neighbours = CameraMotion(), Neighbours(self.motion)
        self.local = LocalSearch(head, self.motion, self.appearance, self.neighbours)
        self.continuity = Continuity(self.motion, self.appearance, self.neighbours)
        self.survey = Survey(head, self.motion, self.appearance, self.continuity)
        self.masks = MaskTrack(head, self.motion)
        self.state, self.verdict = State.TRACKING, Verdict.ACCEPTED
        self.score = 1.0  # the last one reported, or 0 while lost
        self.trace = 0.0  # the score of the last local search, if that was a miss
        self.skipped = 0  # frames since the network last looked
        self.misses = 0  # frames since the last tracked one
        self.redetector: Redetector | None = None  # in the states MISSED and LOST
        self.recheck: Recheck | None = None  # for a while after a re-detection, in any state

    def start(self, frame: np.ndarray, box: Box, mask: np.ndarray | None = None) -> Steps[Result]:
        yield from self.upkeep.start()
        self.continuity.remember(frame)
        yield from self.masks.start(self.upkeep.template, frame, mask)
        return replace(self.masks.result(frame, 1.0, refound=False), box=box)

    def predict(self, thumbnail: Callable[[], Thumbnail]) -> None:
        """The first half of a frame, after which other targets can be told of this one's claim."""
        # An exact prediction matters only where there is something else to take, or no target.
        needed = self.neighbours.claims or self.continuity.crowded or not self.score
        self.camera.advance(thumbnail() if needed else None)
        self.motion.predict(self.camera.jolt)

    @property
    def following(self) -> bool:
        """Whether the target is known to be about where it is predicted."""
        return self.state in (State.TRACKING, State.HIDDEN)

    @property
    def covered(self) -> bool:
        """Whether a neighbour touches the target's predicted box."""
        return self.neighbours.within(self.motion.expected, TOUCHING)

    @property
    def claim(self) -> Claim:
        motion = self.motion
        return Claim(motion.expected._replace(score=self.score), motion.filter.place_variance)

    def advance(self, frame: np.ndarray, held: Sequence[Claim] = ()) -> Steps[Result]:
        """The second half. `held` are the claims of other targets."""
        refound, cut = self.state is not State.TRACKING, self.cuts.is_cut(frame)
        self.neighbours.predict(held)
        if match := self.continuity.shortcut(frame, self.following and not cut):
            self.verdict, self.skipped = Verdict.UNCHANGED, self.skipped + 1
            self.local.carry_response(match.cx - self.motion.cx, match.cy - self.motion.cy)
            self.motion.take(match)
            yield from self.survey.advance(self.upkeep.template, frame)
            yield from self.masks.carry(frame)
            return self.masks.result(frame, self.score, refound=False)
        candidate, match = yield from self._search(frame, cut)

        if candidate and self.verdict is Verdict.ACCEPTED:
            score = yield from self._accept(frame, candidate)
        elif self.verdict is Verdict.HIDDEN:
            self.state, self.misses = State.HIDDEN, self.misses + 1
            self.motion.coast()
            return self._lost(self.tuning.lost)
        elif (yield from self._propagate_mask(frame, candidate)):
            self.verdict, score = Verdict.PROPAGATED, self.tuning.lost
        elif match:
            score = self.tuning.lost
            self.motion.move(match, MIXED_NOISE * (1 - min(match.score, 1.0)))
        else:
            least = self._least_score(candidate)
            found = yield from self._redetect(frame, candidate)
            if found is None:
                return self._lost(min(self._coast(candidate), least))
            self.verdict, score = Verdict.REDETECTED, found.score
        self.state, self.misses, self.redetector = State.TRACKING, 0, None

        if self.recheck and (yield from self._switch(self.recheck, frame, score)):
            # Reported as lost, so that the new object's stretch is flagged for review.
            self.state, self.verdict, self.misses = State.SWITCHED, Verdict.SWITCHED, 1
            return self._lost(self.tuning.lost)
        if self.masks.segment:
            yield from self.masks.update(self.upkeep.template, frame, refound)
        self.score, result = score, self.masks.result(frame, score, refound)
        if self.verdict is Verdict.IN_PLACE or self.recheck:
            return replace(result, doubtful=True, alternatives=self._alternatives())
        return result

    def correct(self, box: Box, frame: np.ndarray | None) -> Steps[None]:
        """Moves to a box on the last frame. Given that frame, it learns the target's look there."""
        near = self.following and same_place(Peak.on(box), Peak.on(self.motion.box))
        self.motion.restart(Peak.on(box), self.motion.filter.velocity if near else 0j)
        self.state, self.misses, self.redetector, self.recheck = State.TRACKING, 0, None, None
        self.score, self.neighbours.tracks = 1.0, []
        self.continuity.remember(frame)
        if frame is not None:
            yield from self._relearn(frame, Peak.on(box))

    def _search(self, frame: np.ndarray, cut: bool) -> Steps[tuple[Candidate | None, Peak | None]]:
        """Sets the verdict. Gives the network's candidate, and a match that overrules it."""
        searching = self.state is State.LOST and self.redetects and not cut
        if searching and self.redetector and self.redetector.glances_next:
            self.verdict = Verdict.WEAK  # one search is enough for this frame
            return None, None
        following, template, self.trace = self.following and not cut, self.upkeep.template, 0.0
        covered = following and self.covered
        if covered:
            candidate = yield from self.local.search_closely(template, frame)
        else:
            candidate = yield from self.local.search(template, frame, self.state is not State.LOST)
        self.verdict = Verdict.CUT if cut else (yield from self._assess(frame, candidate))
        accepted, match = candidate if self.verdict is Verdict.ACCEPTED else None, None
        expected = accepted is not None and accepted.offset < self.motion.gate
        clear = accepted is not None and accepted.score > self.tuning.unmistakable
        crowded = self.neighbours.tracks or self.continuity.crowded
        if following and (crowded or not (expected and clear)):
            match = self.continuity.review(frame, accepted, covered)
        # Beside an identical object, even a clear peak may be that object's.
        settled = expected and clear and not self.neighbours.tracks
        if match and (settled or self.neighbours.outrank(match, self.score)):
            match = None
        if match:
            self.verdict = Verdict.IN_PLACE
        elif covered and not expected and self.misses < MOST_HIDDEN:
            self.verdict = Verdict.HIDDEN
        return None if self.verdict is Verdict.LOOKALIKE else candidate, match

    def _assess(self, frame: np.ndarray, candidate: Candidate | None) -> Steps[Verdict]:
        """The verdict on the network's candidate alone."""
        if candidate is None or candidate.score < self._least_score(candidate):
            return Verdict.WEAK
        if candidate.share < LEAST_SHARE or self.neighbours.outrank(candidate.peak, self.score):
            return Verdict.LOOKALIKE
        if self._needs_verifying(candidate):
            return Verdict.UNVERIFIED
        continuous = self.following and candidate.offset <= JUMP
        if not continuous and (yield from self.appearance.margin(frame, candidate.peak)) < 0:
            return Verdict.LOOKALIKE
        return Verdict.ACCEPTED

    def _least_score(self, candidate: Candidate | None) -> float:
        least = self.tuning.lost if self.state is State.TRACKING else self.tuning.regain
        # With the usual colours in the predicted place, a low score is a change of pose. After a
        # miss or an unproved find, that place is only a guess.
        usual = candidate and candidate.colours.trust == 1 and candidate.offset < JUMP
        if usual and self.following and not self.recheck:
            return least * POSE_DISCOUNT
        return least

    def _needs_verifying(self, candidate: Candidate) -> bool:
        if self.state is State.LOST:
            return True
        if self.redetector:
            return self.redetector.distance_to(candidate.peak) > LONG_JUMP
        return candidate.offset > LONG_JUMP and candidate.score < self.tuning.doubt

    def _accept(self, frame: np.ndarray, candidate: Candidate) -> Steps[float]:
        peak, frames, self.skipped = candidate.peak, self.skipped + 1, 0
        self.masks.propagated = 0
        if self.neighbours.within(peak, MIXED):  # learning now would learn the neighbour too
            if candidate.score > self.tuning.unmistakable:
                self.motion.follow(peak, MIXED_NOISE)
            else:  # the size may be that of both
                self.motion.move(peak, MIXED_NOISE)
            return candidate.score
        error = self.continuity.disagreement(peak)
        if rigid := self.continuity.rigid_match(error):
            self.motion.take(rigid)
        else:
            self.motion.follow(peak)
            self.continuity.remember(frame, error)
        self.appearance.colours.learn(candidate.colours, candidate.score)
        if candidate.score > self.tuning.stale and not self.recheck:
            self.continuity.allow_skips(0.0 if rigid else error, frames)
        if candidate.score > self.tuning.sure:
            yield from self.survey.advance(self.upkeep.template, frame)
        if not rigid and self.upkeep.tick(candidate, frames):
            yield from self.upkeep.refresh(frame)
        return candidate.score

    def _relearn(self, frame: np.ndarray, peak: Peak) -> Steps[None]:
        self.appearance.colours.learn(self.appearance.colours.compare(frame, peak), 1.0)
        yield from self.upkeep.refresh(frame)

    def _propagate_mask(self, frame: np.ndarray, candidate: Candidate | None) -> Steps[bool]:
        if self.state is not State.TRACKING or self.verdict is Verdict.CUT or self.covered:
            return False
        hint = candidate.peak if candidate else None
        peak = yield from self.masks.propagate(self.upkeep.template, frame, hint)
        if peak:
            self.motion.follow(peak)
            yield from self._relearn(frame, peak)
        return peak is not None

    def _redetect(self, frame: np.ndarray, candidate: Candidate | None) -> Steps[Peak | None]:
        """Counts a miss, and moves to the target if a candidate passes verification."""
        cut, found = self.verdict is Verdict.CUT, None
        self.misses += 1
        lost = cut or self.misses > MOST_MISSES or self.state is State.LOST
        self.state = State.LOST if lost else State.MISSED
        self.redetector = self.redetector or self._new_redetector()
        self.redetector.age += 1
        if candidate and self.verdict is Verdict.UNVERIFIED:
            found = yield from self.redetector.verify(frame, [candidate.peak])
        if found is None and (lost or self._outran(candidate)) and not cut and self.redetects:
            found = yield from self.redetector.search(frame)
        if found is None or not self.motion.in_view(found):
            return None
        if self.recheck is None and self.tuning.rechecks and self.redetects:
            self.recheck = Recheck(self.redetector, self.upkeep.template)
        moved = complex(found.cx, found.cy) - complex(*self.redetector.last.centre)
        self.motion.restart(found, (self.camera.shift or 0j) if lost else moved / self.misses)
        self.continuity.remember(None)  # pixels would hold a wrong find as well as a right one
        return found

    def _outran(self, candidate: Candidate | None) -> bool:
        """A small target that has left no trace may simply have moved beyond the widest window."""
        reach = self.tuning.widest / 2 * self.motion.step
        small = reach < FASTEST * math.hypot(*self.shape[:2])
        return small and (candidate is None or candidate.score < FAINT)

    def _new_redetector(self) -> Redetector:
        motion = self.motion
        return Redetector(
            self.appearance.snapshot(), motion.box, motion.width, motion.height, self.neighbours
        )

    def _switch(self, recheck: Recheck, frame: np.ndarray, score: float) -> Steps[bool]:
        """Moves to a better match, if there is one, and forgets what the wrong object taught."""
        better = yield from recheck.better_match(frame, Peak.on(self.motion.box, score))
        self.recheck = recheck if recheck.frames_left else None
        if better is None or not self.motion.in_view(better):
            return False
        self.upkeep.restore(recheck.template, recheck.redetector.appearance)
        self.motion.restart(better)
        self.continuity.remember(None)
        return True

    def _coast(self, candidate: Candidate | None) -> float:
        """Moves to the best guess, and gives its score."""
        self.trace = candidate.score if candidate else self.trace
        plausible = self.trace > FAINT and self.verdict is not Verdict.CUT
        self.motion.coast(candidate.peak if candidate and plausible else None)
        self.motion.slow_down(self.camera.shift or 0j)
        self.local.next_side = self.tuning.wide
        return self.trace

    def _lost(self, score: float) -> Result:
        self.score = 0.0
        return Result(self.motion.box, score, lost=True, alternatives=self._alternatives())

    def _alternatives(self) -> tuple[Box, ...]:
        own, response = Peak.on(self.motion.box), self.local.response
        peaks = [peak for peak in response.peaks[:3] if peak.score > RIVAL] if response else []
        peaks += [c.peak for c in self.neighbours.claims if same_place(c.peak, own, TOUCHING)]
        return tuple(peak.box for peak in peaks if not same_place(peak, own))
