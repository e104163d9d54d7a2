"""What a format's reader gives, a row for each box, and how that becomes checked tracks."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from siamtrack.formats.annotations import AnnotatedTrack
from siamtrack.formats.linking import link
from siamtrack.formats.masks import decode_window
from siamtrack.formats.rows import Clip
from siamtrack.formats.text import read_text
from siamtrack.formats.vot import FARTHEST, Mask
from siamtrack.geometry import Box
from siamtrack.stretches import runs_of

NO_ID = -1
MOST_TRACKS = 1000
MOST_BYTES = 512 << 20  # of a file of labels, or of all in a zip
MOST_STRAYS = 0.1  # the share of boxes outside the picture; with more, they are of another one
# What using a parsed document raises, if it is not laid out as its format says.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_NOT_ONE_LINE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]+")


@dataclass
class Labels:
    """Rows come in any order. A column that the file lacks is None."""

    frames: np.ndarray
    boxes: np.ndarray  # [n, 4]
    ids: np.ndarray  # from 0, or NO_ID
    classes: np.ndarray | None = None
    scores: np.ndarray | None = None  # a file that has them may have missed an object
    doubtful: np.ndarray | None = None
    masks: dict[int, Mask] = field(default_factory=dict)  # by row
    names: Mapping[int, str] = field(default_factory=dict)  # by id
    class_names: Mapping[int, str] = field(default_factory=dict)
    # By id, if the format can state them. Other targets' absences are implied by the boxes.
    absent: Mapping[int, list[range]] = field(default_factory=dict)
    implied: Mapping[int, list[range]] = field(default_factory=dict)  # for ids in `absent`
    empty: Sequence[int] = ()  # frames that are labelled, even if they have no box
    notes: list[str] = field(default_factory=list)

    def chosen(self, rows: np.ndarray) -> Labels:
        """With these rows, in this order."""
        columns = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        masked = np.flatnonzero(np.isin(rows, list(self.masks))).tolist()
        return replace(self, **columns, masks={row: self.masks[rows[row]] for row in masked})


class LabelsError(Exception):
    """A fault of a whole file or folder. Its message is what follows the path."""


def read_labels_text(path: Path) -> str:
    return read_text(path, MOST_BYTES, "a file of labels")


def check_size(stated: tuple[float, float], clip: Clip) -> None:
    if stated != clip.size:
        theirs, ours = ("{:g}x{:g}".format(*size) for size in (stated, clip.size))
        raise LabelsError(f"is for a picture of {theirs}, but {clip.source.name} is {ours}")


def checked_window(encoded: dict[str, Any], clip: Clip) -> Mask:
    """From COCO's RLE."""
    height, width = encoded["size"]
    check_size((width, height), clip)
    return decode_window(encoded)


def upright(box: Box, degrees: float, ellipse: bool) -> Box:
    """Around a box, or the ellipse in it, once that is turned about its centre."""
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    parts = (box.w * cos, box.h * sin), (box.w * sin, box.h * cos)
    return Box.around(*box.centre, *(math.hypot(a, b) if ellipse else a + b for a, b in parts))


def tracks_of(labels: Labels, clip: Clip) -> list[AnnotatedTrack]:
    """Adds to `labels.notes`."""
    labels = _identified(_checked(labels, clip))
    labels = labels.chosen(np.lexsort((labels.frames, labels.ids)))
    ids, starts = np.unique(labels.ids, return_index=True)
    if len(ids) > MOST_TRACKS:
        raise LabelsError(f"holds {len(ids):,} tracks: the most is {MOST_TRACKS:,}")
    ones = np.ones(len(labels.ids))
    scores = ones if labels.scores is None else np.nan_to_num(labels.scores, nan=1).clip(0, 1)
    doubtful = ones < 0 if labels.doubtful is None else labels.doubtful
    unstated = labels.frames[~np.isin(labels.ids, list(labels.absent))]
    labelled = np.union1d(unstated, np.array(labels.empty, int))
    imply = _where_unlabelled if labels.scores is None else _beyond_ends
    tracks, taken = [], set[str]()
    for number, start, stop in zip(ids.tolist(), starts, [*starts[1:], len(ones)], strict=True):
        rows, frames = slice(start, stop), labels.frames[start:stop]
        name = _unique(_one_line(labels.names.get(number)), taken)
        if (repeated := frames[1:][np.diff(frames) == 0]).size:
            raise LabelsError(
                f"gives {name or f'id {number}'} two boxes on frame {repeated[0]}, counting from 0"
            )
        label = None if labels.classes is None else labels.class_names.get(labels.classes[start])
        masked = range(start, stop) if labels.masks else ()
        masks = {
            int(labels.frames[row]): labels.masks[row] for row in masked if row in labels.masks
        }
        masks = {frame: mask for frame, mask in masks.items() if mask.w}
        if number in labels.absent:
            absent, implied = labels.absent[number], labels.implied.get(number, [])
        else:
            absent, implied = [], imply(frames, labelled, clip.frames.stop)
        absent = [r for a in absent if (r := range(max(a.start, 0), min(a.stop, clip.frames.stop)))]
        columns = frames, labels.boxes[rows], scores[rows], doubtful[rows]
        tracks.append(AnnotatedTrack(name, _one_line(label), *columns, masks, absent, implied))
    return tracks


