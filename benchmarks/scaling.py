"""How `update` scales with targets and frame size, and where its time goes.

python benchmarks/scaling.py DATASET --models MODELS
"""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import cv2
import numpy as np
from altered import Clip
from common import clips, parser_for, print_table
from peers import peers

from siamtrack import Tracker, update_all
from siamtrack.runtime.onnx_runtime import OnnxRuntime

TARGETS, FRAMES = 10, 40


def started(make, frame, boxes):
    trackers = [make() for _ in boxes]
    for tracker, box in zip(trackers, boxes, strict=True):
        tracker.init(frame, box)
    return trackers


def timed(update, frames) -> float:
    began = time.perf_counter()
    for frame in frames:
        update(frame)
    return time.perf_counter() - began


def ten_targets(clip: Clip, args) -> dict[str, float]:
    """Ten boxes jittered around the true one, so that all have something to follow."""
    jitter = clip.random().normal(0, 0.03, (TARGETS, 4)) * np.tile(clip.boxes[0, 2:], 2)
    boxes, (first, *frames) = clip.boxes[0] + jitter, clip.frames
    nanos = started(peers(args.models, 2)["TrackerNano"], first, boxes)
    seconds = {"nano, in turn": timed(lambda frame: [t.update(frame) for t in nanos], frames)}
    nanos = started(peers(args.models, 1)["TrackerNano"], first, boxes)
    with ThreadPoolExecutor(2) as pool:
        seconds["nano, side by side"] = timed(
            lambda f: list(pool.map(lambda t: t.update(f), nanos)), frames
        )
    ours = started(lambda: Tracker(threads=2, weights=args.weights), first, boxes)
    return seconds | {"ours": timed(lambda frame: update_all(ours, frame), frames)}


def frame_sizes(clip: Clip, args) -> dict[str, float]:
    seconds = {}
    for lines in (480, 2160):
        zoom = lines / len(clip.frames[0])
        frames = [cv2.resize(frame, None, fx=zoom, fy=zoom) for frame in clip.frames]
        (tracker,) = started(
            lambda: Tracker(weights=args.weights), frames[0], [clip.boxes[0] * zoom]
        )
        seconds[f"{lines}p"] = timed(tracker.update, frames[1:])
    return seconds


def network_share(clip: Clip, args) -> dict[str, float]:
    (tracker,) = started(lambda: Tracker(weights=args.weights), clip.frames[0], clip.boxes[:1])
    inside, run = [], OnnxRuntime.run

    def timed_run(*arguments):
        began = time.perf_counter()
        outputs = run(*arguments)
        inside.append(time.perf_counter() - began)
        return outputs

    with patch.object(OnnxRuntime, "run", timed_run):
        return {"update": timed(tracker.update, clip.frames[1:]), "network": sum(inside)}


def main() -> None:
    args, seconds = parser_for(__doc__, "attention").parse_args(), defaultdict(float)
    for index, clip in enumerate(clips(args, FRAMES)):
        for measure in (ten_targets, frame_sizes, network_share):
            if not index:
                measure(clip, args)  # warm up
            for name, value in measure(clip, args).items():
                seconds[name] += value
    print_table(
        ["Measure", "Ratio"],
        [
            [
                "10 targets, 2 threads, against TrackerNano objects in turn",
                seconds["nano, in turn"] / seconds["ours"],
            ],
            ["The same, against two at a time", seconds["nano, side by side"] / seconds["ours"]],
            ["Time on a 4K frame over a 480p frame", seconds["2160p"] / seconds["480p"]],
            ["Share of `update` outside the network", 1 - seconds["network"] / seconds["update"]],
        ],
    )


if __name__ == "__main__":
    main()
