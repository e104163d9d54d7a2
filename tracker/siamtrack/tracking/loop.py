"""The frame loop for one target, the same for every head."""

from dataclasses import replace
from typing import Any

import numpy as np

from siamtrack.geometry import Box, rotated_box
from siamtrack.heads.base import Head, Peak
from siamtrack.runtime.base import Steps
from siamtrack.settings import Settings
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.cuts import CutDetector
from siamtrack.tracking.local_search import Candidate, LocalSearch
from siamtrack.tracking.masks import MaskTrack
from siamtrack.tracking.motion import Motion
from siamtrack.tracking.recheck import Recheck
from siamtrack.tracking.redetection import Redetector
from siamtrack.tracking.result import Result
from siamtrack.tracking.states import State, Verdict
from siamtrack.tracking.survey import Survey
from siamtrack.tracking.upkeep import ExemplarUpkeep

JUMP = 24.0  # crop pixels; a candidate further from the prediction may be a lookalike
LONG_JUMP = 40.0  # crop pixels; after a miss or with a poor score, a longer one must be verified
POSE_DISCOUNT = 0.55  # a factor on the least score, for the usual colours in the predicted place
FAINT = 0.1  # a score; while lost, the best guess follows candidates above it
MOST_MISSES = 2  # frames in a row, before the state is LOST


