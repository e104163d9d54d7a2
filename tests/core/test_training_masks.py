"""Learning masks from a project file."""

import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from siamtrack import Box, Result
from siamtrack.cli.main import run as siamtrack
from siamtrack.media.writer import VideoWriter
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import save_project
from siamtrack.projects.track import Track
from siamtrack.settings import CHECKPOINT, SHIPPED_WEIGHTS
from siamtrack.training import run as runs
from siamtrack.training.sources import read_scenes
from tests.core.scenes import other_scene


def project_of(folder, frames):
    with VideoWriter(folder / "clip.mp4", frames[0].shape[1::-1], 30) as writer:
        for index, frame in enumerate(frames):
            writer.write(frame, index / 30)
    return Project.create(folder / "clip.mp4").add_target()


@pytest.mark.parametrize("scale", [1, 5])
def test_sure_masks_are_read_on_their_own_frames(scale, tmp_path):
    """Each frame's triangle has a green of its own, which tells the frame."""
    masks = np.zeros((8, 120 * scale, 320 * scale), np.uint8)
    for index, mask in enumerate(masks):
        corners = scale * (np.array([(10, 20), (70, 30), (30, 100)]) + np.array([25 * index, 0]))
        cv2.fillConvexPoly(mask, corners, 1)
    frames = [mask[..., None] * np.uint8([0, 100 + 20 * at, 0]) for at, mask in enumerate(masks)]
    masks, boxes = masks > 0, list(map(Box.of_mask, masks))
    project, track = project_of(tmp_path, frames).with_mask(1, 0, masks[0]), Track()
    for index, changes in {
        0: {"mask": ~masks[0]},  # the keyframe's own counts
        1: {"box": Box(0, 0, 9, 9)},  # a mask gives its own box
        2: {"doubtful": True},
        3: {"lost": True},
        4: {"mask": None},
        5: {"mask": np.zeros_like(masks[0])},
        6: {},  # marked absent
        7: {},
    }.items():
        result = Result(
            **{"box": boxes[index], "score": 0.9, "lost": False, "mask": masks[index]} | changes
        )
        track = track.written(index, result, 0)
    target = replace(project.target(1), track=track).with_absent(6, 7)
    save_project(project.with_target(target), tmp_path / "mine.json")

    found = {}
    for scene in read_scenes(tmp_path / "mine.json"):
        clip = scene.read(np.random.default_rng(0))
        assert sum(frame[..., 0].size for frame in clip.frames) <= scene.most_pixels
        (item,) = clip.items
        for frame, box in zip(clip.frames, item.boxes, strict=True):
            green, bits = frame[..., 1] > 50, frame[..., 3] > 0
            found[round((np.median(frame[green, 1]) - 100) / 20)] = item.bit
            assert box == pytest.approx(Box.of_mask(green), abs=4)
            assert item.bit is None or (green & bits).sum() > 0.93 * (green | bits).sum()
    assert found == {0: 0, 1: 0, 4: None, 5: None, 7: 0}


def test_mask_keyframes_teach_the_mask_head_and_change_nothing_else(tmp_path, monkeypatch):
    """The masks have a hole that the picture does not show, so only learning can find it."""
    monkeypatch.setattr(runs, "VALIDATION_BATCHES", 1)
    frame, mask = other_scene((240, 240)) // 3, np.zeros((240, 240), np.uint8)
    cv2.circle(frame, (120, 120), 50, (40, 200, 240), cv2.FILLED)
    cv2.circle(mask, (120, 120), 42, 1, 16)
    project = project_of(tmp_path, [frame] * 2).with_mask(1, 0, mask > 0).with_mask(1, 1, mask > 0)
    save_project(project, tmp_path / "mine.json")
    command = [
        "--init",
        "shipped",
        "--parts",
        "siammask",
        "--steps",
        "8",
        "--batch",
        "4",
        "--rate",
        "2e-3",
        "--out",
    ]
    assert siamtrack(["train", str(tmp_path / "mine.json"), *command, str(tmp_path / "run")]) == 0
    with (tmp_path / "run" / "log.csv").open() as log:
        losses = [float(row["validation_loss"]) for row in csv.DictReader(log)]
    assert losses[-1] < 0.85 * losses[0]
    before, after = (load_file(path / CHECKPOINT) for path in (SHIPPED_WEIGHTS, tmp_path / "run"))
    changed = {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"siammask"}


def test_the_mask_head_alone_is_refused_data_without_masks(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(runs.Training, "_validate", lambda *_: {})
    project = project_of(tmp_path, [other_scene()]).with_keyframe(1, 0, (50, 50, 60, 60))
    save_project(project, tmp_path / "mine.json")
    command = ["train", str(tmp_path / "mine.json"), "--parts", "siammask", "--steps", "1"]
    assert siamtrack([*command, "--out", str(tmp_path / "run")]) == 1
    assert "only boxes" in capsys.readouterr().err and not (tmp_path / "run").exists()
