"""Selecting an object by clicks, as `--point` gives them."""

import re
from collections.abc import Sequence
from contextlib import closing

from siamtrack.errors import InputError
from siamtrack.media.sources import Source
from siamtrack.projects.packed_mask import PackedMask
from siamtrack.settings import Settings

Click = tuple[float, float, bool]  # x, y, and whether that pixel is part of the object
_NUMBER = r"(\d+(?:\.\d*)?)"
_CLICK = rf"\s*([+-]?)\s*\(?{_NUMBER}\s*[,\s]\s*{_NUMBER}\)?\s*"


def parse_clicks(text: str) -> tuple[Click, ...]:
    """One object's: `X,Y`, then `+X,Y` for a part to add and `-X,Y` for one to remove."""
    found = [re.fullmatch(_CLICK, part) for part in re.split(r"(?<=.)(?=[+-])", text)]
    if not (all(found) and found[0] and found[0][1] != "-"):
        raise InputError(f"{text!r} is not a point such as 320,200 or 320,200+340,260-300,180")
    return tuple((float(click[2]), float(click[3]), click[1] != "-") for click in found if click)


def selected_masks(
    objects: Sequence[Sequence[Click]], source: Source, frame: int, settings: Settings
) -> list[PackedMask]:
    from siamtrack.precise.selection import Selector

    for x, y, _ in (click for clicks in objects for click in clicks):
        if 0 < max(x, y) < 1:
            raise InputError(f"the point {x:g},{y:g} looks like fractions: points are in pixels")
    with closing(source.frames(frame, frame + 1)) as frames:
        selector = Selector(next(frames).image, settings.model, settings.threads)
    masks = []
    for clicks in objects:
        if not (mask := selector.mask(clicks)).any():
            raise InputError("no object was found at {:g},{:g}: give a --box".format(*clicks[0]))
        masks.append(PackedMask.placed(mask, (0, 0), source.size))
    return masks
