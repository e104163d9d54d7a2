"""Checks that `siamtrack eval` gives the toolkits' numbers, and that VOT can drive the tracker.

Run it in an environment of its own, which needs the toolkits and not siamtrack:

    python -m venv toolkits
    toolkits/bin/pip install got10k vot-toolkit vos-benchmark 'attributee!=0.1.10'
    toolkits/bin/python benchmarks/toolkits.py --siamtrack .venv/bin/siamtrack

It lays generated clips out as each benchmark is published, has `siamtrack eval` track and score
them, and has the toolkits score the same result files. Nothing is downloaded.
"""

import argparse
import contextlib
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from PIL import Image

TOLERANCE = 1e-4
SIZE = (320, 240)
PARTS = ("otb", "uav123", "got10k", "davis", "vot", "trax")
# For each protocol: the toolkit's experiment, and our names for what each analysis gives.
VOT = {
    "vot-reset": (
        "baseline",
        {"type": "supervised", "repetitions": 1, "skip_initialize": 5},
        [
            ({"type": "supervised_average_ar"}, ["reset_accuracy", "reset_failures"]),
            ({"type": "supervised_eao_score", "low": 100, "high": 356}, ["reset_eao"]),
        ],
    ),
    "vot-anchor": (
        "baseline",
        {"type": "multistart"},
        [
            ({"type": "multistart_average_ar"}, ["anchor_accuracy", "anchor_robustness"]),
            ({"type": "multistart_eao_score", "low": 115, "high": 755}, ["anchor_eao"]),
        ],
    ),
    "long-term": (
        "longterm",
        {"type": "unsupervised", "repetitions": 1},
        [({"type": "average_tpr"}, ["long_term_precision", "long_term_recall", "long_term_f"])],
    ),
}

Row = tuple[str, str, float, float]  # what was scored, the measure, ours, theirs


@dataclass
class Clip:
    images: list[Path]
    boxes: np.ndarray  # 0-based, NaN where absent
    regions: list[str]  # in VOT's text
    masks: list[np.ndarray]


def generate(folder: Path, length: int, shape: str, hidden: range, jump: int) -> Clip:
    """A turning ellipse that touches the frame's edge, hides, and jumps to make trackers fail."""
    from vot.region import Mask

    random = np.random.default_rng(length)
    ground, skin = (
        cv2.resize(random.integers(low, high, (12, 16, 3), np.uint8), SIZE, interpolation=smoothing)
        for low, high, smoothing in ((40, 140, cv2.INTER_CUBIC), (120, 256, cv2.INTER_NEAREST))
    )
    clip, boxes = Clip([], np.empty(0), [], []), []
    for frame in range(length):
        turn = frame / 30 + np.pi * (frame >= jump)
        centre = 160 + 140 * np.sin(turn + 0.6), 120 + 70 * np.cos(turn)
        body = centre, (54 + 12 * np.sin(frame / 17), 34), 1.3 * frame
        mask = np.zeros(SIZE[::-1], np.uint8)
        if frame not in hidden:
            cv2.ellipse(mask, body, 1, -1)
        moved = np.roll(skin, np.round(centre).astype(int), (1, 0))
        clip.images.append(_save(folder, frame, np.where(mask[..., None], moved, ground)))
        clip.masks.append(mask)
        # Quarters survive TraX's single precision, so every run starts from the same numbers.
        corners = (4 * cv2.boxPoints(body)).round() / 4
        box = np.r_[corners.min(0), np.ptp(corners, axis=0)]
        boxes.append(box * np.nan if frame in hidden else box)
        texts = {
            "box": _line(box),
            "polygon": _line(corners.ravel()),
            "mask": str(Mask(mask, optimize=True)),
        }
        clip.regions.append("0" if frame in hidden else texts[shape])
    clip.boxes = np.array(boxes, float)
    return clip


