"""Short tracks of the lookalikes near a target, so that a peak that is theirs is not taken.

Other targets count as neighbours too, and tell each other where they expect to be.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from siamtrack.heads.base import Peak
from siamtrack.tracking.kalman import Kalman
from siamtrack.tracking.motion import Motion
from siamtrack.tracking.scanning import TOUCHING, same_place

MOST_TRACKS = 8
MOST_UNSEEN = 15  # frames, before a track ends
GATE = 30.0  # crop pixels from a track's prediction, for a peak to continue it
SLACK = 6.0  # crop pixels, added to every prediction's deviation
UNSEEN = 0.05  # a likelihood: that of a neighbour giving no peak
MIXED_NOISE = 15.0  # crop pixels: the deviation of a peak that may blend two objects
# In two boxes' summed sizes, between their centres:
NEAR = 1.0  # they may soon touch
SAME = 0.16  # they are on one object


class Claim(NamedTuple):
    """Where something is expected on this frame, and what it last scored."""

    peak: Peak
    variance: float = 0.0  # in crop pixels squared


@dataclass
class _Track:
    filter: Kalman
    last: Peak
    unseen: int = 0

    @property
    def claim(self) -> Claim:
        place = self.filter.place
        return Claim(self.last._replace(cx=place.real, cy=place.imag), self.filter.place_variance)


class Neighbours:
    def __init__(self, motion: Motion) -> None:
        self.motion = motion
        self.tracks: list[_Track] = []
        self.held: Sequence[Claim] = ()  # by other targets
        self.claims: list[Claim] = []  # theirs and the tracks'

    def predict(self, held: Sequence[Claim]) -> None:
        for track in self.tracks:
            track.filter.predict(self.motion.push)
            track.unseen += 1
        self.tracks = [
            track
            for track in self.tracks
            if track.unseen <= MOST_UNSEEN
            and not any(same_place(track.claim.peak, other.peak) for other in held)
        ]
        self.held, self.claims = held, [*held, *(track.claim for track in self.tracks)]

    def within(self, peak: Peak, reach: float) -> bool:
        return any(same_place(claim.peak, peak, reach) for claim in self.claims)

    def outrank(self, peak: Peak, score: float) -> bool:
        """Whether another target, which has scored better than this, is on the peak's object."""
        return any(
            claim.peak.score > score and same_place(claim.peak, peak, SAME) for claim in self.held
        )

    def shares(self, peaks: Sequence[Peak]) -> list[float]:
        """For each peak, the chance that it is the target's rather than a neighbour's."""
        if not self.claims:
            return [1.0] * len(peaks)
        rivals = [0.0] * len(peaks)
        for claim in self.claims:
            fits = [self._fit(claim, peak) for peak in peaks]
            total = UNSEEN + sum(fits)
            # A neighbour that has a peak of its own elsewhere hardly claims this one.
            rivals = [r + fit * UNSEEN / (total - fit) for r, fit in zip(rivals, fits, strict=True)]
        own = Claim(self.motion.expected, self.motion.filter.place_variance)
        fits = [self._fit(own, peak) for peak in peaks]
        return [fit / (fit + rival) for fit, rival in zip(fits, rivals, strict=True)]

    def update(self, peaks: Sequence[Peak], target: Peak | None) -> list[Peak]:
        """Continues the tracks, and gives the peaks that are apart from all that is known."""
        free = [peak for peak in peaks if not (target and same_place(peak, target, SAME))]
        pairs = [
            (abs(complex(peak.cx, peak.cy) - track.filter.place) / self.motion.step, number, peak)
            for number, track in enumerate(self.tracks)
            for peak in free
        ]
        for distance, number, peak in sorted(pairs):
            track = self.tracks[number]
            if distance < GATE and track.unseen and peak in free:
                mixed = target is not None and same_place(peak, target, TOUCHING)
                track.filter.update(complex(peak.cx, peak.cy), MIXED_NOISE * mixed)
                track.last, track.unseen = peak, 0
                free.remove(peak)
        return [peak for peak in free if target and not same_place(peak, target, TOUCHING)]

    def begin(self, peak: Peak) -> None:
        if len(self.tracks) < MOST_TRACKS and not self.within(peak, 2 * SAME):
            motion, place = self.motion, complex(peak.cx, peak.cy)
            self.tracks.append(_Track(Kalman(place, motion.step, motion.filter.velocity), peak))
            self.claims.append(self.tracks[-1].claim)

    def _fit(self, claim: Claim, peak: Peak) -> float:
        """A heavy-tailed likelihood, 1 for an exact prediction that is met exactly."""
        variance, expected = claim.variance + SLACK**2, claim.peak
        distance = abs(complex(peak.cx - expected.cx, peak.cy - expected.cy)) / self.motion.step
        return SLACK**2 / variance / (1 + distance**2 / variance / 4) ** 3
