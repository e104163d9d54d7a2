"""The precise mode: SAM looks at some frames, gives masks, and corrects the Siamese tracker."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from siamtrack.geometry import Box, overlap, rotated_box
from siamtrack.precise.flow import CarriedMask
from siamtrack.precise.patches import Patch, carried_along, mean_side
from siamtrack.precise.sam import Proposal
from siamtrack.precise.schedule import Schedule
from siamtrack.precise.segmenter import Segmenter
from siamtrack.runtime.base import Steps
from siamtrack.tracking.loop import FrameLoop
from siamtrack.tracking.neighbours import Claim
from siamtrack.tracking.result import Result

TINY = 10.0  # frame pixels of a box's mean side, under which SAM often misses its object
DISPUTE = 0.2  # an overlap, under which two boxes are on different objects
DRIFT = 0.6  # of the boxes' overlap at the last look; a fall below it calls for another
GOOD = 0.5  # a quality, that a mask needs to be remembered, or to stand against the Siamese tracker
REFIND = 0.7  # that quality, once SAM has lost sight of the target
LIKENESS = 0.6  # of its colours to the target's, that such a mask needs too
CONTINUITY = 0.2  # the merit of a mask like the carried one, beside its quality
TAKEN = 0.5  # an overlap, above which a mask is of another target's object
OUTVOTED = 2  # disputed looks in a row, before the Siamese tracker is moved
LOST_AFTER = 2  # looks in a row that see no target
SEARCHES = 8  # such looks that come quickly, and go back to where the target was last seen
SEARCH_EVERY = 4  # frames
PROBATION = 50  # doubtful frames after such looks, since both trackers can take a lookalike
WIDENING = 2.5  # of the window's margins, while neither tracker has the target


class PreciseLoop:
    def __init__(self, siamese: FrameLoop, segmenter: Segmenter, box: Box) -> None:
        self.siamese, self.segmenter, self.schedule = siamese, segmenter, Schedule()
        self.shape = Patch.filling(box), box  # the last good mask, and the box that it belongs to
        self.framing: tuple[Box, Box] | None = None  # a reported box and its mask's, once prompted
        self.carried: CarriedMask | None = None  # while SAM holds the target
        self.quality = self.agreed = 1.0  # at the last look: the mask's, and the boxes' overlap
        self.last = self.place = box  # the Siamese tracker's, and where SAM last saw the target
        self.misses = self.disputes = 0  # looks in a row
        self.lost, self.probation = False, 0

    def start(self, frame: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """Gives the first frame's mask."""
        if mask is not None or mean_side(self.last) >= TINY:
            self._prompt(frame, self.last, mask)
        return _drawn(*self.shape, frame) if mask is None else mask

    def correct(self, box: Box, frame: np.ndarray | None) -> None:
        self.last = self.place = box
        self.carried, self.lost = None, False
        self.misses = self.disputes = self.probation = 0
        self.segmenter.forget_recent()  # they may be of the wrong object
        if frame is not None and mean_side(box) >= TINY:
            self._prompt(frame, box)

    def check(self, frame: np.ndarray, result: Result, held: Sequence[Claim]) -> Steps[Result]:
        """The verdict of both trackers on a frame, from the Siamese tracker's."""
        shift = None if result.lost else complex(*result.box.centre) - complex(*self.last.centre)
        change = self.carried.advance(frame, shift) if self.carried else 0.0
        self.last = result.box
        if max(mean_side(result.box), mean_side(self.own or result.box)) < TINY:
            self.carried, self.misses = None, 0
        elif self.framing is None:  # it began tiny
            if not (result.lost or result.doubtful):
                self._prompt(frame, result.box)
        elif self.schedule.due(change, self._in_doubt(result)):
            self._look(frame, result, held)
            yield from self._mend(frame, result)
        result = self._verdict(result)
        refound, self.lost = self.lost, result.lost
        doubtful, self.probation = result.doubtful or self.probation > 0, max(self.probation - 1, 0)
        if result.lost:
            return Result(result.box, result.score, lost=True, alternatives=result.alternatives)
        shape, box = self.shape
        patch = self.carried.patch if self.carried and self.own else shape.moved(box, result.box)
        mask = _drawn(patch, result.box, frame)
        corners = rotated_box(mask, result.box)
        return replace(result, refound=refound, doubtful=doubtful, mask=mask, rotated_box=corners)

    @property
    def own(self) -> Box | None:
        """The box that SAM's mask stands for."""
        return self._framed(self.carried.patch) if self.carried else None

    def _framed(self, patch: Patch) -> Box | None:
        return carried_along(*self.framing, patch.box) if self.framing and patch.box else None

    def _prompt(self, frame: np.ndarray, box: Box, mask: np.ndarray | None = None) -> None:
        patch = self.segmenter.prompt(frame, box, mask)
        tight = patch.box or box
        # Users draw loosely or tightly. Later boxes lie on their masks half as this one does.
        self.framing = tight.towards(box, 0.5), tight
        self.shape, self.colours = (patch, box), patch.colours(frame)
        self.carried = CarriedMask(frame, patch, tight)
        self.place, self.quality, self.agreed = box, 1.0, float(overlap(self.framing[0], box))

    def _in_doubt(self, result: Result) -> bool:
        if self.carried:
            least = max(DRIFT * self.agreed, DISPUTE)
            return result.doubtful or _agreement(self.own, result) < least
        searching = self.misses < SEARCHES and self.schedule.age + 1 >= SEARCH_EVERY
        return searching or result.refound or not self.misses

    def _look(self, frame: np.ndarray, result: Result, held: Sequence[Claim]) -> None:
        best = None
        for box in self._places(result):
            self.schedule.looked()
            widening = WIDENING if result.lost and self.misses else 1.0
            proposals = self.segmenter.look(frame, box, widening)
            credible = [each for each in proposals if self._is_credible(each, frame, result, held)]
            if best := max(credible, key=self._merit, default=None):
                break
        if not (best and best.patch.box):
            self.carried, self.misses = None, self.misses + 1
            return
        if self.misses >= LOST_AFTER:
            self.probation = PROBATION
        velocity = self.carried.velocity if self.carried else 0j
        self.carried = CarriedMask(frame, best.patch, best.patch.box, velocity)
        self.place, self.quality, self.misses = self.own or result.box, best.quality, 0
        self.agreed = _agreement(self.place, result)
        if best.quality > GOOD:
            self.shape, self.colours = (best.patch, self.place), best.patch.colours(frame)
            self.segmenter.remember(best)

    def _places(self, result: Result) -> list[Box]:
        """Where to look, until the target is seen."""
        if (own := self.own) is None:
            back = self.misses % 2 and self.misses < SEARCHES and not result.refound
            return [self.place if back else result.box]
        if _agreement(own, result) >= DISPUTE:
            return [_around(own, result.box)]
        return [own] if result.lost else [own, result.box]

    def _is_credible(
        self, proposal: Proposal, frame: np.ndarray, result: Result, held: Sequence[Claim]
    ) -> bool:
        box = self._framed(proposal.patch)
        if box is None or proposal.presence <= 0:
            return False
        if _agreement(box, result) >= DISPUTE:
            return True
        # With the target gone, SAM readily takes any object of its kind.
        return (
            proposal.quality > (GOOD if self.carried else REFIND)
            and proposal.patch.colours(frame) @ self.colours > LIKENESS
            and not any(overlap(box, claim.peak.box) > TAKEN for claim in held)
        )

    def _merit(self, proposal: Proposal) -> float:
        likeness = proposal.patch.overlap(self.carried.patch) if self.carried else 0.0
        return proposal.quality + CONTINUITY * likeness

    def _mend(self, frame: np.ndarray, result: Result) -> Steps[None]:
        """Moves a Siamese tracker that is lost, or that SAM keeps disputing."""
        self.disputes = self.disputes + 1 if self.carried and self.agreed < DISPUTE else 0
        if self.disputes >= (1 if result.lost else OUTVOTED):
            yield from self.siamese.correct(self.place, frame)
            self.last, self.disputes, self.agreed = self.place, 0, 1.0

    def _verdict(self, result: Result) -> Result:
        tuning, own = self.siamese.tuning, self.own
        if own is None:
            if result.lost or not self.misses:
                return result
            # SAM misses some real targets, so alone it cannot end a track that scores well.
            unsure = result.doubtful or result.score < tuning.sure
            return replace(result, lost=unsure and self.misses >= LOST_AFTER, doubtful=True)
        if _agreement(own, result) >= DISPUTE:
            return replace(result, box=result.box.towards(own, self.quality / 2))
        rivals = result.alternatives if result.lost else (result.box, *result.alternatives)
        score = max(result.score, tuning.lost)
        return Result(own, score, lost=False, doubtful=True, alternatives=rivals)


def _agreement(own: Box | None, result: Result) -> float:
    return 0.0 if own is None or result.lost else float(overlap(own, result.box))


def _around(first: Box, second: Box) -> Box:
    corners = np.array([first.corners, second.corners])
    return Box.between(*corners[:, :2].min(0).tolist(), *corners[:, 2:].max(0).tolist())


def _drawn(patch: Patch, box: Box, frame: np.ndarray) -> np.ndarray:
    """The patch's mask or, if none of it is in the frame, the box filled."""
    mask = patch.mask(frame.shape)
    if mask.any():
        return mask
    height, width = mask.shape
    return Patch.filling(box.clipped(width - 1, height - 1)).mask(frame.shape)