def unpack(source: Path, folder: Path) -> Clip:
    """A folder of `video.*` and `groundtruth.txt`."""
    lines = (source / "groundtruth.txt").read_text().strip().splitlines()
    rows = np.array([re.split(r"[,\s]+", line.strip()) for line in lines], float)
    if rows.shape[1] == 4:
        boxes = rows = rows - (1, 1, 0, 0)
    else:
        corners = rows.reshape(len(rows), -1, 2)
        boxes = np.c_[corners.min(1), np.ptp(corners, axis=1)]
    video = cv2.VideoCapture(str(next(source.glob("video.*"))))
    images = [_save(folder, frame, video.read()[1]) for frame in range(len(rows))]
    return Clip(images, boxes, [_line(row) for row in rows], [])


def _save(folder: Path, frame: int, image: np.ndarray) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(folder / f"{frame}.jpg"), image)
    return folder / f"{frame}.jpg"


def _line(values: np.ndarray) -> str:
    return ",".join(f"{value:.2f}" for value in values)


def _write(path: Path, lines: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def _link(clip: Clip, folder: Path, digits: int) -> None:
    folder.mkdir(parents=True)
    for number, image in enumerate(clip.images, 1):
        os.link(image, folder / f"{number:0{digits}d}.jpg")


@dataclass
class Check:
    siamtrack: str
    heads: list[str]
    work: Path

    def ours(self, dataset: Path, protocol: str, results: Path | None = None) -> tuple[Path, dict]:
        out = self.work / f"out-{dataset.name}"
        whose = ["--head", "none", "--results", results] if results else []
        whose = whose or ["--head", ",".join(self.heads)]
        command = [self.siamtrack, "eval", dataset, "--protocol", protocol, "--out", out, *whose]
        subprocess.run([*command, "--workers", "1"], check=True, stdout=subprocess.DEVNULL)
        return out / protocol, json.loads((out / "summary.json").read_text())

    def got10k(self, label: str, dataset: Path, make, names: dict[str, str]) -> Iterator[Row]:
        results, ours = self.ours(dataset, "one-pass")
        with contextlib.redirect_stdout(io.StringIO()):
            experiment = make(str(dataset), report_dir=str(self.work / "reports"))
            experiment.result_dir, experiment.plot_curves = str(results), lambda *_: None
            theirs = experiment.report(self.heads)
        for head in self.heads:
            overall = theirs[head]["overall"]
            overall["sr75"] = overall.get("succ_curve", [np.nan] * 101)[75]
            for name, key in names.items():
                yield f"got10k, {label}, {head}", name, ours[head][name], overall[key]

    def otb(self, clips: list[Clip]) -> Iterator[Row]:
        from got10k import datasets, experiments

        root = self.work / "otb"
        names = ("Bolt", "Boy", "Car4", "Coke", "Deer", "Girl", "Ironman", "Lemming", "Liquor")
        for name, clip in zip(names, clips, strict=False):  # the toolkit knows only OTB's names
            _link(clip, root / name / "img", 4)
            rows = np.nan_to_num(clip.boxes + np.array((1, 1, 0, 0)))
            _write(root / name / "groundtruth_rect.txt", map(_line, rows))
        local = datasets.OTB
        with mock.patch("got10k.experiments.otb.OTB", lambda r, v, download: local(r, v, False)):
            keys = {"success_auc": "success_score", "precision": "precision_score"}
            yield from self.got10k("OTB", root, experiments.ExperimentOTB, keys)

    def uav123(self, clip: Clip) -> Iterator[Row]:
        from got10k.experiments import ExperimentUAV123

        root = self.work / "uav123"
        _link(clip, root / "data_seq/UAV123/bird1", 6)
        _write(root / "anno/UAV123/bird1_1.txt", map(_line, clip.boxes + np.array((1, 1, 0, 0))))
        for name in ("ReadMe.txt", "configSeqs.m"):  # the toolkit counts the root's entries
            _write(root / name, [])
        keys = {"success_auc": "success_score", "precision": "precision_score"}
        yield from self.got10k("UAV123", root, ExperimentUAV123, keys)

    def got10k_val(self, clips: list[Clip]) -> Iterator[Row]:
        from got10k.experiments import ExperimentGOT10k

        root = self.work / "got10k"
        names = [f"GOT-10k_Val_{number:06d}" for number in range(len(clips))]
        _write(root / "val/list.txt", names)
        for name, clip in zip(names, clips, strict=True):
            folder, absent = root / "val" / name, np.isnan(clip.boxes[:, 0]).astype(int)
            _link(clip, folder, 8)
            _write(folder / "groundtruth.txt", map(_line, np.nan_to_num(clip.boxes)))
            _write(folder / "cover.label", 8 - 8 * absent)
            _write(folder / "absence.label", absent)
            _write(folder / "cut_by_image.label", 0 * absent)
            size = Image.open(clip.images[0]).size
            _write(folder / "meta_info.ini", ["[METAINFO]", f"resolution: {size}"])
        keys = {"ao": "ao", "sr50": "sr", "sr75": "sr75"}
        yield from self.got10k("GOT-10k", root, ExperimentGOT10k, keys)

    def davis(self, clips: list[Clip]) -> Iterator[Row]:
        from vos_benchmark.benchmark import benchmark

        root = self.work / "davis"
        for number, clip in enumerate(clips):
            _link(clip, root / f"JPEGImages/480p/clip{number}", 5)
            (truths := root / f"Annotations/480p/clip{number}").mkdir(parents=True)
            for frame, mask in enumerate(clip.masks, 1):
                labels = mask.copy()
                labels[100:150, 140:190][mask[100:150, 140:190] == 0] = 2  # a patch of the ground
                image = Image.fromarray(labels)
                image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
                image.save(truths / f"{frame:05d}.png")
        results, ours = self.ours(root, "davis")
        for head in self.heads:
            copy = shutil.copytree(results / head, self.work / f"masks-{head}")
            shutil.rmtree(copy / "times")
            truth = str(root / "Annotations/480p")
            _, [j], [f], _ = benchmark([truth], [str(copy)], num_processes=1, verbose=False)
            yield f"vos-benchmark, DAVIS, {head}", "davis_j", ours[head]["davis_j"], j / 100
            yield f"vos-benchmark, DAVIS, {head}", "davis_f", ours[head]["davis_f"], f / 100

    def vot_dataset(self, name: str, clips: list[Clip]) -> Path:
        root = self.work / name
        # The toolkit caches by a sequence's name, so names must differ between datasets.
        _write(root / "list.txt", (f"{name}{number}" for number in range(len(clips))))
        for number, clip in enumerate(clips):
            folder, length = root / f"{name}{number}", len(clip.images)
            _link(clip, folder / "color", 8)
            _write(folder / "sequence", ["channels.color=color/%08d.jpg", "fps=30"])
            _write(folder / "groundtruth.txt", clip.regions)
            shown = np.flatnonzero(np.isfinite(clip.boxes[:, 0]))
            anchors = np.zeros(length)
            anchors[shown[[0, len(shown) // 3, -1]]] = 1, 1, -1
            _write(folder / "anchor.value", anchors)
        return root

    def workspace(self, name: str, dataset: Path, protocol: str):
        """Made by hand, with a stack that names no dataset, so the toolkit fetches none."""
        from vot.workspace import Workspace

        experiment, settings, analyses = VOT[protocol]
        root = self.work / f"workspace-{name}-{protocol}"
        stack = {experiment: {**settings, "analyses": [analysis for analysis, _ in analyses]}}
        _write(root / "stack.yaml", [json.dumps({"title": name, "experiments": stack})])
        config = {"stack": "stack.yaml", "sequences": str(dataset), "registry": ["trackers.ini"]}
        _write(root / "config.yaml", [json.dumps(config)])
        command = f"command = {shlex.quote(self.siamtrack)} trax --head"
        entries = (f"[{head}]\nprotocol = trax\n{command} {head}" for head in self.heads)
        _write(root / "trackers.ini", entries)
        (root / "results").mkdir()
        return Workspace.load(str(root))

    def analyse(self, workspace, protocol: str, head: str) -> Iterator[tuple[str, float]]:
        name, _, analyses = VOT[protocol]
        experiment, trackers = workspace.stack[name], [workspace.registry[head]]
        for analysis, (_, keys) in zip(experiment.analyses, analyses, strict=True):
            with contextlib.redirect_stdout(io.StringIO()):
                values = analysis.run(experiment, trackers, list(workspace.dataset))[0, 0]
            yield from zip(keys, values, strict=False)

    def vot(self, dataset: Path) -> Iterator[Row]:
        for protocol in VOT:
            results, ours = self.ours(dataset, protocol)
            workspace = self.workspace("files", dataset, protocol)
            shutil.copytree(results, Path(workspace.directory, "results"), dirs_exist_ok=True)
            for head in self.heads:
                for key, theirs in self.analyse(workspace, protocol, head):
                    yield f"vot-toolkit, {head}", key, ours[head][key], theirs

    def trax(self, dataset: Path) -> Iterator[Row]:
        """The toolkit runs the tracker. Its scores must equal ours of its files, and of our run."""
        protocols = list(VOT)
        if version("vot-toolkit") == "0.9.0":
            print("0.9.0 cannot run a tracker with resets or anchors: try 0.7.4", file=sys.stderr)
            protocols = ["long-term"]
        for protocol in protocols:
            workspace, (_, own) = (
                self.workspace("trax", dataset, protocol),
                self.ours(dataset, protocol),
            )
            for head in self.heads:
                for sequence in workspace.dataset:
                    workspace.stack[VOT[protocol][0]].execute(workspace.registry[head], sequence)
                _, read = self.ours(dataset, protocol, Path(workspace.directory, "results", head))
                for key, theirs in self.analyse(workspace, protocol, head):
                    yield f"TraX, its files, {head}", key, read[head][key], theirs
                    yield f"TraX, our own run, {head}", key, own[head][key], theirs


def rows(check: Check, arguments: argparse.Namespace) -> Iterator[Row]:
    made = [
        generate(check.work / "clips/0", 253, "box", range(170, 190), jump=230),
        generate(check.work / "clips/1", 140, "polygon", range(0), jump=125),
        generate(check.work / "clips/2", 130, "mask", range(0), jump=40),
    ]
    clips = made + [unpack(path, check.work / "real" / path.name) for path in arguments.clips]
    parts = {
        "otb": lambda: check.otb(clips),
        "uav123": lambda: check.uav123(made[0]),
        "got10k": lambda: check.got10k_val(clips),
        "davis": lambda: check.davis(made[1:]),
        "vot": lambda: check.vot(check.vot_dataset("vot", clips)),
        "trax": lambda: check.trax(check.vot_dataset("trax", made[1:])),
    }
    for name in arguments.only or PARTS:
        yield from parts[name]()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--siamtrack", default="siamtrack", help="the command to check")
    parser.add_argument("--heads", nargs="+", default=["attention", "siammask"])
    parser.add_argument("--clips", nargs="+", type=Path, default=[], help="real clips to add")
    parser.add_argument("--only", nargs="+", choices=PARTS)
    arguments = parser.parse_args()
    if (siamtrack := shutil.which(arguments.siamtrack)) is None:
        parser.error(f"there is no command {arguments.siamtrack}: give it with --siamtrack")
    print(*(f"{name} {version(name)}" for name in ("got10k", "vot-toolkit")), sep=", ")
    print("| Scored by | Measure | siamtrack | Toolkit | Difference |\n|---|---|---|---|---|")
    disagreements = 0
    with tempfile.TemporaryDirectory() as work:
        check = Check(str(Path(siamtrack).absolute()), arguments.heads, Path(work))
        for label, key, ours, theirs in rows(check, arguments):
            ours = np.nan if ours is None else ours
            gap = abs(ours - theirs)
            disagreements += not gap <= TOLERANCE
            print(f"| {label} | {key} | {ours:.6f} | {theirs:.6f} | {gap:.0e} |", flush=True)
    print(f"{disagreements} differ by more than {TOLERANCE:g}")
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
