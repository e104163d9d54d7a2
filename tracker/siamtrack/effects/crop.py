"""The size or shape that a video is cropped to. `--help` reads it, so it imports nothing heavy."""

import re

from siamtrack.errors import InputError

Crop = tuple[int, int] | float  # a size in pixels, or a shape: the width over the height
PRESETS = {
    "vertical": "9:16",
    "portrait": "4:5",
    "square": "1:1",
    "landscape": "16:9",
    "cinema": "2.39:1",
}
LARGEST_SIDE = 8192  # pixels
MOST_ELONGATION = 10
_NUMBER = r"\s*(\d{1,6}(?:\.\d{1,6})?)\s*"


def parse_crop(text: str) -> Crop:
    """From `608x1080`, `9:16` or a preset's name."""
    words = PRESETS.get(text.strip().lower(), text)
    if size := re.fullmatch(r"\s*(\d{1,6})\s*[xX,*\N{MULTIPLICATION SIGN}]\s*(\d{1,6})\s*", words):
        return int(size[1]), int(size[2])
    if (shape := re.fullmatch(f"{_NUMBER}[:/]{_NUMBER}", words)) and float(shape[2]):
        return float(shape[1]) / float(shape[2])
    raise InputError(
        f"{text!r} is not a size such as 1280x720, a shape such as 9:16, "
        f"or one of {', '.join(PRESETS)}"
    )


def check_crop(crop: Crop) -> None:
    if isinstance(crop, int | float):
        if not 1 / MOST_ELONGATION <= crop <= MOST_ELONGATION:
            limits = f"1:{MOST_ELONGATION} to {MOST_ELONGATION}:1"
            raise InputError(f"a crop's shape must be from {limits}, not {crop:.3g}:1")
    elif not all(2 <= side <= LARGEST_SIDE for side in crop):
        size = "{}x{}".format(*crop)
        raise InputError(f"a crop's sides must be from 2 to {LARGEST_SIDE}, not {size}")
