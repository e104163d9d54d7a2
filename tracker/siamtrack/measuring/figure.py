"""Measurements as a picture."""

import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from siamtrack.errors import InputError
from siamtrack.measuring.quantities import PLOTS, TIME, Series, axis_label, limits
from siamtrack.media.drawing import target_colour

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
STYLE = {
    "font.size": 9.5,
    "text.parse_math": False,
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e9ee",
    "agg.path.chunksize": 2000,  # a long, noisy line is too much to draw at once
}
ON_WHITE = 0.72 / 255  # the picture's bright colours would wash out
MOST_MARKERS = 150  # a line with more points has none
LONGEST_NAME = 40  # characters


def check_figure_name(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"a plot's name must end in one of {', '.join(SUFFIXES)}, unlike {path}")
    if find_spec("matplotlib") is None:
        raise InputError("a plot needs Matplotlib: pip install matplotlib")


def write_figure(
    path: Path, series: Sequence[Series], plots: Sequence[str], unit: str, caption: str
) -> None:
    """Those of `plots` that the series have values for."""
    import matplotlib
    from matplotlib.figure import Figure

    panels = [p for plot in plots for p in PLOTS[plot] if any(s.has(p[1]) for s in series)]
    across = 2 if len(panels) > 2 else 1
    down = -(-len(panels) // across)
    size = (11, 2.2 * down + 0.8) if across > 1 else (8, 1.6 * down + 3)
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(size, 150, layout="constrained")
        lines, clock = {}, None
        for place, (x, y) in enumerate(panels, 1):
            cells = place, down * across if place == len(panels) else place
            axes = figure.add_subplot(down, across, cells, sharex=clock if x == TIME else None)
            axes.set(xlabel=axis_label(x, unit), ylabel=axis_label(y, unit))
            if x == TIME:
                clock = axes
                axes.set_ylim(*limits(y, series))
            else:
                axes.set_aspect("equal", "datalim")
            for each in (each for each in series if each.has(y)):
                (lines[each],) = axes.plot(
                    each.values[x],
                    each.values[y],
                    color=np.multiply(target_colour(each.target_id - 1)[::-1], ON_WHITE),
                    linestyle="-" if "x" in each.values else "--",
                    linewidth=1.2,
                    marker="." if len(each.frames) <= MOST_MARKERS else "",
                    markersize=4,
                )
        names = [each.name[:LONGEST_NAME] for each in lines]
        figure.legend(lines.values(), names, loc="outside upper center", ncols=4, frameon=False)
        figure.supxlabel(caption, fontsize=8.5, color="#57606d")
        figure.savefig(path)
