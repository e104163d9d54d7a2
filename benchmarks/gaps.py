"""How well the gaps are filled when only every Nth frame is labelled.

    python benchmarks/gaps.py DATASET [--every 30] [--offset 15]

DATASET has a `video.mp4` in each sequence's folder. Only the frames between two labels are scored.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import parser_for, print_table, sequences

from siamtrack.geometry import overlap
from siamtrack.projects.editing import interpolate
from siamtrack.projects.importing import import_annotations
from siamtrack.projects.project import Project
from siamtrack.projects.running import run_project

METHODS = {
    "Straight lines": lambda project: interpolate(project, 1, 0, project.video.length),
    "Tracked forward": lambda project: project.with_target(replace(project.target(1), joins=False)),
    "Imported": lambda project: project,
}


def imported(video: Path, frames: np.ndarray, boxes: np.ndarray) -> Project:
    with tempfile.TemporaryDirectory() as folder:
        labels, rows = Path(folder, "labels.csv"), np.column_stack([frames, boxes])
        np.savetxt(labels, rows, "%g", ",", header="frame,x,y,w,h", comments="")
        return import_annotations(Project.create(video), labels).project


def main() -> None:
    parser = parser_for(__doc__, "attention")
    parser.add_argument("--every", type=int, default=30)
    parser.add_argument("--offset", type=int, default=15, help="the first labelled frame")
    args = parser.parse_args()
    overlaps = {name: [] for name in METHODS}
    for sequence in sequences(args):
        truth = np.asarray(sequence.boxes)
        seen = np.flatnonzero(~np.isnan(truth[:, 0]))
        keys = seen[seen % args.every == args.offset % args.every]
        if len(keys) < 2:
            continue
        scored = np.setdiff1d(seen[(seen > keys[0]) & (seen < keys[-1])], keys)
        labelled = imported(args.dataset / sequence.name / "video.mp4", keys, truth[keys])
        for name, method in METHODS.items():
            project = method(labelled)
            for step in run_project(project, stop=int(keys[-1]) + 1):
                project = step.project
            boxes = project.target(1).columns(0, len(truth)).boxes
            found = np.nan_to_num(overlap(boxes[scored], truth[scored]))
            overlaps[name].append([found, np.isin(scored + 1, keys)])
    rows = []
    for name, parts in overlaps.items():
        found, last = (np.concatenate(column) for column in zip(*parts, strict=True))
        rows.append([name, len(found), found.mean(), found[last].mean(), (found < 0.1).mean()])
    print_table(["Method", "Frames", "Mean IoU", "Just before a label", "Share under 0.1"], rows)


if __name__ == "__main__":
    main()
