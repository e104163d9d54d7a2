"""The error of the box's centre on real pictures that slide along a known sub-pixel path.

python benchmarks/jitter.py DATASET --models MODELS
"""

from collections import defaultdict

import numpy as np
from altered import slid
from common import clips, makers, parser_for, print_table


def main() -> None:
    args = parser_for(__doc__, "attention,TrackerNano").parse_args()
    trackers, errors = makers(args), defaultdict(list)
    for clip in map(slid, clips(args, 1)):
        for name, make in trackers.items():
            tracker = make()
            tracker.init(clip.frames[0], clip.boxes[0])
            off = (
                np.array([tracker.update(frame).box for frame in clip.frames[1:]]) - clip.boxes[1:]
            )
            errors[name].append(np.square(off[:, :2] + off[:, 2:] / 2).sum(1).mean())
    print_table(
        ["Tracker", "RMS error, px", "Median clip", "Worst clip"],
        (
            [name, *np.sqrt([np.mean(squares), np.median(squares), max(squares)])]
            for name, squares in errors.items()
        ),
    )


if __name__ == "__main__":
    main()
