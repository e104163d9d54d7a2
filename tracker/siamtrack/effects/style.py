"""The looks that a blur can have. `--help` reads them, so this imports nothing heavy."""

from typing import NamedTuple


class Style(NamedTuple):
    """Each look hides all that the plain blur does, and no less well."""

    ellipse: bool = False
    feather: bool = False
    mosaic: bool = False


PLAIN = Style()
LOOKS = {
    "ellipse": "Blur an ellipse around each padded box.",
    "feather": "Fade the blur outward, for a soft edge.",
    "mosaic": "Show the blur as flat squares.",
}
