"""How a job went."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from siamtrack.projects.overlaps import Overlaps
from siamtrack.projects.target import Target
from siamtrack.stretches import describe_stretches


@dataclass
class Tally:
    """One target's frames."""

    name: str
    tracked: int = 0
    lost: int = 0
    refound: list[range] = field(default_factory=list)
    doubtful: list[range] = field(default_factory=list)
    jumps: list[int] = field(default_factory=list)  # the frame before each

    def __str__(self) -> str:
        text = f"{self.name}: tracked on {self.tracked} frame(s), lost on {self.lost}"
        reviews = {
            "doubtful on frames": self.doubtful,
            "found again, so check frames": self.refound,
            "jumps where corrections join, at frames": [range(at, at + 2) for at in self.jumps],
        }
        listed = (f"{why} {describe_stretches(runs)}" for why, runs in reviews.items() if runs)
        return "; ".join([text, *listed])


@dataclass
class Report:
    tallies: list[Tally] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    frames: int = 0  # tracked by this run
    stopped: str | None = None  # what ended early or failed, and what was kept
    cancelled: bool = False

    def lines(self) -> list[str]:
        return [*map(str, self.tallies), *self.notes]


def overlap_notes(overlaps: Overlaps, targets: Sequence[Target]) -> list[str]:
    names = {target.id: target.name for target in targets}
    return [
        f"{names[first]} and {names[second]} overlap, so check frames {describe_stretches(runs)}"
        for (first, second), runs in sorted(overlaps.pairs.items())
    ]


def account_of(problems: list[str], written: list[str]) -> str | None:
    """None if all went well."""
    wrote = [f"wrote {', '.join(written)}"] if written else []
    return "; ".join(problems + wrote) if problems else None
