"""What tracking one frame gives."""

from dataclasses import dataclass, fields

import numpy as np

from siamtrack.geometry import Box
from siamtrack.heads.base import Response


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    box: Box  # while lost, the best guess
    score: float
    lost: bool
    refound: bool = False  # the first tracked frame after a lost stretch
    mask: np.ndarray | None = None  # frame-sized, bool
    rotated_box: np.ndarray | None = None  # four corners, [4, 2]
    doubtful: bool = False  # tracked, but disputed or unsure
    alternatives: tuple[Box, ...] = ()  # while doubtful or lost, other places where it may be

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result):
            return NotImplemented
        names = (field.name for field in fields(self))
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)

    def __hash__(self) -> int:
        return hash((self.box, self.score, self.lost, self.refound))


@dataclass(frozen=True, slots=True)
class HeatMap:
    """Scores from 0 to 1 that, stretched over `region` of the frame, show where the target is."""

    scores: np.ndarray
    region: Box

    @classmethod
    def of(cls, response: Response) -> HeatMap:
        # Each cell is centred on the first pixel of the square that it is drawn as.
        x, y, w, h = response.window.region
        shift = (w / response.scores.shape[1] - response.window.step) / 2
        return cls(np.nan_to_num(response.scores), Box(x - shift, y - shift, w, h))
