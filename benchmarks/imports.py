"""Times each format's export and import, on a small project with masks and a large one without.

    python benchmarks/imports.py [--frames 100000] [--targets 10] [--formats csv,cvat]

An import runs from the file to a saved project. The peers only parse the same file: motmetrics for
MOTChallenge and pycocotools for COCO. For the large project, the formats with images export every
100th frame, and then import labels for all frames, which this script writes.
"""

import argparse
import io
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from pathlib import Path

import av
import cv2
import motmetrics
import numpy as np
from pycocotools.coco import COCO

from siamtrack.formats.registry import FORMATS, Masks
from siamtrack.projects.exporting import export_project
from siamtrack.projects.importing import import_annotations
from siamtrack.projects.outputs import Output, Selection
from siamtrack.projects.packed_mask import PackedMask
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import save_project

SMALL, LARGE, EVERY = (1920, 1080), (320, 240), 100
COCO_FILE = "annotations/instances_default.json"
PEERS = {"mot": motmetrics.io.loadtxt, "coco": lambda folder: COCO(folder / COCO_FILE)}


def write_video(path: Path, size: tuple[int, int], frames: int) -> Path:
    """A still picture. Its few packets are repeated, as encoding all would take minutes."""
    noise = np.random.default_rng(0).integers(0, 256, (9, 16, 3), np.uint8)
    picture = av.VideoFrame.from_ndarray(cv2.resize(noise, size), "bgr24")
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", 30, {"bf": "0", "preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = size
        packets = []
        for picture.pts in range(30):
            packets += stream.encode(picture)
        packets += stream.encode(None)
        for frame in range(frames):
            packet = av.Packet(bytes(original := packets[frame % 30]))
            packet.stream, packet.is_keyframe = stream, original.is_keyframe
            packet.time_base, packet.pts, packet.dts = original.time_base, frame, frame
            packet.duration = 1
            output.mux(packet)
    return path


def make_project(video: Path, targets: int, masked: bool) -> Project:
    """Each target sways in a lane of its own."""
    project, random = Project.create(video), np.random.default_rng(0)
    (width, height), frames = project.video.size, np.arange(project.video.length)
    side = min(height // targets - 4, height // 5)
    disc = np.hypot(*np.indices((side, side)) - side / 2) < side / 2
    for lane in range(targets):
        x = (width - side) * (0.5 + 0.45 * np.sin(frames / 200 + lane))
        boxes = random.uniform(0, 1, (len(frames), 4))
        boxes += np.column_stack(np.broadcast_arrays(x, lane * height // targets, side, side))
        corners = enumerate(boxes[:, :2].astype(int).tolist() if masked else ())
        masks = {n: PackedMask.placed(disc, tuple(xy), (width, height)) for n, xy in corners}
        project = project.add_target(head="siammask" if masked else "attention")
        target = project.targets[-1].with_keyframes(frames, boxes.round(3), masks)
        project = project.with_target(target)
    return project


def write_labels(project: Project, kind: str, folder: Path) -> None:
    """Without images, as CVAT exports them."""
    (width, height), length = project.video.size, project.video.length
    boxes = np.stack([target.columns(0, length).boxes for target in project.targets], 1)
    (folder / ("labels" if kind == "yolo" else "annotations")).mkdir(parents=True)
    if kind == "yolo":
        boxes[..., :2] += boxes[..., 2:] / 2
        for frame, rows in enumerate(boxes / np.tile((width, height), 2)):
            lines = ("0 {:.6f} {:.6f} {:.6f} {:.6f}\n".format(*row) for row in rows.tolist())
            (folder / f"labels/frame_{frame:06d}.txt").write_text("".join(lines))
        return
    size, count = {"width": width, "height": height}, boxes.shape[1]
    images = [{"id": n, "file_name": f"frame_{n:06d}.png", **size} for n in range(length)]
    plain = {"category_id": 1, "segmentation": [], "iscrowd": 0}
    notes = [
        {"id": n, "image_id": n // count, "bbox": box, "attributes": {"track_id": n % count}}
        | plain
        for n, box in enumerate(boxes.reshape(-1, 4).tolist())
    ]
    document = {"categories": [{"id": 1, "name": "a"}], "images": images, "annotations": notes}
    (folder / COCO_FILE).write_text(json.dumps(document))


def import_and_save(project: Project, path: Path, kind: str) -> None:
    imported = import_annotations(Project.create(project.video.path), path, kind).project
    save_project(imported, path.with_name("project.json"))
    found, given = (sum(len(t.keyframes) for t in p.targets) for p in (imported, project))
    if found != given:
        raise SystemExit(f"{kind} gave {found} boxes of {given}")


def timed(work: Callable[..., object], *arguments: object) -> str:
    began, used = time.perf_counter(), time.process_time()
    with redirect_stdout(io.StringIO()):
        work(*arguments)
    return f"{time.perf_counter() - began:.2f} ({time.process_time() - used:.2f})"


def measure(project: Project, kinds: list[str], masked: bool) -> Iterator[list[str]]:
    for kind in kinds:
        traits = FORMATS[kind]
        if traits.masks == Masks.NEEDED and not masked:
            continue
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "out" if traits.folder_writer else f"out{traits.suffix}")
            sparse = traits.images and not masked
            output = Output(path, kind, selection=Selection(every=EVERY if sparse else 1))
            row = [kind, timed(export_project, project, [output])]
            if sparse:
                write_labels(project, kind, path := path.with_name("labels"))
            row.append(timed(import_and_save, project, path, kind) if traits.reader else "")
            yield [*row, timed(PEERS[kind], path) if kind in PEERS else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=100_000, help="of the large project")
    parser.add_argument("--targets", type=int, default=10, help="of the large project")
    parser.add_argument("--small-frames", type=int, default=300)
    parser.add_argument("--formats", default=",".join(FORMATS))
    args = parser.parse_args()
    cases = (SMALL, args.small_frames, 2, True), (LARGE, args.frames, args.targets, False)
    for size, frames, targets, masked in cases:
        with tempfile.TemporaryDirectory() as folder:
            video = write_video(Path(folder, "clip.mp4"), size, frames)
            project = make_project(video, targets, masked)
            print(f"\n{frames:,} frames of {size[0]}x{size[1]}, {targets} targets; seconds (CPU)\n")
            print("| Format | Export | Import | Peer's parsing |\n|---|---|---|---|")
            for row in measure(project, args.formats.split(","), masked):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
