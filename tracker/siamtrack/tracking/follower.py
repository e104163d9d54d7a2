"""The frame loop for one target, the same for every head."""

from dataclasses import replace
from typing import Any

import numpy as np

from siamtrack.geometry import Box, rotated_box
from siamtrack.heads.base import Head, Peak
from siamtrack.runtime.base import Steps
from siamtrack.settings import Settings
from siamtrack.tracking import recovery
from siamtrack.tracking.appeal import Appeal
from siamtrack.tracking.appearance import Appearance
from siamtrack.tracking.cuts import CutDetector
from siamtrack.tracking.motion import Motion
from siamtrack.tracking.nearby import NearbySearch, Sighting
from siamtrack.tracking.outline import Outline
from siamtrack.tracking.result import Result

SUSPECT = 24.0  # crop pixels; a longer jump may be on to a lookalike
LEAP = 40.0  # after a loss or with a poor score, a longer one has to prove itself
LENIENCE = 0.55  # with the usual colours in the expected place, a low score is a change of pose
FAINT = 0.1  # while lost, the best guess follows peaks above this
BRIEFLY = 2  # frames lost before a candidate has to prove itself
SOONEST_REFRESH = 4  # frames
FIRST_SURVEY_GAP, LONGEST_SURVEY_GAP = 25, 150  # frames between wide looks for lookalikes
SETTLING = 10  # frames between finding the target again and a refresh


