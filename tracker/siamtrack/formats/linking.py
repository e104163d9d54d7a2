"""Identities for boxes that have none, such as a detector's labels."""

from itertools import pairwise

import numpy as np

from siamtrack.geometry import overlap

NEAR = 3  # frames within which an object still overlaps itself
LEAST_OVERLAP = 0.3
PATIENCE = 30  # frames for which a track waits, once a labelled frame lacks it
REACH = 2.0  # sizes of the object by which it may miss its predicted place after one frame
_NONE = -1


def link(frames: np.ndarray, boxes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A track's number for each box, from 0 in order of appearance. A track keeps to one class."""
    order = np.argsort(frames, kind="stable")
    first = np.empty(len(frames), int)  # the place in `order` of the first box of each one's track
    for kind in np.unique(classes):
        places = np.flatnonzero(classes[order] == kind)
        first[order[places]] = places[_first_boxes(frames[order[places]], boxes[order[places]])]
    return np.unique(first, return_inverse=True)[1]


def _first_boxes(frames: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    if np.diff(frames).all():  # never two at once, so one object, however far it leaps
        return np.zeros(len(frames), int)
    previous = _link_overlaps(frames, boxes)
    _link_nearest(frames, boxes, previous)
    first = np.where(previous == _NONE, np.arange(len(frames)), previous)
    while (first != (earlier := first[first])).any():
        first = earlier
    return first


def _link_overlaps(frames: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Each box's row on the frame before, where the two overlap each other and no third box.

    That settles most rows, and for all frames at once.
    """
    _, starts, counts = np.unique(frames, return_index=True, return_counts=True)
    before = np.repeat(np.arange(len(starts)) - 1, counts)
    rows = np.flatnonzero((before >= 0) & (frames - frames[starts[before]] <= NEAR))
    left, right = boxes[:, 0].copy(), boxes[:, 0] + boxes[:, 2]
    pairs = []
    for place in range(counts.max()):
        rows = rows[counts[before[rows]] > place]
        others = starts[before[rows]] + place
        pair = np.stack([rows, others])[
            :, (left[rows] < right[others]) & (left[others] < right[rows])
        ]
        pairs.append(pair[:, overlap(boxes[pair[0]], boxes[pair[1]]) > LEAST_OVERLAP])
    later, earlier = np.hstack(pairs)
    sole = (np.bincount(later)[later] == 1) & (np.bincount(earlier)[earlier] == 1)
    previous = np.full(len(frames), _NONE)
    previous[later[sole]] = earlier[sole]
    return previous


def _link_nearest(frames: np.ndarray, boxes: np.ndarray, previous: np.ndarray) -> None:
    """Joins each remaining box to the track that, at its last speed, comes nearest."""
    points = boxes[:, 0] + boxes[:, 2] / 2 + 1j * (boxes[:, 1] + boxes[:, 3] / 2)
    sizes = np.sqrt(boxes[:, 2] * boxes[:, 3])
    followed = np.isin(np.arange(len(frames)), previous)
    ends, loose = np.flatnonzero(~followed), np.flatnonzero(previous == _NONE)
    times, bounds = np.unique(frames[loose], return_index=True)
    ended = np.searchsorted(frames[ends], times).tolist()  # how many tracks, before each time
    oldest = np.minimum(times - PATIENCE, frames[np.searchsorted(frames, times) - 1])
    waiting = ends[:0]
    spans = pairwise([0, *ended]), pairwise([*bounds.tolist(), len(loose)])
    for time, since, (low, high), (start, stop) in zip(times, oldest, *spans, strict=True):
        waiting = np.concatenate([waiting, ends[low:high]])
        waiting = waiting[(frames[waiting] >= since) & ~followed[waiting]]
        rows, waited = loose[start:stop], time - frames[waiting]
        last = np.where(previous[waiting] == _NONE, waiting, previous[waiting])
        speeds = (points[waiting] - points[last]) / np.maximum(frames[waiting] - frames[last], 1)
        distances = np.abs(points[rows, None] - points[waiting] - speeds * waited) / sizes[waiting]
        costs = distances + np.abs(np.log(sizes[rows, None] / sizes[waiting]))
        at_row, at_end = np.nonzero(distances <= REACH * np.sqrt(waited))  # as a random walk
        best = np.argsort(costs[at_row, at_end])
        for row, end in zip(
            rows[at_row[best]].tolist(), waiting[at_end[best]].tolist(), strict=True
        ):
            if previous[row] == _NONE and not followed[end]:
                previous[row], followed[end] = end, True
