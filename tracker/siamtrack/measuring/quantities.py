"""What is measured, in which unit, and what is plotted together."""

from dataclasses import dataclass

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


def unit_of(quantity: str, length_unit: str) -> str:
    return "s" if quantity == TIME else QUANTITIES[quantity][1].format(length_unit)


def axis_label(quantity: str, length_unit: str) -> str:
    title = "Time" if quantity == TIME else QUANTITIES[quantity][0]
    return f"{title} ({unit_of(quantity, length_unit)})"