class Follower:
    def __init__(self, head: Head[Any], settings: Settings, frame: np.ndarray, box: Box) -> None:
        self.head, self.tuning, self.settings, self.shape = head, head.tuning, settings, frame.shape
        self.motion = Motion(box, frame.shape[1], frame.shape[0], head.tuning)
        self.cuts = CutDetector(frame)
        self.appearance = Appearance(frame, self.motion.box, self.cuts)
        self.nearby = NearbySearch(head, self.motion, self.appearance)
        self.outline = Outline(head, self.motion)
        self.recovery: recovery.Recovery | None = None
        self.appeal: Appeal | None = None
        self.survey_gap = FIRST_SURVEY_GAP
        self.lost_for = self.since_refresh = self.settling = self.until_survey = 0

    def start(self, frame: np.ndarray, box: Box) -> Steps[Result]:
        self.template = yield from self.head.embed(self.appearance.first)
        return replace((yield from self._tracked(frame, 1.0, refound=False)), box=box)

    def advance(self, frame: np.ndarray) -> Steps[Result]:
        cut = self.cuts.is_cut(frame)
        self.motion.predict()
        seen = yield from self.nearby.search(self.template, frame, self.lost_for <= BRIEFLY)
        least = self.tuning.regain if self.lost_for else self.tuning.lost
        if seen and seen.colours.trust == 1 and seen.surprise < SUSPECT:
            least *= LENIENCE
        convincing = seen is not None and seen.score >= least and not cut
        plain = seen is not None and convincing and not self._needs_proof(seen)
        suspect = seen and plain and (self.lost_for or seen.surprise > SUSPECT)
        if seen and suspect and (yield from self.appearance.lead(frame, seen.peak)) < 0:
            seen = None
        refound = self.lost_for > 0
        if seen and plain:
            if seen.surprise > SUSPECT and seen.score < self.tuning.unmistakable:
                self._doubt()
            self.motion.follow(seen.peak)
            yield from self._learn(frame, seen)
            score, self.outline.carried = seen.score, 0
        elif not (cut or self.lost_for) and (yield from self._carried(frame, seen)):
            score = self.tuning.lost
        elif found := (yield from self._recover(frame, seen if convincing else None, cut)):
            self._doubt()
            self.motion.restart(found)
            score, self.settling = found.score, SETTLING
        else:
            self.nearby.next_side, score = self.tuning.wide, seen.score if seen else 0.0
            self.motion.guess(seen.peak if seen and score > FAINT and not cut else None)
            return Result(self.motion.box, min(score, least), lost=True)
        self.lost_for, self.recovery = 0, None
        if self.appeal and (yield from self._overturned(self.appeal, frame, score)):
            return Result(self.motion.box, self.tuning.lost, lost=True)
        return (yield from self._tracked(frame, score, refound))

    def _needs_proof(self, seen: Sighting) -> bool:
        if self.recovery:
            return self.lost_for > BRIEFLY or self.recovery.distance_to(seen.peak) > LEAP
        return seen.surprise > LEAP and seen.score < self.tuning.doubt

    def _tracked(self, frame: np.ndarray, score: float, refound: bool) -> Steps[Result]:
        segment = yield from self.outline.trace(self.template, frame, refound)
        box = self.motion.box
        if segment is None:
            return Result(box, score, False, refound)
        mask = segment.mask(*frame.shape[:2])
        return Result(box, score, False, refound, mask, rotated_box(mask, box))

    def _carried(self, frame: np.ndarray, faint: Sighting | None) -> Steps[bool]:
        peak = yield from self.outline.carry(self.template, frame, faint.peak if faint else None)
        if peak:
            self.motion.follow(peak)
            self.appearance.colours.learn(self.appearance.colours.compare(frame, peak), 1.0)
            yield from self._refresh(frame)
        return peak is not None

    def _learn(self, frame: np.ndarray, seen: Sighting) -> Steps[None]:
        tuning, appearance = self.tuning, self.appearance
        appearance.colours.learn(seen.colours, seen.score)
        self.until_survey -= 1
        if self.until_survey <= 0 and seen.score > tuning.sure and not self.settling:
            self.until_survey, window = self.survey_gap, self.motion.window(tuning.survey)
            self.survey_gap = min(2 * self.survey_gap, LONGEST_SURVEY_GAP)
            around = yield from self.head.search(self.template, frame, window, self.motion.box)
            yield from appearance.note_lookalikes(frame, seen.peak, around.peaks)
        self.since_refresh, self.settling = self.since_refresh + 1, max(0, self.settling - 1)
        if tuning.refresh_every is None:
            return
        # A falling score with the same colours is a change of pose, so the exemplar is stale.
        stale = self.since_refresh >= SOONEST_REFRESH and seen.score < tuning.stale
        due = self.since_refresh >= tuning.refresh_every or stale
        if due and seen.colours.trust == 1 and seen.score > tuning.refresh_score:
            yield from self._refresh(frame)

    def _refresh(self, frame: np.ndarray) -> Steps[None]:
        if self.settings.update != "off" and not self.settling:
            box, self.since_refresh = self.motion.box, 0
            recent = self.appearance.cut_recent(frame, box)
            self.template = yield from self.head.refresh(self.template, recent, frame, box)

    def _recover(self, frame: np.ndarray, near: Sighting | None, cut: bool) -> Steps[Peak | None]:
        self.lost_for += 1 + BRIEFLY * cut
        self.recovery, found = self.recovery or self._new_search(), None
        self.recovery.age += 1
        if near:
            found = yield from self.recovery.confirm(frame, [near.peak])
        if not (found or cut) and self.lost_for > BRIEFLY and self.settings.redetect == "on":
            found = yield from self.recovery.sweep(frame)
        return found if found and self.motion.in_view(found) else None

    def _new_search(self) -> recovery.Recovery:
        motion = self.motion
        return recovery.Recovery(
            self.appearance.snapshot(), motion.box, motion.width, motion.height
        )

    def _doubt(self) -> None:
        if self.appeal is None and self.tuning.appeals and self.settings.redetect == "on":
            self.appeal = Appeal(self.recovery or self._new_search(), self.template)

    def _overturned(self, appeal: Appeal, frame: np.ndarray, score: float) -> Steps[bool]:
        """Changing objects takes a lost frame, so that the new stretch is flagged for review."""
        motion = self.motion
        rival = yield from appeal.hear(frame, Peak.on(motion.box, score))
        self.appeal = appeal if appeal.frames_left else None
        if rival is None or not motion.in_view(rival):
            return False
        self.template, self.lost_for, self.settling = appeal.template, 1, SETTLING
        self.appearance.restore(appeal.search.appearance)
        motion.restart(rival)
        return True
