"""Writing measurements, and saying what they show."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from siamtrack.errors import InputError
from siamtrack.files import replacing, writing
from siamtrack.formats.registry import STANDARD_OUTPUT
from siamtrack.measuring.figure import write_figure
from siamtrack.measuring.kinematics import Kinematics
from siamtrack.measuring.quantities import PLOTS, QUANTITIES, unit_of
from siamtrack.measuring.table import write_table
from siamtrack.projects.progress import UNWATCHED, Progress
from siamtrack.projects.target import Target


class Report:
    def __init__(
        self,
        kinematics: Kinematics,
        targets: Iterable[Target],
        groups: Iterable[Sequence[Target]] = (),
    ) -> None:
        """Each of `groups` is two targets for a distance, or three for an angle."""
        self.kinematics = kinematics
        self.series = [*map(kinematics.motion, targets), *map(kinematics.between, groups)]

    @property
    def notes(self) -> list[str]:
        """What was left out or may be wrong, and why."""
        return list(dict.fromkeys(note for each in self.series for note in each.notes))

    def check(self) -> None:
        """Refuses a report with nothing in it."""
        if not self.summary():
            raise InputError(" ".join(["nothing can be measured.", *self.notes]))

    def summary(self) -> list[str]:
        """A line for each series that has a result."""
        lines = []
        for each in self.series:
            parts = []
            for quantity in filter(each.has, ("speed", "distance", "separation", "angle")):
                low, high = map(number, each.extremes[quantity])
                text = high if quantity == "distance" else f"{low} to {high}"
                unit = unit_of(quantity, self.kinematics.unit)
                parts.append(f"{QUANTITIES[quantity][0].lower()} {text} {unit}")
            if each.has("ax"):
                means = (number(np.nanmean(each.values[name])) for name in ("ax", "ay"))
                unit = unit_of("ax", self.kinematics.unit)
                parts.append("mean acceleration ({}, {}) {}".format(*means, unit))
            if parts:
                lines.append(f"{each.name}: {', '.join(parts).replace(' °', '°')}")
        return lines

    def write_table(self, path: Path, progress: Progress = UNWATCHED) -> None:
        if path == STANDARD_OUTPUT:
            with writing("standard output"):
                write_table(sys.stdout, self.series, progress)
            return
        with replacing(path) as part, part.open("w", encoding="utf-8", newline="") as file:
            write_table(file, self.series, progress)

    def write_figure(self, path: Path, plots: Sequence[str] = tuple(PLOTS)) -> None:
        if not any(each.has(PLOTS[plot][0][1]) for plot in plots for each in self.series):
            raise InputError("there is nothing to plot")
        with replacing(path) as part:
            write_figure(part, self.series, plots, self.kinematics.unit, self.kinematics.method)


def number(value: float, digits: int = 3) -> str:
    """At least this many significant digits, with no exponent."""
    decimals = digits - 1 - int(np.floor(np.log10(abs(value)))) if value else 0
    return f"{value:z.{min(max(decimals, 0), 6)}f}"
