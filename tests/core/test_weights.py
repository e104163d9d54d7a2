import shutil

import pytest
from safetensors.torch import load_file, save_file

from siamtrack import Tracker
from siamtrack.cli.main import run as siamtrack
from siamtrack.errors import InputError
from siamtrack.networks.network import load_network
from siamtrack.runtime.weights import MANIFEST, manifest_of
from siamtrack.settings import CHECKPOINT, SHIPPED_WEIGHTS
from siamtrack.training.export import NamedGraph, example_inputs
from siamtrack.training.tracing import trace
from tests.core.scenes import follow, line, overlaps, walk


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(
        SHIPPED_WEIGHTS, tmp_path / "weights", ignore=shutil.ignore_patterns("__*")
    )


def tracks(head, weights):
    frames, boxes = walk(line((100, 100), (130, 110), 5))
    results = follow(Tracker(head, weights=weights), frames, boxes[0])
    assert overlaps(results, boxes).min() > 0.6
    return results


def drop_tensors(folder, *prefixes):
    tensors = load_file(folder / CHECKPOINT)
    kept = {name: value for name, value in tensors.items() if not name.startswith(prefixes)}
    save_file(kept, folder / CHECKPOINT)


@pytest.mark.parametrize("name", ["backbone.onnx", "siamfc_fuse.onnx", "manifest.json"])
def test_damaged_weights_are_refused(name, folder):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(InputError, match=f"damaged.*{name}"):
        tracks("siamfc", folder)


def test_only_the_graphs_that_a_run_needs_are_read(folder):
    for name in ("verifier.onnx", "sint.onnx", CHECKPOINT):
        (folder / name).unlink()
    tracks("attention", folder)


def test_a_checkpoint_without_a_head_serves_the_others(folder, tmp_path):
    drop_tensors(folder, "sint.", "verifier.")
    out = tmp_path / "exported"
    assert siamtrack(["export-model", str(folder), "--out", str(out), "--no-quantise"]) == 0
    tracks("siamrpn", out)
    with pytest.raises(InputError, match="have no sint head"):
        Tracker("sint", weights=out)


def test_half_a_head_is_refused(folder, tmp_path, capsys):
    drop_tensors(folder, "siamrpn.mix")
    assert siamtrack(["export-model", str(folder), "--out", str(tmp_path / "out")]) == 1
    assert "lacks siamrpn.mix" in capsys.readouterr().err


def test_weights_from_before_the_mask_memory_still_make_masks(folder, tmp_path):
    drop_tensors(folder, "siammask.memory.")
    network, _ = load_network(folder / CHECKPOINT)
    _, stride4, stride8, _, *rest = example_inputs(network)["siammask_read"]
    graph = trace(NamedGraph(network, "siammask"), [stride4, stride8, *rest[:3]])
    (folder / "siammask.onnx").write_bytes(graph.SerializeToString())
    old = [path for path in folder.iterdir() if not path.name.startswith(("siammask_", MANIFEST))]
    (folder / MANIFEST).write_bytes(manifest_of({path.name: path.read_bytes() for path in old}))
    out = tmp_path / "exported"
    assert siamtrack(["export-model", str(folder), "--out", str(out), "--no-quantise"]) == 0
    before, after = (tracks("siammask", weights)[-1].mask for weights in (folder, out))
    assert (before & after).sum() > 0.9 * (before | after).sum() > 0
