"""Losing and finding the target, on clips in which it is spliced away, covered or shifted out.

python benchmarks/long_term.py DATASET --models MODELS
"""

import time
from collections import defaultdict

import cv2
import numpy as np
from altered import ABSENT, PRESENT, SPELLS, Clip, with_absences
from common import clips, makers, parser_for, print_table

from siamtrack.evaluation import scoring
from siamtrack.evaluation.datasets import Sequence
from siamtrack.geometry import overlap

WITHIN, RIGHT, FOUND = 15, 0.5, 0.3  # frames; the overlaps of a right box and of a find


def outcomes(clip: Clip, boxes: np.ndarray, lost: np.ndarray) -> dict[str, list[bool]]:
    absent, overlaps = np.isnan(clip.boxes[:, 0]), overlap(boxes, clip.boxes)
    returns = np.flatnonzero(absent[:-1] & ~absent[1:]) + 1
    return {
        "Absent frames lost": list(lost[absent]),
        "Right boxes lost": list(lost[overlaps > RIGHT]),
        f"Found in {WITHIN} frames": [
            ((overlaps > FOUND) & ~lost)[at : at + WITHIN].any() for at in returns
        ],
    }


def lost_rate(make, clip: Clip, other: np.ndarray) -> float:
    """Updates a second on 1080p frames of another scene, over the frames reported lost."""
    zoom = 1080 / len(clip.frames[0])
    first = cv2.resize(clip.frames[0], None, fx=zoom, fy=zoom)
    tracker, other, seconds = make(), cv2.resize(other, first.shape[1::-1]), []
    tracker.init(first, clip.boxes[0] * zoom)
    for _ in range(12):
        began = time.perf_counter()
        if tracker.update(other).lost:
            seconds.append(time.perf_counter() - began)
    return len(seconds) / sum(seconds) if seconds else np.inf


def main() -> None:
    args = parser_for(__doc__, "attention,TrackerNano,CSRT").parse_args()
    trackers, protocol = makers(args), scoring.PROTOCOLS["long-term"]
    scenery = [clip.frames for clip in clips(args, ABSENT)]
    measured, tallies, rates = defaultdict(list), defaultdict(lambda: defaultdict(list)), []
    for index, plain in enumerate(clips(args, SPELLS * (PRESENT + ABSENT) + PRESENT)):
        other = scenery[(index + len(scenery) // 2) % len(scenery)]
        clip = with_absences(plain, other, index)
        sequence = Sequence.from_frames(*clip)
        for name, make in trackers.items():
            (run,) = protocol.run(make, sequence)
            measured[name].append(scoring.measure(protocol, sequence, [run]))
            for key, values in outcomes(clip, run.boxes(sequence), np.array(run.lost)).items():
                tallies[name][key] += values
        rates.append(lost_rate(next(iter(trackers.values())), plain, other[0]))
    first, *_ = trackers
    print_table(
        ["Tracker", *tallies[first], "F-score"],
        (
            [
                name,
                *map(np.mean, tally.values()),
                scoring.combine(protocol, measured[name]).values["long_term_f"],
            ]
            for name, tally in tallies.items()
        ),
    )
    print(", ".join(f"{key}: {len(values)} cases" for key, values in tallies[first].items()))
    print(f"{first} while lost at 1080p: {np.median(rates):.0f} fps, slowest clip {min(rates):.0f}")


if __name__ == "__main__":
    main()
