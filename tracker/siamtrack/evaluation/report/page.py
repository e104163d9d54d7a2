"""The report: one HTML file that needs nothing else."""

import base64
import math
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from siamtrack.evaluation.report.plots import colour_of, plots_of
from siamtrack.evaluation.report.summary import headings, shown
from siamtrack.evaluation.resuming import describe
from siamtrack.evaluation.sequence import Sequence
from siamtrack.evaluation.study import Findings, Standing
from siamtrack.settings import Settings

LOWER_IS_BETTER = {"reset_failures"}


def report_html(dataset: str, sequences: list[Sequence], findings: Findings) -> str:
    everyone = (standing for group in findings.standings.values() for standing in group)
    specs = list(dict.fromkeys(standing.spec for standing in everyone))
    sections = []
    for protocol, standings in findings.standings.items():
        placed = {specs.index(standing.spec): standing for standing in standings}
        by_sequence = [key for key in protocol.headings if key not in protocol.pooled_only]
        sections.append(
            {
                "protocol": protocol,
                "headings": headings(protocol),
                "standings": placed,
                "best": {key: _best(standings, key) for key in headings(protocol)},
                "plots": plots_of(protocol, placed),
                "by_sequence": by_sequence if len(standings) == 1 else by_sequence[:2],
            }
        )
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment.get_template("page.html").render(
        dataset=dataset,
        sequences=[sequence for sequence in sequences if not sequence.withheld],
        sections=sections,
        specs=[
            (
                spec.name,
                describe(spec.source) if isinstance(spec.source, Settings) else None,
            )
            for spec in specs
        ],
        version=version("siamtrack"),
        colour_of=colour_of,
        shown=shown,
    )


def _best(standings: list[Standing], key: str) -> float | None:
    values = [s.scores.values[key] for s in standings if not math.isnan(s.scores.values[key])]
    return (min if key in LOWER_IS_BETTER else max)(values) if len(values) > 1 else None
