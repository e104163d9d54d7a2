import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import torch

from siamtrack import Tracker, update_all
from siamtrack.errors import InputError
from siamtrack.kernels import cpu, cuda
from siamtrack.networks.graphs import GRAPHS
from siamtrack.networks.network import load_network
from siamtrack.runtime.onnx_runtime import OnnxRuntime
from siamtrack.runtime.torch_runtime import TorchRuntime
from siamtrack.settings import CHECKPOINT, HEADS, SHIPPED_WEIGHTS
from siamtrack.training.export import example_inputs, export_weights
from siamtrack.training.plan import PARTS
from siamtrack.training.quantise import Tail
from tests.core.scenes import follow, line, walk


@pytest.fixture(scope="module")
def network():
    return load_network(SHIPPED_WEIGHTS / CHECKPOINT)[0].requires_grad_(False)


def test_the_shipped_graphs_are_the_shipped_checkpoint(network):
    """At another batch and crop size than the graphs were traced with."""
    runtime, examples = OnnxRuntime(SHIPPED_WEIGHTS, 1), example_inputs(network, 3, 224)
    assert runtime.weights.read(CHECKPOINT) and {*examples, "siammask"} == set(GRAPHS)
    for name, inputs in examples.items():
        found = runtime.run(name, *(np.ascontiguousarray(tensor) for tensor in inputs))
        for array, tensor in zip(found, GRAPHS[name](network, *inputs), strict=True):
            error = np.abs(array - tensor.numpy()).mean() / tensor.abs().mean().item()
            assert error < (0.2 if name in ("backbone", "attention") else 1e-4), name


def test_the_8_bit_backbone_holds_the_checkpoints_weights_in_7_bits(network):
    """Wider weights would overflow the 16-bit sums that processors without VNNI use."""
    graph = onnx.load(SHIPPED_WEIGHTS / "backbone.onnx").graph
    arrays = [onnx.numpy_helper.to_array(item) for item in graph.initializer]
    weights = [array for array in arrays if array.dtype == np.int8 and array.ndim > 1]
    assert len(weights) > 20 and max(np.abs(array).max() for array in weights) <= 64
    # Equalising rescales every layer, and leaves the output's bias as trained.
    bias = Tail(network.backbone.to16[-1][-1], network.backbone.neck).bias.detach().numpy()
    assert any(
        array.shape == bias.shape and np.allclose(array, bias, atol=1e-5) for array in arrays
    )


@pytest.fixture(scope="module")
def floats(network, tmp_path_factory):
    folder = tmp_path_factory.mktemp("floats")
    export_weights(network, set(PARTS), folder, quantise=False)
    return folder


@pytest.mark.parametrize("head", HEADS)
def test_torch_in_one_batch_matches_onnx_alone(head, floats, monkeypatch):
    # The simulator takes minutes at these sizes; the next test runs it on a small map.
    for name in ("depthwise_correlate", "normalised_correlate"):

        def slide(search, kernel, same, out, stream, name=name):
            out[:] = getattr(cpu, name)(search, kernel, same)

        monkeypatch.setattr(cuda, name, slide)
    frames, boxes = walk(line((100, 100), (130, 110), 4))
    starts = [boxes[0], (80, 75, 44, 50), (74, 80, 60, 44)]
    alone = [follow(Tracker(head, weights=floats), frames, box)[-1].box for box in starts]
    runtime = TorchRuntime(floats, "cpu")
    monkeypatch.setattr("siamtrack.tracking.tracker.runtime_for", lambda settings: runtime)
    trackers = [Tracker(head) for _ in starts]
    for tracker, box in zip(trackers, starts, strict=True):
        tracker.init(frames[0], box)
    batches, run = [], runtime.run
    monkeypatch.setattr(
        runtime, "run", lambda graph, *x: batches.append(len(x[0])) or run(graph, *x)
    )
    together = [update_all(trackers, frame) for frame in frames[1:]][-1]
    np.testing.assert_allclose([result.box for result in together], alone, atol=1)
    assert batches[0] >= len(starts)


@pytest.mark.parametrize("operation", ["depthwise_correlate", "normalised_correlate"])
def test_the_cuda_kernels_write_into_torchs_memory(operation):
    search, kernel = torch.randn(2, 1, 3, 2, 2).permute(0, 1, 3, 4, 2)
    found = TorchRuntime(SHIPPED_WEIGHTS, "cpu").slide(operation, search, kernel)
    expected = getattr(cpu, operation)(search.numpy(), kernel.numpy(), same=True)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_a_clear_error():
    with pytest.raises(InputError, match="needs an NVIDIA GPU"):
        Tracker(device="cuda")


def test_mixed_targets_keep_every_recording(floats, monkeypatch):
    """Targets of many sizes, some of them lost, need many shapes. A rerun must need no more."""
    runtime = TorchRuntime(floats, "cpu")
    monkeypatch.setattr("siamtrack.tracking.tracker.runtime_for", lambda settings: runtime)
    monkeypatch.setattr(runtime, "run", cached_by_shape(runtime.run))
    frames, _ = walk(line((100, 100), (130, 110), 8))
    random = np.random.default_rng(0)
    boxes = np.hstack([random.uniform(0, 200, (32, 2)), random.uniform(20, 120, (32, 2))])

    def recordings_made():
        trackers = [Tracker() for _ in boxes]
        for tracker, box in zip(trackers, boxes, strict=True):
            tracker.init(frames[0], box)
        lost = [result.lost for frame in frames[1:] for result in update_all(trackers, frame)]
        assert any(lost)
        return runtime.recording.cache_info().misses

    assert 12 < recordings_made() == recordings_made()


def cached_by_shape(run):
    """The first answer for each shape stands for all, which is quick and loses most targets."""
    answers = {}

    def answer(graph, *inputs):
        if (key := (graph, *(item.shape for item in inputs))) not in answers:
            answers[key] = run(graph, *inputs)
        return answers[key]

    return answer


def test_threads_that_start_together_share_one_runtime(floats, monkeypatch):
    made = []

    def slowly(*arguments):
        made.append(OnnxRuntime(*arguments))
        time.sleep(0.05)
        return made[-1]

    monkeypatch.setattr("siamtrack.runtime.loading.OnnxRuntime", slowly)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Tracker(weights=floats, threads=7), range(4)))
    assert len(made) == 1
