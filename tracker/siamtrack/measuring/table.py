"""Measurements as CSV."""

import csv
import io
from collections.abc import Sequence
from typing import TextIO

import numpy as np

from siamtrack.formats.lines import spreadsheet_text
from siamtrack.measuring.quantities import QUANTITIES, TIME, Series
from siamtrack.projects.progress import UNWATCHED, Progress

ALWAYS = ("x", "y", "vx", "vy", "speed", "ax", "ay", "distance")
ROWS_AT_ONCE = 2000


def write_table(file: TextIO, series: Sequence[Series], progress: Progress = UNWATCHED) -> None:
    """One series after another. A cell is empty where there is no measurement."""
    names = [q for q in QUANTITIES if q in ALWAYS or any(q in each.values for each in series)]
    file.write(",".join(["frame", TIME, "target", *names]) + "\n")
    done, total = 0, sum(len(each.frames) for each in series)
    for each in series:
        cell = io.StringIO()
        csv.writer(cell, lineterminator="").writerow([spreadsheet_text(each.name)])
        # Formatting many rows in one call is several times quicker than the csv module.
        line = "%d,%.9g,\0," + ",".join("%.7g" * (name in each.values) for name in names) + "\n"
        columns = [each.values[name] for name in (TIME, *names) if name in each.values]
        table = np.column_stack([np.arange(each.frames.start, each.frames.stop), *columns])
        for start in range(0, len(table), ROWS_AT_ONCE):
            rows = table[start : start + ROWS_AT_ONCE].round(9) + 0.0  # no -0, and no 1e-17
            text = line * len(rows) % tuple(rows.ravel().tolist())
            file.write(text.replace("nan", "").replace("\0", cell.getvalue()))
            progress.advance(done := done + len(rows), total)
