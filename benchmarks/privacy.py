"""How often `--effect blur` leaves the target sharp, and how much else it hides.

    python benchmarks/privacy.py DATASET --split all

The dataset must be folders of `video.*` and `groundtruth.txt`. Each video is blurred twice, from a
box on its first frame and from one on its last, and the written video is compared with the source.
The target is sharp where its true box keeps over half of its fine detail, and partly so over a
quarter. The share hidden is of the picture's tiles that had any detail; over 90% counts as whole.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from common import print_table, sequences
from runs import SPLITS, kept_aside

from siamtrack.effects.base import pixels_under
from siamtrack.evaluation.datasets import Sequence, load_dataset
from siamtrack.executor import open_executor
from siamtrack.geometry import Box
from siamtrack.media.sources import open_source
from siamtrack.projects.exporting import export_project
from siamtrack.projects.outputs import Output
from siamtrack.projects.project import Project

SHARP, PARTLY_SHARP, WHOLE = 0.5, 0.25, 0.9
SAMPLES, TILES = (384, 216), (32, 18)
FLAT = 4.0  # a tile's mean squared detail, under which compression alone would remove it
HEADER = ["Frames", "Sharp", "Partly sharp", "Blurred whole", "Mean share hidden"]


def fine_detail(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.subtract(grey, cv2.blur(grey, (7, 7)), dtype=cv2.CV_32F)


def detail_kept(source: np.ndarray, written: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the energy of the source's fine detail, and how much of it is still there."""
    before = fine_detail(source)
    return before * before, before * fine_detail(written)


def target_kept(source: np.ndarray, written: np.ndarray, box: Box) -> float:
    window = pixels_under(box, source)
    if not source[window].size:
        return 0.0
    had, kept = detail_kept(source[window], written[window])
    return kept.sum() / max(had.sum(), 1)


def share_hidden(source: np.ndarray, written: np.ndarray) -> float:
    sampled = (cv2.resize(a, SAMPLES, interpolation=cv2.INTER_NEAREST) for a in (source, written))
    had, kept = (cv2.resize(a, TILES, interpolation=cv2.INTER_AREA) for a in detail_kept(*sampled))
    hidden = (kept < SHARP * had)[had > FLAT]
    return hidden.mean() if hidden.size else 1.0


def compare(sequence: Sequence, video: Path) -> np.ndarray:
    """A row a frame: the share of the target's detail that is kept, and of the picture hidden."""
    rows = []
    with open_source(video) as blurred:
        for source, (index, _, image) in zip(sequence.frames(), blurred.frames(), strict=True):
            pair = source, image[: source.shape[0], : source.shape[1]]
            kept = target_kept(*pair, sequence.box(index)) if sequence.in_view[index] else 0.0
            rows.append((kept, share_hidden(*pair)))
    return np.array(rows)


def blur_both_ways(dataset: Path, sequence: Sequence) -> dict[int, np.ndarray]:
    """By the frame that has the box."""
    cv2.setNumThreads(1)
    project = Project.create(next((dataset / sequence.name).glob("video.*"))).add_target()
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        output = Output(Path(folder) / "blurred.mp4", "blur")
        for frame in np.flatnonzero(sequence.in_view)[[0, -1]].tolist():
            export_project(project.with_keyframe(1, frame, sequence.box(frame)), [output])
            found[frame] = compare(sequence, output.path)
    return found


def summary(rows: np.ndarray) -> list[object]:
    kept, hidden = rows.T
    counts = [f"{f.sum()} ({f.mean():.2%})" for f in (kept > SHARP, kept > PARTLY_SHARP)]
    return [len(rows), *counts, f"{np.mean(hidden > WHOLE):.1%}", f"{hidden.mean():.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--only", nargs="*", default=[], help="patterns of sequence names")
    parser.add_argument("--split", choices=SPLITS, default="tune")
    parser.add_argument("--workers", type=int, default=1, help="processes")
    args = parser.parse_args()
    videos = sequences(args)
    with open_executor(args.workers) as pool:
        results = pool.map(partial(blur_both_ways, args.dataset), videos)
        runs = {
            (video.name, frame): rows
            for video, found in zip(videos, results, strict=True)
            for frame, rows in found.items()
        }
    faulty = [key for key, rows in runs.items() if (rows > (SHARP, WHOLE)).any()]
    print_table(["Video", "Box on", *HEADER], ([*key, *summary(runs[key])] for key in faulty))
    aside = kept_aside([sequence.name for sequence in load_dataset(args.dataset)])
    splits = {
        "tune": [rows for (name, _), rows in runs.items() if name not in aside],
        "aside": [rows for (name, _), rows in runs.items() if name in aside],
    }
    totals = ([name, *summary(np.vstack(rows))] for name, rows in splits.items() if rows)
    print_table(["Split", *HEADER], totals)


if __name__ == "__main__":
    main()
