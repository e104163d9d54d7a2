"""How often `--effect blur` leaves the target sharp, and how often it blurs the whole frame.

python benchmarks/privacy.py DATASET

The dataset must be folders of `video.*` and `groundtruth.txt`.
"""

import argparse
from pathlib import Path

import numpy as np
from common import print_table

from siamtrack.effects.blur import padded_box
from siamtrack.evaluation.datasets import load_dataset
from siamtrack.formats.rows import Trajectory
from siamtrack.geometry import Box
from siamtrack.projects.exporting import trajectory_of
from siamtrack.projects.privacy import track_for_blur
from siamtrack.projects.project import Project
from siamtrack.settings import Settings

MOSTLY = 0.5


def sharp_share(track: Trajectory, frame: int, truth: Box, size: tuple[int, int]) -> float:
    inside = truth.clipped(*size)
    region = padded_box(track, frame)
    hidden = inside._replace(x=inside.x - region.x, y=inside.y - region.y).clipped(*region[2:])
    return 1 - hidden.w * hidden.h / (inside.w * inside.h) if inside.w * inside.h else 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    dataset, rows = parser.parse_args().dataset, []
    for sequence in load_dataset(dataset):
        project = Project.create(next((dataset / sequence.name).glob("video.*"))).add_target()
        project = project.with_keyframe(1, sequence.first, sequence.box(sequence.first))
        *_, last = track_for_blur(project, Settings())
        track = trajectory_of(last.project.targets[0], len(sequence))
        exposed = np.flatnonzero(~track.unknown & ~np.isnan(sequence.boxes[:, 0])).tolist()
        shares = [sharp_share(track, n, sequence.box(n), project.video.size) for n in exposed]
        leaks = sum(share > MOSTLY for share in shares)
        rows.append([sequence.name, len(sequence), leaks, int(track.unknown.sum())])
    totals = ["All", *np.sum([row[1:] for row in rows], 0).tolist()]
    print_table(
        ["Sequence", "Frames", "Mostly sharp", "Blurred whole"],
        [*(row for row in rows if row[2]), totals],
    )


if __name__ == "__main__":
    main()
