"""One-pass AUC under each kind of stress, and VOT's multi-start robustness.

python benchmarks/robustness.py DATASET --models MODELS [--anchors]
"""

from collections import defaultdict

from altered import STRESS_FRAMES, STRESSES
from common import clips, makers, parser_for, print_table

from siamtrack.evaluation import scoring
from siamtrack.evaluation.datasets import Sequence


def main() -> None:
    parser = parser_for(__doc__, "attention,TrackerNano,NanoTrack v3")
    parser.add_argument("--anchors", action="store_true", help="run vot-anchor instead")
    args = parser.parse_args()
    trackers, measured = makers(args), defaultdict(list)
    protocol = scoring.PROTOCOLS["vot-anchor" if args.anchors else "one-pass"]
    kinds = {"vot-anchor": lambda clip: clip} if args.anchors else STRESSES
    keys = ["anchor_accuracy", "anchor_robustness"] if args.anchors else ["success_auc"]
    for clip in clips(args, 400 if args.anchors else 3 * STRESS_FRAMES):
        for kind, alter in kinds.items():
            sequence = Sequence.from_frames(*alter(clip))
            for name, make in trackers.items():
                measured[name, kind].append(
                    scoring.measure(protocol, sequence, protocol.run(make, sequence))
                )
    values = {key: scoring.combine(protocol, found).values for key, found in measured.items()}
    print_table(
        ["Tracker", *(keys if args.anchors else kinds)],
        ([name, *(values[name, kind][key] for kind in kinds for key in keys)] for name in trackers),
    )


if __name__ == "__main__":
    main()
