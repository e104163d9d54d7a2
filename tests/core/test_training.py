import csv
import io
import json
import zipfile

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from siamtrack import Box, Tracker
from siamtrack.cli.main import run as siamtrack
from siamtrack.media.writer import VideoWriter
from siamtrack.networks.layers import InvertedBottleneck
from siamtrack.networks.network import Network
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import save_project
from siamtrack.settings import CHECKPOINT, SHIPPED_WEIGHTS
from siamtrack.training import cpu_layers, render_numba, render_torch
from siamtrack.training import run as runs
from siamtrack.training.bank import load_bank
from siamtrack.training.plan import Plan
from siamtrack.training.sampling import Sampler
from siamtrack.training.scenario import Recipe
from siamtrack.training.sources import read_scenes
from siamtrack.training.synthesis import draw_triple
from tests.core.scenes import follow, line, other_scene, overlaps, walk

CPU = torch.device("cpu")
GREEN = 0, 255, 0


@pytest.fixture(autouse=True)
def quick_validation(monkeypatch):
    monkeypatch.setattr(runs, "VALIDATION_BATCHES", 1)
    torch.set_num_threads(1)


def png(array):
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG")
    return file.getvalue()


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path, random, index = (
        tmp_path_factory.mktemp("data") / "blobs.zip",
        np.random.default_rng(0),
        [],
    )
    with zipfile.ZipFile(path, "w") as file:
        for number in range(30):
            image, mask = other_scene((200, 200), number) // 3, np.zeros((200, 200), np.uint8)
            cv2.ellipse(mask, ((100, 100), random.uniform(35, 70, 2), 0), 2, -1)
            image[mask > 0] = random.integers(100, 256, 3)
            file.writestr(f"{number}.png", png(image))
            file.writestr(f"{number}m.png", png(mask))
            item = {"label": "blob", "bit": 1, "boxes": [Box.of_mask(mask)]}
            names = {"image": f"{number}.png", "masks": f"{number}m.png"}
            index.append(json.dumps(names | {"size": [200, 200], "frames": 1, "objects": [item]}))
        file.writestr("index.jsonl", "\n".join(index))
    return path


def sampler_of(path):
    bank = load_bank(read_scenes(path))
    return Sampler(bank, dict.fromkeys(bank.sources, 1.0), CPU)


def test_both_renderers_draw_the_same_pictures(archive):
    sampler, triples = sampler_of(archive), []
    for module in (render_torch, render_numba):

        def render(pixels, shot, side, module=module):
            with torch.random.fork_rng():
                return module.render(pixels, shot, side, noise=0)

        torch.manual_seed(0)
        triples.append(draw_triple(sampler, render, Recipe(), 24))
    for plain, fast in zip(triples[0][:3], triples[1][:3], strict=True):
        assert (plain.image - fast.image).abs().mean((1, 2, 3)).max() < 0.006
        assert (plain.mask - fast.mask).abs().mean() < 0.002
        assert (plain.visible - fast.visible).abs().max() < 0.05
        assert (plain.box - fast.box).abs().max() <= 2


@pytest.mark.parametrize("stride", [1, 2])
def test_the_fast_cpu_layers_give_torchs_gradients(stride):
    torch.manual_seed(0)
    block, x = InvertedBottleneck(8, 8, 5, 3, 2, stride).eval(), torch.randn(2, 8, 10, 10)

    def fast(x):
        for layer in block:
            x = cpu_layers.run_block(layer, x)
        return x

    block.residual = False
    expected = torch.autograd.grad(block(x).square().sum(), block.parameters())
    with torch.autocast("cpu", torch.bfloat16):
        found = torch.autograd.grad(fast(x).float().square().sum(), block.parameters())
    for a, b in zip(found, expected, strict=True):
        assert (a - b).norm() < 0.1 * b.norm()


def test_a_tiny_run_from_random_weights_learns(archive, tmp_path):
    plan = Plan(steps=60, batch=8, rate=3e-3, side=128, parts=("backbone", "attention"))
    run = runs.Training(read_scenes(archive), tmp_path, plan)
    run.train()
    first, last = run.rows[0], run.rows[-1]
    assert last["validation_loss"] < 0.8 * first["validation_loss"]
    assert last["attention"] > run.rows[1]["attention"] + 0.1
    assert len(list(csv.DictReader((tmp_path / "log.csv").open()))) == len(run.rows)
    assert cv2.imread(str(tmp_path / "curves.png")).std() > 5


@pytest.mark.parametrize("memory", [1.0, 0.002], ids=["held", "streamed"])
def test_an_interrupted_run_resumes_to_the_same_weights(memory, archive, tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "STEPS_A_BANK", 3)
    monkeypatch.setattr(runs, "write_curves", lambda rows, folder: None)
    plan = Plan(steps=5, batch=2, side=128, parts=("attention", "sint"), memory=memory)

    def start(name):
        return runs.Training(read_scenes(archive), tmp_path / name, plan, SHIPPED_WEIGHTS)

    def interrupt(done):
        if done == 2:
            raise KeyboardInterrupt

    start("whole").train()
    with pytest.raises(KeyboardInterrupt):
        start("broken").train(interrupt)
    resumed = start("broken")
    assert resumed.done == 2
    resumed.train()
    whole, broken, before = (
        load_file(folder / CHECKPOINT)
        for folder in (tmp_path / "whole", tmp_path / "broken", SHIPPED_WEIGHTS)
    )
    assert all(torch.equal(whole[name], broken[name]) for name in whole)
    changed = {name.split(".")[0] for name in whole if not torch.equal(whole[name], before[name])}
    assert changed == {"attention", "sint"}


