"""The accuracy benchmark's runs: which videos, which tracks, from which frame and which way."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from siamtrack.evaluation.datasets import Sequence

# Where a run starts, as a share of its track, and its step in frames.
STARTS = ((0.0, 1), (1.0, -1), (0.4, 1), (0.6, -1), (0.1, 3), (0.9, -2))
MOST_UPDATES = 150
FEWEST_SCORED = 4  # frames with a box, after the start
SPLITS = ("tune", "aside", "all")


class Run(NamedTuple):
    video: str
    track: int  # 0 for the dataset's own; extra tracks count from 1 in each video
    frames: range
    truth: np.ndarray  # a box for each of `frames`, NaN where there is none

    @property
    def name(self) -> str:
        first, last, step = self.frames[0], self.frames[-1], abs(self.frames.step)
        return f"{self.video} track {self.track} frames {first}-{last} by {step}"


def kept_aside(videos: list[str]) -> set[str]:
    """Every third video by name. Names that differ only in a last number go with the first."""
    videos = sorted(videos)
    families = [re.sub(r"[\d_]+$", "", video) for video in videos]
    pairs = zip(videos, families, strict=True)
    return {video for video, family in pairs if families.index(family) % 3 == 0}


def read_extra(path: Path | None) -> dict[str, list[dict[int, list[float]]]]:
    """Each line has a `sequence` and its `boxes` by frame number."""
    tracks = defaultdict(list)
    for line in map(json.loads, path.read_text().splitlines() if path else ()):
        tracks[line["sequence"]].append({int(at): box for at, box in line["boxes"].items()})
    return tracks


def plan(sequence: Sequence, extra: list[dict[int, list[float]]]) -> list[Run]:
    tracks = [(sequence.boxes, np.flatnonzero(sequence.in_view))]
    for labelled in extra:
        boxes = np.full_like(sequence.boxes, np.nan)
        boxes[list(labelled)] = list(labelled.values())
        tracks.append((boxes, sorted(labelled)))
    runs = []
    for track, (boxes, starts) in enumerate(tracks):
        for share, step in STARTS:
            start = starts[round(share * (len(starts) - 1))]
            frames = range(start, len(boxes) if step > 0 else -1, step)[: MOST_UPDATES + 1]
            known = np.flatnonzero(np.isfinite(boxes[frames, 0]))
            if len(known) > FEWEST_SCORED:
                frames = frames[: known[-1] + 1]
                runs.append(Run(sequence.name, track, frames, boxes[frames]))
    return runs


def follow(tracker, run: Run, frames: list[np.ndarray]) -> np.ndarray:
    """A row for each update: x, y, w, h, score, lost, doubtful."""
    tracker.init(frames[run.frames[0]], run.truth[0])
    results = (tracker.update(frames[at]) for at in run.frames[1:])
    rows = [(*r.box, r.score, r.lost, getattr(r, "doubtful", False)) for r in results]
    return np.array(rows, np.float32)