class FrameLoop:
    def __init__(self, head: Head[Any], settings: Settings, frame: np.ndarray, box: Box) -> None:
        self.tuning, self.shape = head.tuning, frame.shape
        self.redetects = settings.redetect == "on"
        self.motion = Motion(box, frame.shape[1], frame.shape[0], head.tuning)
        self.cuts = CutDetector(frame)
        self.appearance = Appearance(frame, self.motion.box, self.cuts)
        self.upkeep = ExemplarUpkeep(head, self.motion, self.appearance, settings.update != "off")
        self.local = LocalSearch(head, self.motion, self.appearance)
        self.survey = Survey(head, self.motion, self.appearance)
        self.masks = MaskTrack(head, self.motion)
        self.state, self.verdict = State.TRACKING, Verdict.ACCEPTED
        self.misses = 0  # frames since the last tracked one
        self.redetector: Redetector | None = None  # in the states MISSED and LOST
        self.recheck: Recheck | None = None  # for a while after a re-detection, in any state

    def start(self, frame: np.ndarray, box: Box) -> Steps[Result]:
        yield from self.upkeep.start()
        return replace((yield from self._masked(frame, 1.0, refound=False)), box=box)

    def advance(self, frame: np.ndarray) -> Steps[Result]:
        refound = self.state is not State.TRACKING
        cut = self.cuts.is_cut(frame)
        self.motion.predict()
        widen = self.state is not State.LOST
        candidate = yield from self.local.search(self.upkeep.template, frame, widen)
        self.verdict = Verdict.CUT if cut else (yield from self._assess(frame, candidate))
        if self.verdict is Verdict.LOOKALIKE:
            candidate = None

        if candidate and self.verdict is Verdict.ACCEPTED:
            score = yield from self._accept(frame, candidate)
        elif (yield from self._propagate_mask(frame, candidate)):
            self.verdict, score = Verdict.PROPAGATED, self.tuning.lost
        else:
            least = self._least_score(candidate)
            found = yield from self._redetect(frame, candidate)
            if found is None:
                return self._lost(candidate, least)
            self.verdict, score = Verdict.REDETECTED, found.score
        self.state, self.misses, self.redetector = State.TRACKING, 0, None

        if self.recheck and (yield from self._switch(self.recheck, frame, score)):
            # Reported as lost, so that the new object's stretch is flagged for review.
            self.state, self.verdict, self.misses = State.SWITCHED, Verdict.SWITCHED, 1
            return Result(self.motion.box, self.tuning.lost, lost=True)
        if self.masks.segment is None:
            return Result(self.motion.box, score, False, refound)
        return (yield from self._masked(frame, score, refound))

    def correct(self, box: Box) -> None:
        self.motion.restart(Peak.on(box))
        self.state, self.misses, self.redetector, self.recheck = State.TRACKING, 0, None, None

    def _assess(self, frame: np.ndarray, candidate: Candidate | None) -> Steps[Verdict]:
        """The verdict on the local search alone."""
        if candidate is None or candidate.score < self._least_score(candidate):
            return Verdict.WEAK
        if self._needs_verifying(candidate):
            return Verdict.UNVERIFIED
        continuous = self.state is State.TRACKING and candidate.offset <= JUMP
        if not continuous and (yield from self.appearance.margin(frame, candidate.peak)) < 0:
            return Verdict.LOOKALIKE
        return Verdict.ACCEPTED

    def _least_score(self, candidate: Candidate | None) -> float:
        least = self.tuning.lost if self.state is State.TRACKING else self.tuning.regain
        # With the usual colours in the predicted place, a low score is a change of pose.
        if candidate and candidate.colours.trust == 1 and candidate.offset < JUMP:
            return least * POSE_DISCOUNT
        return least

    def _needs_verifying(self, candidate: Candidate) -> bool:
        if self.state is State.LOST:
            return True
        if self.redetector:
            return self.redetector.distance_to(candidate.peak) > LONG_JUMP
        return candidate.offset > LONG_JUMP and candidate.score < self.tuning.doubt

    def _accept(self, frame: np.ndarray, candidate: Candidate) -> Steps[float]:
        self.motion.follow(candidate.peak)
        self.appearance.colours.learn(candidate.colours, candidate.score)
        self.masks.propagated = 0
        if self.survey.tick():
            yield from self.survey.run(self.upkeep.template, frame, candidate.peak)
        if self.upkeep.tick(candidate):
            yield from self.upkeep.refresh(frame)
        return candidate.score

    def _propagate_mask(self, frame: np.ndarray, candidate: Candidate | None) -> Steps[bool]:
        if self.state is not State.TRACKING or self.verdict is Verdict.CUT:
            return False
        hint = candidate.peak if candidate else None
        peak = yield from self.masks.propagate(self.upkeep.template, frame, hint)
        if peak:
            self.motion.follow(peak)
            self.appearance.colours.learn(self.appearance.colours.compare(frame, peak), 1.0)
            yield from self.upkeep.refresh(frame)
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
        if found is None and lost and not cut and self.redetects:
            found = yield from self.redetector.search(frame)
        if found is None or not self.motion.in_view(found):
            return None
        if self.recheck is None and self.tuning.rechecks and self.redetects:
            self.recheck = Recheck(self.redetector, self.upkeep.template)
        self.motion.restart(found)
        return found

    def _new_redetector(self) -> Redetector:
        motion = self.motion
        return Redetector(self.appearance.snapshot(), motion.box, motion.width, motion.height)

    def _switch(self, recheck: Recheck, frame: np.ndarray, score: float) -> Steps[bool]:
        """Moves to a better match, if there is one, and forgets what the wrong object taught."""
        better = yield from recheck.better_match(frame, Peak.on(self.motion.box, score))
        self.recheck = recheck if recheck.frames_left else None
        if better is None or not self.motion.in_view(better):
            return False
        self.upkeep.restore(recheck.template, recheck.redetector.appearance)
        self.motion.restart(better)
        return True

    def _lost(self, candidate: Candidate | None, least: float) -> Result:
        score = candidate.score if candidate else 0.0
        plausible = candidate and score > FAINT and self.verdict is not Verdict.CUT
        self.motion.coast(candidate.peak if candidate and plausible else None)
        self.local.next_side = self.tuning.wide
        return Result(self.motion.box, min(score, least), lost=True)

    def _masked(self, frame: np.ndarray, score: float, refound: bool) -> Steps[Result]:
        segment = yield from self.masks.update(self.upkeep.template, frame, refound)
        box = self.motion.box
        if segment is None:
            return Result(box, score, False, refound)
        mask = segment.mask(*frame.shape[:2])
        return Result(box, score, False, refound, mask, rotated_box(mask, box))
