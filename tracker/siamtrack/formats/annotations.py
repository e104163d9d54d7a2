"""What importing gives: the tracks in a file of any format, in the video's frames and pixels."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from siamtrack.formats.vot import Mask


class AnnotatedTrack(NamedTuple):
    """One object, with a row for each frame on which it has a box. It has at least one."""

    name: str | None
    label: str | None
    frames: np.ndarray  # ascending, and all within the video
    boxes: np.ndarray  # [n, 4]; each has an area within the picture
    scores: np.ndarray  # from 0 to 1; 1 where the file has none
    doubtful: np.ndarray
    masks: Mapping[int, Mask]  # by frame
    absent: list[range]  # as the file states
    implied: list[range]  # absences that it only suggests, by labelling others but not this one


class Annotations(NamedTuple):
    format: str  # a key of READERS
    tracks: list[AnnotatedTrack]  # at least one
    notes: list[str]  # one line each, for the user
