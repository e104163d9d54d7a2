"""How a job went."""

from dataclasses import dataclass, field

from siamtrack.projects.review import describe_stretches


@dataclass
class Tally:
    """One target's frames."""

    name: str
    tracked: int = 0
    lost: int = 0
    refound: list[range] = field(default_factory=list)

    def __str__(self) -> str:
        text = f"{self.name}: tracked on {self.tracked} frame(s), lost on {self.lost}"
        review = f"; found again, so check frames {describe_stretches(self.refound)}"
        return text + (review if self.refound else "")


@dataclass
class Report:
    tallies: list[Tally] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    frames: int = 0  # tracked by this run
    stopped: str | None = None  # what ended early or failed, and what was kept
    cancelled: bool = False

    def lines(self) -> list[str]:
        return [*map(str, self.tallies), *self.notes]


def account_of(problems: list[str], written: list[str]) -> str | None:
    """None if all went well."""
    wrote = [f"wrote {', '.join(written)}"] if written else []
    return "; ".join(problems + wrote) if problems else None
