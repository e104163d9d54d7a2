"""Which other targets one must keep off: those that began apart from it, and are about its size."""

import math
from collections.abc import Hashable, Mapping

from siamtrack.geometry import nested
from siamtrack.tracking.neighbours import Claim

SIZE_RATIO = 2.0  # in their sides; a tracker would not take one for the other beyond this


class Exclusion:
    def __init__(self) -> None:
        self.key = object()  # by which the others know this target
        self.apart: dict[Hashable, bool] = {}  # each other target, as it was when first met

    def rivals(self, own: Claim, others: Mapping[Hashable, Claim]) -> list[Claim]:
        """`others` may include `own`, which is nested in itself."""
        for key in others.keys() - self.apart.keys():
            self.apart[key] = not nested(own.peak.box, others[key].peak.box)
        area, most = own.peak.w * own.peak.h, 2 * math.log(SIZE_RATIO)
        return [
            other
            for key, other in others.items()
            if self.apart[key] and abs(math.log(other.peak.w * other.peak.h / area)) < most
        ]
