"""What a format's reader gives: the boxes of a file, a row each, in any order."""

from dataclasses import dataclass, field

import numpy as np

from siamtrack.formats.annotations import AnnotatedTrack


@dataclass
class Labels:
    frames: np.ndarray
    boxes: np.ndarray
    ids: np.ndarray
    names: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def tracks_of(labels: Labels) -> list[AnnotatedTrack]:
    tracks = []
    for number in np.unique(labels.ids).tolist():
        rows = np.flatnonzero(labels.ids == number)
        rows = rows[np.argsort(labels.frames[rows])]
        ones = np.ones(len(rows))
        place = labels.frames[rows], labels.boxes[rows]
        tracks.append(
            AnnotatedTrack(labels.names[number], None, *place, ones > 0, ones, ones < 0, {}, [])
        )
    return tracks
