"""The qualities that video is written at. Light to import, for the command's help."""

from siamtrack.errors import InputError

QUALITIES = {"low": 28, "medium": 23, "high": 20, "best": 12}  # x264's constant rate factor
DEFAULT_QUALITY = "high"


def rate_factor(quality: str) -> int:
    if quality not in QUALITIES:
        raise InputError(f"the quality must be one of {', '.join(QUALITIES)}, not {quality!r}")
    return QUALITIES[quality]
