"""Importing: from a path to checked tracks."""

from pathlib import Path
from pkgutil import resolve_name

from siamtrack.formats.annotations import Annotations
from siamtrack.formats.labels import tracks_of
from siamtrack.formats.registry import FORMATS, choose_format
from siamtrack.formats.rows import Clip
from siamtrack.media.sources import Source


def read_annotations(path: Path, source: Source, name: str | None) -> Annotations:
    name = choose_format(path, name)
    clip = Clip(source, source.size, range(source.length or 0), ())
    labels = resolve_name(FORMATS[name].reader)(path, clip)
    return Annotations(name, tracks_of(labels), labels.notes)
