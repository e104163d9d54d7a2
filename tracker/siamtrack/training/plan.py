"""The settings of a training run. This file needs no torch, so that `--help` is quick."""

from dataclasses import dataclass

from siamtrack.errors import InputError
from siamtrack.settings import CHOICES, HEADS

TRACKING_PARTS = ("backbone", *HEADS)
PARTS = (*TRACKING_PARTS, "verifier")
SINT_LOSSES = ("contrastive", "triplet")


@dataclass(frozen=True)
class Plan:
    steps: int = 2000
    batch: int = 32
    rate: float = 4e-4
    side: int = 160  # of the search crop
    parts: tuple[str, ...] = TRACKING_PARTS
    sint_loss: str = "contrastive"
    seed: int = 0
    memory: float = 4.0  # gigabytes of frames held at a time
    device: str = "cpu"

    def __post_init__(self) -> None:
        for name, values, choices in (
            ("part", self.parts, PARTS),
            ("SINT loss", [self.sint_loss], SINT_LOSSES),
            ("device", [self.device], CHOICES["device"]),
        ):
            if unknown := [value for value in values if value not in choices]:
                raise InputError(f"unknown {name} {unknown[0]!r}: choose from {', '.join(choices)}")
        if not set(self.parts) - {"backbone"}:
            raise InputError("name at least one head to train: the backbone has no loss of its own")
        for name in ("steps", "batch", "rate", "memory"):
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be above zero, not {getattr(self, name)}")
        if self.side % 32 or not 128 <= self.side <= 512:
            raise InputError(f"side must be a multiple of 32 from 128 to 512, not {self.side}")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"seed must be from 0 to {2**31 - 1}, not {self.seed}")