def _checked(labels: Labels, clip: Clip) -> Labels:
    """Without the boxes that have no area in the picture."""
    frames, boxes, video = labels.frames, labels.boxes, clip.source.name
    if not len(frames):
        raise LabelsError("; ".join(["holds no box", *labels.notes]))
    if (odd := ~((frames == np.rint(frames)) & (frames >= 0))).any():
        raise LabelsError(f"has a box on frame {frames[odd][0]:g}: frames are 0, 1, 2 and on")
    if frames.max() >= clip.frames.stop:
        raise LabelsError(
            f"is for a longer video: it has a box on frame {frames.max():.0f}, counting from 0, "
            f"but {video} ends at {clip.frames.stop - 1}"
        )
    if (odd := ~(np.abs(boxes) < FARTHEST).all(1)).any():
        box = ",".join(f"{value:g}" for value in boxes[odd][0])
        raise LabelsError(f"has the box {box} on frame {frames[odd][0]:.0f}")
    if 0 < np.abs(boxes).max() <= 1 and not labels.masks:
        raise LabelsError("has boxes that look like fractions of the frame: give pixels")
    ends, sized = boxes[:, :2] + boxes[:, 2:], (boxes[:, 2:] > 0).all(1)
    kept = sized & ((ends > 0) & (boxes[:, :2] < clip.size)).all(1)
    if strays := int((sized & ~kept).sum()):
        where = "outside the {}x{} frames of {}".format(*clip.size, video)
        if strays > MOST_STRAYS * sized.sum():
            raise LabelsError(f"is for another picture size: {strays:,} boxes lie {where}")
        labels.notes.append(f"left out {strays:,} box(es) {where}")
    if not sized.any():
        raise LabelsError("holds no box with an area")
    if not sized.all():
        labels.notes.append(f"left out {(~sized).sum():,} box(es) with no area")
    labels = replace(labels, frames=frames.astype(int), ids=labels.ids.astype(int))
    return labels if kept.all() else labels.chosen(np.flatnonzero(kept))


def _identified(labels: Labels) -> Labels:
    loose = np.flatnonzero(labels.ids < 0)
    if not len(loose):
        return labels
    if np.bincount(labels.frames[loose]).max() > MOST_TRACKS:
        raise LabelsError(f"has a frame with over {MOST_TRACKS:,} boxes")
    classes = np.zeros(len(loose)) if labels.classes is None else labels.classes[loose]
    linked, ids = link(labels.frames[loose], labels.boxes[loose], classes), labels.ids.copy()
    ids[loose] = max([ids.max(), *labels.names, *labels.absent]) + 1 + linked
    if linked.max():
        labels.notes.append(
            f"linked boxes that have no identity into {linked.max() + 1:,} tracks, by class and "
            "place: check where they cross"
        )
    return replace(labels, ids=ids)


def _where_unlabelled(seen: np.ndarray, labelled: np.ndarray, length: int) -> list[range]:
    """From each labelled frame without the target to the last before it is back."""
    starts = np.concatenate([[0], labelled[1:]])
    stops = np.concatenate([labelled[:-1] + 1, [length]])
    runs = runs_of(np.flatnonzero(~np.isin(labelled, seen)))
    return [range(starts[run[0]].item(), stops[run[-1]].item()) for run in runs]


def _beyond_ends(seen: np.ndarray, labelled: np.ndarray, length: int) -> list[range]:
    """From where one more label was due, at each end that the file goes on beyond.

    A single label sets no pace.
    """
    if len(seen) < 2:
        return []
    pace = int(np.median(np.diff(seen)))
    before, after = int(seen[0]) - pace, int(seen[-1]) + pace
    ends = (range(before + 1), before >= labelled[0]), (range(after, length), after <= labelled[-1])
    return [stretch for stretch, goes_on in ends if goes_on]


def _one_line(text: str | None) -> str | None:
    return _NOT_ONE_LINE.sub(" ", text or "").strip() or None


def _unique(name: str | None, taken: set[str]) -> str | None:
    if name:
        names = (f"{name} {number}" if number > 1 else name for number in count(1))
        name = next(other for other in names if other.casefold() not in taken)
        taken.add(name.casefold())
    return name
