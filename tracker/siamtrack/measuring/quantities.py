"""What is measured, in which unit, and what is plotted together."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

# Each one's title and unit, in which {} is the unit of length.
QUANTITIES = {
    "x": ("x", "{}"),
    "y": ("y", "{}"),
    "vx": ("vx", "{}/s"),
    "vy": ("vy", "{}/s"),
    "speed": ("Speed", "{}/s"),
    "ax": ("ax", "{}/s²"),
    "ay": ("ay", "{}/s²"),
    "distance": ("Distance travelled", "{}"),
    "separation": ("Distance apart", "{}"),
    "angle": ("Angle", "°"),
    "angular_velocity": ("Angular velocity", "°/s"),
}
TIME = "time"
# Scaled to itself, a steady component would show only its noise. These share a range, with 0 in it.
SAME_RANGE = [("vx", "vy"), ("ax", "ay"), ("speed",), ("angular_velocity",)]
# Each plot's panels, as the quantities across and up.
PLOTS = {
    "position": [(TIME, "x"), (TIME, "y")],
    "velocity": [(TIME, "vx"), (TIME, "vy")],
    "acceleration": [(TIME, "ax"), (TIME, "ay")],
    "speed": [(TIME, "speed")],
    "distance": [(TIME, "distance")],
    "path": [("x", "y")],
    "separation": [(TIME, "separation")],
    "angle": [(TIME, "angle"), (TIME, "angular_velocity")],
}


@dataclass(frozen=True, eq=False)
class Series:
    """The measurements of one target, or between several, with NaN where there is none."""

    name: str
    target_id: int  # whose colour it has
    frames: range
    values: dict[str, np.ndarray]  # by quantity, and TIME; a row for each of `frames`
    notes: tuple[str, ...] = ()  # what was left out, and why
    extremes: dict[str, tuple[float, float]] = field(init=False)  # NaN with no measurement

    def __post_init__(self) -> None:
        extremes = {
            name: (np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan))
            for name, values in self.values.items()
        }
        object.__setattr__(self, "extremes", extremes)

    def has(self, quantity: str) -> bool:
        """Whether it was measured on any frame."""
        return quantity in self.extremes and not np.isnan(self.extremes[quantity][0])


def limits(quantity: str, series: Sequence[Series]) -> tuple[float, float]:
    """Of an axis that shows this quantity."""
    group = next((group for group in SAME_RANGE if quantity in group), None)
    ends = [0.0 if group else np.nan]
    ends += [end for s in series for q in group or [quantity] for end in s.extremes.get(q, ())]
    low, high = np.nan_to_num([np.fmin.reduce(ends), np.fmax.reduce(ends)]).tolist()
    margin = 0.05 * (high - low) if high - low > 1e-9 * (1 + abs(high)) else 1
    return low - margin, high + margin


def unit_of(quantity: str, length_unit: str) -> str:
    return "s" if quantity == TIME else QUANTITIES[quantity][1].format(length_unit)


def axis_label(quantity: str, length_unit: str) -> str:
    title = "Time" if quantity == TIME else QUANTITIES[quantity][0]
    return f"{title} ({unit_of(quantity, length_unit)})"
