"""`Finder` against `cv2.matchTemplate` over the same scales, from each clip's first frame.

python benchmarks/find.py DATASET
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from common import clips, print_table
from runs import SPLITS

from siamtrack import Box, Finder, settings
from siamtrack.geometry import overlap

FRAMES = 30, 90, 150
HIT = 0.3  # overlap


def match_template(patch: np.ndarray, frame: np.ndarray, sizes: list[Box]) -> Box:
    matches = []
    for _, _, w, h in sizes:
        size = max(2, round(w)), max(2, round(h))
        if size[0] <= frame.shape[1] and size[1] <= frame.shape[0]:
            scores = cv2.matchTemplate(frame, cv2.resize(patch, size), cv2.TM_CCOEFF_NORMED)
            _, score, _, corner = cv2.minMaxLoc(scores)
            matches.append((score, Box(*corner, *size)))
    return max(matches)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--weights", type=Path, default=settings.SHIPPED_WEIGHTS)
    parser.add_argument("--only", nargs="*", default=[])
    parser.add_argument("--split", choices=SPLITS, default="all")
    args, hits, seconds = parser.parse_args(), defaultdict(list), defaultdict(list)
    cv2.setNumThreads(1)
    chosen = settings.Settings(weights=args.weights)
    for clip in clips(args, FRAMES[-1] + 1):
        first, box = clip.frames[0], Box(*clip.boxes[0])
        left, top, right, bottom = map(round, box.clipped(*first.shape[1::-1]).corners)
        patch = first[top:bottom, left:right]
        finders = {"find, given the frame and a box": Finder(first, box, chosen)}
        finders["find, given the cut-out"] = Finder(patch, None, chosen)
        for at in (at for at in FRAMES if at < len(clip.frames) and clip.boxes[at, 2] > 0):
            frame = clip.frames[at]
            sizes = list(finders["find, given the cut-out"].sizes(*frame.shape[1::-1]))
            for name in (*finders, "matchTemplate"):
                began = time.perf_counter()
                if name in finders:
                    found = [match.box for match in finders[name].search(frame, 1).matches]
                else:
                    found = [match_template(patch, frame, sizes)]
                seconds[name].append(time.perf_counter() - began)
                hits[name].append(bool(found) and overlap(found[0], clip.boxes[at]) > HIT)
    print_table(
        ["Method", "Hits", "Of", "Seconds a frame"],
        ([name, sum(found), len(found), np.mean(seconds[name])] for name, found in hits.items()),
    )


if __name__ == "__main__":
    main()
