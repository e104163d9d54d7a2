"""Choosing a protocol, and scoring any tracker with it in this process."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from siamtrack.errors import InputError
from siamtrack.evaluation.protocols.anchor import Anchor
from siamtrack.evaluation.protocols.base import Failure, Protocol, Scores
from siamtrack.evaluation.protocols.davis import Davis
from siamtrack.evaluation.protocols.long_term import LongTerm
from siamtrack.evaluation.protocols.one_pass import OnePass
from siamtrack.evaluation.protocols.reset import Reset
from siamtrack.evaluation.runs import MakeTracker, Run
from siamtrack.evaluation.sequence import Sequence
from siamtrack.formats.vot import INITIALISED, Mask

PROTOCOLS: dict[str, Protocol] = {
    protocol.name: protocol for protocol in (OnePass(), Reset(), Anchor(), LongTerm(), Davis())
}


@dataclass(frozen=True)
class Measured:
    """One tracker on one sequence."""

    name: str
    tally: Any
    failure: Failure | None
    updates: int
    seconds: float


def protocol_named(name: str) -> Protocol:
    if name.lower() not in PROTOCOLS:
        raise InputError(f"unknown protocol {name!r}: choose from {', '.join(PROTOCOLS)}")
    return PROTOCOLS[name.lower()]


def choose_protocols(names: list[str], sequences: list[Sequence], vot_year: int) -> list[Protocol]:
    """No name means the dataset's own protocol, and `all` every one that can run on it."""
    names = [name.strip().lower() for given in names for name in given.split(",")]
    if "all" in names:
        names = [name for name, protocol in PROTOCOLS.items() if not misfit(protocol, sequences)]
    chosen = map(protocol_named, dict.fromkeys(names or [_usual_protocol(sequences)]))
    return [Reset(vot_year) if isinstance(protocol, Reset) else protocol for protocol in chosen]


def _usual_protocol(sequences: list[Sequence]) -> str:
    layouts = {sequence.layout for sequence in sequences}
    if layouts == {"davis"}:
        return Davis.name
    if layouts != {"vot"} or any(sequence.withheld for sequence in sequences):
        return OnePass.name
    if all(sequence.anchors is not None for sequence in sequences):
        return Anchor.name
    return Reset.name if all(sequence.visible.all() for sequence in sequences) else LongTerm.name


def misfit(protocol: Protocol, sequences: list[Sequence]) -> str | None:
    """Why the protocol cannot run on these sequences, if it cannot."""
    for sequence in sequences:
        if protocol.restarts and sequence.withheld:
            return f"{protocol.name} needs every frame's truth, and {sequence.name} has only one's"
        if isinstance(protocol, Davis) and not isinstance(sequence.region(sequence.first), Mask):
            return f"davis needs masks as the truth, and {sequence.name} has none"
    return None


def evaluate(
    make_tracker: MakeTracker, sequences: Iterable[Sequence], protocol: str | Protocol = "one-pass"
) -> Scores:
    """Scores the trackers that `make_tracker()` gives, a fresh one for every start."""
    chosen = protocol_named(protocol) if isinstance(protocol, str) else protocol
    measured = []
    for sequence in sequences:
        if sequence.withheld:
            raise InputError(f"{sequence.name} has only its first frame's truth to score against")
        if reason := misfit(chosen, [sequence]):
            raise InputError(reason)
        measured.append(measure(chosen, sequence, chosen.run(make_tracker, sequence)))
    return combine(chosen, measured)


def measure(protocol: Protocol, sequence: Sequence, runs: Iterable[Run]) -> Measured:
    updates, seconds = 0, 0.0

    def timed() -> Iterator[Run]:
        nonlocal updates, seconds
        for run in runs:
            pairs = zip(run.regions, run.seconds, strict=True)
            times = [time for region, time in pairs if region != INITIALISED and time > 0]
            updates, seconds = updates + len(times), seconds + sum(times)
            yield run

    tally, failure = protocol.measure(sequence, timed())
    return Measured(sequence.name, tally, failure, updates, seconds)


def combine(protocol: Protocol, measured: list[Measured]) -> Scores:
    if not measured:
        raise InputError("there are no sequences to score")
    scores = protocol.combine([one.tally for one in measured])
    scores.values["fps"] = _speed(measured)
    for one in measured:
        values = protocol.combine([one.tally]).values
        scores.sequences[one.name] = {
            **{key: value for key, value in values.items() if key not in protocol.pooled_only},
            "fps": _speed([one]),
        }
    return scores


def _speed(measured: list[Measured]) -> float:
    """`update` calls a second."""
    seconds = sum(one.seconds for one in measured)
    return sum(one.updates for one in measured) / seconds if seconds else np.nan
