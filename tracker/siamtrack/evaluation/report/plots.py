"""A protocol's plots, as SVG."""

import io
import math
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from siamtrack.evaluation.protocols.base import Protocol
from siamtrack.evaluation.study import Standing

# Okabe and Ito's colours, which colour-blind readers can tell apart. Lines and markers differ too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
LINES, MARKERS = ("-", "--", "-.", ":"), "osD^vP<X>"
STYLE = {
    "font.size": 9.5,
    "svg.hashsalt": "siamtrack",
    "text.parse_math": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a93a0",
    "grid.color": "#e6e9ee",
    "xtick.color": "#57606d",
    "ytick.color": "#57606d",
    "legend.fontsize": 8.5,
}
CURVES = {
    "success_auc": ("Success", "Overlap threshold", "Share of frames"),
    "precision": ("Precision", "Centre error (px)", "Share of frames"),
    "normalised_precision": (
        "Normalised precision",
        "Centre error (target sizes)",
        "Share of frames",
    ),
    "reset_eao": ("Expected average overlap", "Frames since the start", "Expected overlap"),
    "anchor_eao": ("Expected average overlap", "Frames since the start", "Expected overlap"),
    "long_term_f": ("Precision and recall", "Recall", "Precision"),
}
POINTS = {
    "vot-reset": ("Accuracy and robustness", "reset_robustness", "reset_accuracy"),
    "vot-anchor": ("Accuracy and robustness", "anchor_robustness", "anchor_accuracy"),
    "davis": ("Region and boundary", "davis_j", "davis_f"),
}
LONGEST_LABEL, LEGEND_WIDTH = 28, 68  # in characters
MARGIN = 0.1


class Plot(NamedTuple):
    title: str
    svg: bytes


def colour_of(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def plots_of(protocol: Protocol, standings: dict[int, Standing]) -> list[Plot]:
    """`standings` are keyed by each tracker's place in the report, which fixes its look."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        return list(_plots(protocol, standings))


def _plots(protocol: Protocol, standings: dict[int, Standing]) -> Iterator[Plot]:
    if protocol.name in POINTS:
        title, x, y = POINTS[protocol.name]
        axes = _axes(protocol.headings[x], protocol.headings[y], right=1)
        yield _finished(title, axes, _points(axes, standings, x, y))
    for key in next(iter(standings.values())).scores.curves:
        yield _curves(protocol, standings, key)
    if timed := {p: s for p, s in standings.items() if s.scores.values["fps"] > 0}:
        main = _main_value(protocol, list(timed.values()))
        fastest = max(standing.scores.values["fps"] for standing in timed.values())
        axes = _axes("Frames a second", protocol.headings[main], right=1.15 * fastest)
        yield _finished("Speed and accuracy", axes, _points(axes, timed, "fps", main))


def _main_value(protocol: Protocol, standings: list[Standing]) -> str:
    """EAO where the sequences are long enough to give one."""
    keys = (*protocol.pooled_only, *protocol.headings)
    return next((k for k in keys if all(s.scores.values[k] > 0 for s in standings)), keys[-1])


def _curves(protocol: Protocol, standings: dict[int, Standing], key: str) -> Plot:
    title, x_label, y_label = CURVES[key]
    ends = [standing.scores.curves[key][0].max(initial=0) for standing in standings.values()]
    axes = _axes(x_label, y_label, right=1 if key == "long_term_f" else max(ends) or 1)
    legend = {}
    for place, standing in sorted(standings.items(), key=lambda item: -item[1].scores.values[key]):
        look = {"color": colour_of(place), "linestyle": LINES[place % len(LINES)], "linewidth": 1.8}
        [line] = axes.plot(*standing.scores.curves[key], clip_on=False, **look)  # type: ignore[arg-type]
        value = standing.scores.values[key]
        legend[line] = _label(standing) + ("" if math.isnan(value) else f"  {value:.3f}")
    if protocol.interval:
        axes.axvspan(*protocol.interval, color="#8a93a0", alpha=0.12, linewidth=0)
    return _finished(title, axes, legend)


def _points(axes: Axes, standings: dict[int, Standing], x: str, y: str) -> dict:
    legend = {}
    for place, standing in standings.items():
        values, marker = standing.scores.values, MARKERS[place % len(MARKERS)]
        [point] = axes.plot(
            values[x], values[y], marker, color=colour_of(place), ms=8, clip_on=False
        )
        legend[point] = _label(standing)
    for key, set_limits in (x, axes.set_xlim), (y, axes.set_ylim):
        if key != "fps":  # trackers differ by hundredths, which the whole range would hide
            shown = [standing.scores.values[key] for standing in standings.values()]
            set_limits(max(0, min(shown) - MARGIN), min(1, max(shown) + MARGIN))
    return legend


def _label(standing: Standing) -> str:
    name = standing.spec.name
    return name if len(name) <= LONGEST_LABEL else "…" + name[1 - LONGEST_LABEL :]


def _axes(x_label: str, y_label: str, right: float) -> Axes:
    axes = Figure(figsize=(4.6, 3.6), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, right), ylim=(0, 1))
    return axes


def _finished(title: str, axes: Axes, legend: dict) -> Plot:
    columns = max(LEGEND_WIDTH // (max(map(len, legend.values())) + 6), 1)
    # Below the axes, where its markers cannot be taken for scores.
    look: dict = {"loc": "outside lower center", "frameon": False, "columnspacing": 1.2}
    axes.figure.legend(legend.keys(), legend.values(), ncols=columns, **look)
    svg = io.BytesIO()
    axes.figure.savefig(svg, format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    return Plot(title, svg.getvalue())
