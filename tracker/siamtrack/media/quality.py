"""The qualities that video is written at. Light to import, for the command's help."""

from typing import NamedTuple

from siamtrack.errors import InputError


class Quality(NamedTuple):
    h264: int  # constant rate factor
    vp9: int  # the same, on its own scale
    prores: int  # quantiser


QUALITIES = {
    "low": Quality(28, 38, 12),
    "medium": Quality(23, 31, 7),
    "high": Quality(20, 24, 4),
    "best": Quality(12, 12, 2),
}
DEFAULT_QUALITY = "high"


def check_quality(name: str) -> Quality:
    if name not in QUALITIES:
        raise InputError(f"the quality must be one of {', '.join(QUALITIES)}, not {name!r}")
    return QUALITIES[name]
