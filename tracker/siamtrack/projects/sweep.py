"""One pass over a source, forward or backward, with every leg sharing the decoded frames."""

from collections.abc import Generator, Iterable
from contextlib import closing
from typing import NamedTuple

from siamtrack import Tracker, update_all
from siamtrack.media.frames import Frame, Frames, Source
from siamtrack.projects.legs import Leg
from siamtrack.projects.target import FORWARD
from siamtrack.settings import Settings
from siamtrack.tracking.result import Result

SEEK_FRAMES = 30  # an idle stretch longer than this is skipped by seeking


class Advance(NamedTuple):
    """What one leg did on one frame."""

    leg: Leg
    tracker: Tracker
    result: Result | None  # None if the track keeps what it has


class Sweep:
    """Keeps no results, so memory stays flat however long the source is."""

    def __init__(self, legs: Iterable[Leg], settings: Settings) -> None:
        self._waiting = sorted(legs, key=lambda leg: -leg.first * leg.direction)
        self._active: list[tuple[Leg, Tracker]] = []
        self._settings = settings

    def over(self, source: Source) -> Generator[tuple[Frame, list[Advance]], None, None]:
        """Reads only the parts of the source that the legs need."""
        while self._waiting:
            leg = self._waiting[-1]
            with closing(_frames(source, leg)) as frames:
                for frame in frames:
                    if advances := self.advance(frame):
                        yield frame, advances
                    if not self._active and self._idle_after(frame.index):
                        break
                else:
                    return

    def advance(self, frame: Frame) -> list[Advance]:
        advances = self._update(frame) + self._start(frame)
        for leg, _ in self._active:
            leg.ended |= frame.index == leg.last
        self._active = [(leg, tracker) for leg, tracker in self._active if not leg.ended]
        return advances

    def _idle_after(self, index: int) -> bool:
        return not self._waiting or abs(self._waiting[-1].first - index) > SEEK_FRAMES

    def _update(self, frame: Frame) -> list[Advance]:
        present = [pair for pair in self._active if not pair[0].target.is_absent(frame.index)]
        results = update_all([tracker for _, tracker in present], frame.image) if present else []
        found = {id(leg): result for (leg, _), result in zip(present, results, strict=True)}
        advances = []
        for leg, tracker in self._active:
            result = found.get(id(leg))
            accepted = result is not None and leg.accepts(frame.index, result)
            advances.append(Advance(leg, tracker, result if accepted else None))
        return advances

    def _start(self, frame: Frame) -> list[Advance]:
        advances = []
        while self._waiting and _is_due(self._waiting[-1], frame.index):
            leg = self._waiting.pop()
            tracker = Tracker.from_settings(leg.target.settings(self._settings))
            result = tracker.init(frame.image, leg.box)
            self._active.append((leg, tracker))
            advances.append(Advance(leg, tracker, result if leg.first == leg.origin else None))
        return advances


def _is_due(leg: Leg, index: int) -> bool:
    return (index - leg.first) * leg.direction >= 0


def _frames(source: Source, leg: Leg) -> Frames:
    if leg.direction == FORWARD:
        return source.frames(leg.first)
    return source.frames_backward(leg.first)
