"""The scores as JSON for programs, and as text for the terminal."""

import json
import math
from typing import Any

from siamtrack.evaluation.protocols.base import Protocol
from siamtrack.evaluation.resuming import describe
from siamtrack.evaluation.study import Findings
from siamtrack.settings import Settings

FORMAT = 1


def summary_json(findings: Findings) -> str:
    """By tracker. Every protocol's values have names of their own; `fps` is the first one's."""
    trackers: dict[str, dict[str, Any]] = {}
    for protocol, standings in findings.standings.items():
        for standing in standings:
            source = standing.spec.source
            entry = trackers.setdefault(standing.spec.name, {})
            _add(entry, standing.scores.values)
            if protocol.interval:
                entry[f"{protocol.pooled_only[0]}_interval"] = protocol.interval
            if isinstance(source, Settings):
                entry["settings"] = describe(source)
            for name, values in standing.scores.sequences.items():
                _add(entry.setdefault("sequences", {}).setdefault(name, {}), values)
    for entry in trackers.values():
        entry |= {"format": FORMAT, "sequences": entry.pop("sequences")}
    return json.dumps(trackers, indent=2) + "\n"


def summary_text(findings: Findings) -> str:
    tables = []
    for protocol, standings in findings.standings.items():
        columns = headings(protocol)
        rows = [[protocol.name, *columns.values()]]
        for standing in standings:
            values = standing.scores.values
            rows.append([standing.spec.name, *(shown(key, values[key]) for key in columns)])
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = (
            "  ".join([name.ljust(first), *map(str.rjust, rest, widths, strict=True)])
            for name, *rest in rows
        )
        tables.append("\n".join(lines))
    return "\n\n".join(tables)


def headings(protocol: Protocol) -> dict[str, str]:
    return {**protocol.headings, "fps": "FPS"}


def shown(key: str, value: float) -> str:
    digits = {"fps": 0, "reset_failures": 2}.get(key, 3)
    return "-" if math.isnan(value) else f"{value:.{digits}f}"


def _add(entry: dict[str, Any], values: dict[str, float]) -> None:
    for key, value in values.items():
        entry.setdefault(key, None if math.isnan(value) else value)
