"""The log of a training run, as a table and a picture."""

import csv
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

from siamtrack.files import replacing

Row = dict[str, float]


def columns(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def mean_row(rows: Sequence[Row]) -> Row:
    return {name: fmean(row[name] for row in rows if name in row) for name in columns(rows)}


def write_curves(rows: Sequence[Row], folder: Path) -> None:
    names = columns(rows)
    with replacing(folder / "log.csv") as path, path.open("w", newline="") as file:
        table = csv.DictWriter(file, names)
        table.writeheader()
        table.writerows({name: f"{value:.6g}" for name, value in row.items()} for row in rows)
    figure = Figure(figsize=(10, 4), layout="constrained")
    loss, quality = figure.subplots(1, 2)
    for name in names:
        if name not in ("step", "gradient"):
            points = [(row["step"], row[name]) for row in rows if name in row]
            axes = loss if name.endswith("loss") else quality
            style = "-" if name.startswith("validation") else ":"
            axes.plot(*zip(*points, strict=True), style, label=name.replace("_", " "))
    for axes, title in ((loss, "Loss"), (quality, "Overlap or hit rate")):
        axes.set(title=title, xlabel="step")
        axes.legend(fontsize="small")
    with replacing(folder / "curves.png") as path:
        figure.savefig(path, format="png")
