"""The precise mode: its masks, its boxes beside the default mode's, and its speed.

    python benchmarks/precise.py masks DAVIS --start box
    python benchmarks/precise.py boxes DATASET --frames 100
    python benchmarks/precise.py speed DAVIS

`speed` runs every fifth clip. It also times clicks, and SAM 2.1 as published: 1024 px, floats,
and every frame.
"""

import argparse
import sys
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from common import clips, print_table, sequences
from measures import MEASURES, cells, estimate, standard_error, tally
from runs import SPLITS, Run, follow

from siamtrack import Box, Tracker
from siamtrack.evaluation.datasets import Sequence
from siamtrack.evaluation.pixels import rasterise
from siamtrack.evaluation.protocols.davis import Davis
from siamtrack.precise import model
from siamtrack.precise.selection import Selector

MODES = "fast", "precise"
MEMORIES = 7  # frames before the published model reads a full memory
TIMED = 2  # its frames after those
TIMED_EVERY = 5  # clips


class Counting(Tracker):
    """Counts SAM's looks, which take nearly all the time. It may start from a mask."""

    def __init__(self, threads: int, mask: np.ndarray | None = None) -> None:
        super().__init__(threads=threads, mode="precise")
        self.mask = mask

    def init(self, frame, box):
        return super().init(frame, box, self.mask)

    @property
    def looks(self) -> int:
        return self._checker.schedule.looks


def first_mask(sequence: Sequence) -> np.ndarray:
    return rasterise(sequence.region(sequence.first), (0, 0, *sequence.footage.size))


def masks(args: argparse.Namespace) -> None:
    davis, rows = Davis(), []
    for sequence in sequences(args):
        tracker = Counting(args.threads, first_mask(sequence) if args.start == "mask" else None)
        (j, f), _ = davis.measure(sequence, davis.run(lambda own=tracker: own, sequence))
        rows.append([sequence.name, j, f, tracker.looks / (len(sequence) - 1)])
        print(sequence.name, f"{j:.3f}", flush=True)
    figures = np.array([row[1:] for row in rows])
    errors = standard_error(figures / len(rows))
    rows += [["Mean", *figures.mean(0).tolist()], ["Standard error", *errors.tolist()]]
    print_table([f"From the {args.start}", "J", "F", "Looks a frame"], rows)


def boxes(args: argparse.Namespace) -> None:
    """One run on each sequence, forward from its start."""
    tallies, videos, looks, updates = {mode: [] for mode in MODES}, [], 0, 0
    for clip in clips(args, args.frames):
        run = Run(clip.name, 0, range(len(clip.frames)), clip.boxes)
        precise = Counting(args.threads)
        for mode, tracker in zip(MODES, (Tracker(), precise), strict=True):
            tallies[mode].append(tally(run, follow(tracker, run, clip.frames)))
        videos.append(clip.name)
        looks, updates = looks + precise.looks, updates + len(clip.frames) - 1
        aucs = (f"{mode} {tallies[mode][-1][0, 0]:.3f}" for mode in MODES)
        print(clip.name, *aucs, f"unflagged {tallies['precise'][-1][3, 0]:.0f}", flush=True)
    print(f"\n{len(videos)} videos, {updates} updates, {looks / updates:.2f} looks a frame\n")
    fast, precise = (estimate(np.array(tallies[mode]), videos) for mode in MODES)
    change = cells(precise[0] - fast[0], precise[1] - fast[1], "+")
    rows = [["fast", *cells(*fast)], ["precise", *cells(*precise)], ["change", *change]]
    print_table(["Mode", *MEASURES], rows)


def published(frames: list[np.ndarray], box: Box, threads: int) -> float:
    """Seconds a frame, through the streaming interface of `transformers`."""
    # It would take the kernels.py beside this file for the package of that name.
    sys.path.remove(str(Path(__file__).resolve().parent))
    import torch
    from transformers import Sam2VideoInferenceSession, Sam2VideoModel

    from siamtrack.precise.conversion import DEVIATION, MEAN

    torch.set_num_threads(threads)
    sam = Sam2VideoModel.from_pretrained(model.location(), dtype=torch.float32).eval()
    side, (height, width, _) = sam.config.image_size, frames[0].shape
    session = Sam2VideoInferenceSession(video_height=height, video_width=width, dtype=sam.dtype)
    corners = np.reshape(box.corners, (1, 1, 2, 2)) * side / (width, height)
    prompt = {
        "point_coords": torch.tensor(corners, dtype=torch.float32),
        "point_labels": torch.tensor([[[2, 3]]], dtype=torch.int32),
    }
    session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs, seconds = [1], []
    for frame in frames:
        began = time.perf_counter()
        image = (cv2.resize(frame, (side, side))[..., ::-1] / 255 - MEAN) / DEVIATION
        sam(session, frame=torch.tensor(image, dtype=torch.float32).permute(2, 0, 1))
        seconds.append(time.perf_counter() - began)
    return float(np.mean(seconds[-TIMED:]))


def clicks(frame: np.ndarray, mask: np.ndarray, threads: int) -> list[float]:
    """Seconds for each of four clicks: each is deepest within what is still wrong."""
    began, points, seconds, found = time.perf_counter(), [], [], np.zeros_like(mask)
    selector = Selector(frame, threads=threads)
    for _ in range(4):
        paused = time.perf_counter()
        depth = cv2.distanceTransform((found != mask).view(np.uint8), cv2.DIST_L2, 3)
        y, x = np.unravel_index(depth.argmax(), mask.shape)
        points.append((x + 0.5, y + 0.5, mask[y, x]))
        began += time.perf_counter() - paused
        found = selector.mask(points)
        seconds.append(time.perf_counter() - began)
        began = time.perf_counter()
    return seconds


def speed(args: argparse.Namespace) -> None:
    """`update` alone, on decoded frames."""
    rates, seconds, updates, waits = [], 0.0, 0, []
    for sequence in sequences(args)[::TIMED_EVERY]:
        frames = list(islice(sequence.frames(sequence.first), args.frames))
        tracker, box = Counting(args.threads), sequence.box(sequence.first)
        tracker.init(frames[0], box)
        began = time.perf_counter()
        for frame in frames[1:]:
            tracker.update(frame)
        took = time.perf_counter() - began
        rates.append((len(frames) - 1) / took)
        seconds, updates = seconds + took, updates + len(frames) - 1
        waits.append(clicks(frames[0], first_mask(sequence), args.threads))
    frames = list(islice(sequence.frames(sequence.first), MEMORIES + TIMED))
    theirs = published(frames, box, args.threads)
    later = np.array(waits)[:, 1:]
    rows = [
        ["Precise mode, fps", updates / seconds],
        ["On the slowest clip, fps", min(rates)],
        ["SAM 2.1 as published, fps", 1 / theirs],
        ["Ratio", theirs * updates / seconds],
        ["First click, median seconds", float(np.median(np.array(waits)[:, 0]))],
        ["Later click, median seconds", float(np.median(later))],
        ["Later click, most seconds", float(later.max())],
    ]
    print_table([f"On {args.threads} threads", ""], rows)


def main() -> None:
    parts = {part.__name__: part for part in (masks, boxes, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--start", choices=("box", "mask"), default="box", help="for masks")
    parser.add_argument("--frames", type=int, help="the most of a sequence, for boxes and speed")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", nargs="*", default=[], help="patterns of sequence names")
    parser.add_argument("--split", choices=SPLITS, default="all")
    args = parser.parse_args()
    cv2.setNumThreads(args.threads)
    model.download()
    parts[args.part](args)


if __name__ == "__main__":
    main()
