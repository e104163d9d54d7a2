"""What a user chooses about a tracker."""

import re
from dataclasses import dataclass
from pathlib import Path

import siamtrack_weights
from siamtrack.errors import InputError

HEADS = ("attention", "siamrpn", "siammask", "siamfc", "dsiam", "sint", "sasiam")
CHOICES = {
    "head": HEADS,
    "device": ("cpu", "cuda"),
    "update": ("auto", "off"),
    "redetect": ("on", "off"),
    "mode": ("fast", "careful", "precise"),
}
MOST_THREADS = 256
SHIPPED_WEIGHTS = Path(siamtrack_weights.__file__).parent
WEIGHTS_FORMAT = 1
CHECKPOINT = "network.safetensors"


def part_of(name: str) -> str:
    """The backbone or head that a tensor or a graph belongs to."""
    return re.split("[._]", name)[0]


@dataclass(frozen=True)
class Settings:
    """The arguments of `Tracker`, checked."""

    head: str = "attention"
    device: str = "cpu"
    threads: int = 1
    weights: Path = SHIPPED_WEIGHTS
    update: str = "auto"
    redetect: str = "on"
    mode: str = "fast"
    model: Path | None = None  # SAM's files for the precise mode, in place of the hub's

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"unknown {name} {value!r}: choose from {', '.join(choices)}")
        if not isinstance(self.threads, int) or not 1 <= self.threads <= MOST_THREADS:
            raise InputError(f"threads must be from 1 to {MOST_THREADS}, not {self.threads!r}")

    def __getstate__(self) -> dict[str, object]:
        """The shipped weights' path is left out: on another machine, its own default applies."""
        return {name: value for name, value in vars(self).items() if value != SHIPPED_WEIGHTS}
