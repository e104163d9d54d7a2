"""One steady clock for a file whose own restarts, as where recordings are joined end to end."""

from bisect import bisect_right
from typing import NamedTuple

LONGEST_PACKET = 0.25  # seconds of sound


class Restart(NamedTuple):
    after: int  # the byte at which the last video packet on the old clock starts
    place: int  # and the first on the new one
    time: float  # of that first packet, on the steady clock
    shift: float  # seconds to add to the file's times from here on


class Clock:
    def __init__(self) -> None:
        self._restarts = [Restart(-1, -1, 0.0, 0.0)]

    @property
    def shift(self) -> float:
        return self._restarts[-1].shift

    def restart(self, after: int, place: int, time: float, step: float) -> None:
        self._restarts.append(Restart(after, place, time, self.shift + step))

    def steady(self, seconds: float, place: int, previous: float) -> float:
        """The time of another stream's packet, which starts at byte `place`.

        `previous` is the answer for that stream's packet before.
        """
        latest = bisect_right(self._restarts, place, key=lambda restart: restart.after) - 1
        restart, time = self._restarts[latest], seconds + self._restarts[latest].shift
        if place >= restart.place:
            return time
        # It lies between the two recordings' pictures, and could belong to either.
        earlier = seconds + self._restarts[latest - 1].shift
        if 0 <= earlier - previous < LONGEST_PACKET:  # sound may be stored well after its pictures
            return earlier
        return min(earlier, time, key=lambda option: abs(option - restart.time))
