"""The pair verifier against the Siamese embedding, at telling a target from its lookalikes.

    python benchmarks/verifier.py DATASET

Each pair is a first exemplar and a later crop: of the target, or of a wrong place that the
attention head scores above 0.2 in a search of the whole frame.
"""

from collections import defaultdict

import numpy as np
from common import clips, parser_for, print_table

from siamtrack import Box, settings
from siamtrack.geometry import overlap
from siamtrack.heads.base import Exemplar
from siamtrack.runtime.loading import runtime_for
from siamtrack.tracking.scanning import DETECTOR, tiles

FRAMES, EVERY, RECALL = 200, 25, 0.95


def likenesses(runtime, pair: list[Exemplar]) -> dict[str, float]:
    features = [runtime.run("backbone", crop.pixels)[1:] for crop in pair]
    a, b = (
        runtime.run("siamfc_kernels", *f, c.corners) for f, c in zip(features, pair, strict=True)
    )
    return {
        "Siamese embedding, deep layer": (a[1] * b[1]).sum(),
        "Siamese embedding, both layers": (a[0] * b[0]).sum() + (a[1] * b[1]).sum(),
        "Pair verifier": runtime.run("verifier", *features[0], *features[1])[0].item(),
    }


def main() -> None:
    parser = parser_for(__doc__, "attention")
    parser.set_defaults(weights=settings.SHIPPED_WEIGHTS)
    args, scores = parser.parse_args(), defaultdict(lambda: ([], []))
    runtime = runtime_for(settings.Settings(weights=args.weights))
    for clip in clips(args, FRAMES):
        first = Exemplar.cut(clip.frames[0], Box(*clip.boxes[0]))
        (memory,) = runtime.finish([DETECTOR.embed(first)])
        for frame, row in list(zip(clip.frames, clip.boxes, strict=True))[EVERY::EVERY]:
            if not row[2] > 0:
                continue
            box = Box(*row)
            windows = tiles(*frame.shape[1::-1], box, 448)
            responses = runtime.finish([DETECTOR.search(memory, frame, w, box) for w in windows])
            peaks = sorted((p for r in responses for p in r.peaks if p.score > 0.2), reverse=True)
            wrong = [peak.box for peak in peaks if overlap(peak.box, box) < 0.05][:3]
            for place in (box, *wrong):
                for name, value in likenesses(runtime, [first, Exemplar.cut(frame, place)]).items():
                    scores[name][place is box].append(value)
    print_table(
        ["Method", f"False positives at {RECALL:.0%} recall", "Lookalikes", "Targets"],
        (
            [name, np.mean(wrong >= np.quantile(right, 1 - RECALL)), len(wrong), len(right)]
            for name, (wrong, right) in scores.items()
        ),
    )


if __name__ == "__main__":
    main()