def test_one_box_only_track_fine_tunes_exports_and_tracks(tmp_path):
    frames, boxes = walk(line((100, 100), (200, 150), 20))
    with VideoWriter(tmp_path / "clip.mp4", (480, 320), 30) as writer:
        for index, frame in enumerate(frames):
            writer.write(frame, index / 30)
    project = Project.create(tmp_path / "clip.mp4").add_target()
    for index in (0, 10, 19):
        project = project.with_keyframe(1, index, boxes[index])
    save_project(project, tmp_path / "mine.json")
    train = ["train", str(tmp_path / "mine.json"), "--out", str(tmp_path / "run"), "--batch", "2"]
    assert siamtrack([*train, "--init", "shipped", "--steps", "4", "--rate", "1e-4"]) == 0
    assert siamtrack([*train, "--init", "shipped", "--steps", "9"]) == 1
    assert siamtrack(["export-model", str(tmp_path / "run"), "--out", str(tmp_path / "mine")]) == 0
    results = follow(Tracker(weights=tmp_path / "mine"), frames, boxes[0])
    assert overlaps(results, boxes).min() > 0.6
    assert results != follow(Tracker(), frames, boxes[0])


def green_boxes(sampler):
    """Each sighting's box as the bank states it, and as its pixels show it."""
    for offset, width, height, _, cx, cy, w, h in sampler.sightings.tolist():
        frame = sampler.pixels[int(offset) : int(offset + width * height)].numpy()
        shown = Box.of_mask(frame.view(np.uint8).reshape(int(height), -1, 4)[..., 1] > 128)
        yield Box.around(cx, cy, w, h), shown


def picture(path, x, y, w, h):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(
        str(path), cv2.rectangle(np.zeros((600, 800, 3), np.uint8), (x, y, w, h), GREEN, -1)
    )


@pytest.mark.parametrize("layout", ["got10k", "lasot", "coco"])
def test_published_layouts_give_boxes_on_their_objects(layout, tmp_path):
    boxes = [(100 + 9 * index, 200, 150, 120) for index in range(3)]
    if layout == "coco":
        (tmp_path / "annotations").mkdir()
        images, notes = [], []
        for index, (x, y, w, h) in enumerate(boxes):
            picture(tmp_path / f"train2017/{index}.jpg", x, y, w, h)
            images.append({"id": index, "file_name": f"{index}.jpg", "width": 800, "height": 600})
            outline = [x, y, x + w, y, x + w, y + h, x, y + h]
            notes.append(
                {
                    "image_id": index,
                    "category_id": 7,
                    "bbox": [x, y, w, h],
                    "segmentation": [outline],
                }
            )
        document = {
            "images": images,
            "annotations": notes,
            "categories": [{"id": 7, "name": "kite"}],
        }
        (tmp_path / "annotations/instances_train2017.json").write_text(json.dumps(document))
    else:
        folder = tmp_path / ("GOT-10k_Train_000001" if layout == "got10k" else "kite/kite-1")
        for index, box in enumerate(boxes, 1):
            picture(folder / ("img" if layout == "lasot" else "") / f"{index:08d}.jpg", *box)
        (folder / "groundtruth.txt").write_text("\n".join(",".join(map(str, box)) for box in boxes))
        if layout == "got10k":
            (tmp_path / "list.txt").write_text(folder.name)
            for name, value in (("cover", "8"), ("absence", "0"), ("cut_by_image", "0")):
                (folder / f"{name}.label").write_text(f"{value}\n" * 3)
        else:
            for name in ("full_occlusion", "out_of_view"):
                (folder / f"{name}.txt").write_text("0,0,0")
    sampler = sampler_of(tmp_path)
    assert len(sampler.sightings) == 3 and sampler.any_mask == (layout == "coco")
    for stated, shown in green_boxes(sampler):
        assert stated == pytest.approx(shown, abs=1.5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--init", "pickle.pt"], "as safetensors"),
        (["--init", "other.safetensors"], "does not hold siamtrack's network"),
        (["--parts", "wings"], "unknown part 'wings'"),
        (["--steps", "0"], "steps must be above zero"),
        (["--share", "coco=2"], "no data is called 'coco'"),
        (["pickle.pt"], "as training data"),
        (["missing.zip"], "does not exist"),
    ],
)
def test_bad_training_input_names_its_cause(options, cause, archive, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.save(Network().siamfc.state_dict(), "pickle.pt")
    save_file({"layer.weight": torch.ones(2)}, "other.safetensors")
    assert siamtrack(["train", str(archive), "--out", "run", *options]) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "run").exists()
