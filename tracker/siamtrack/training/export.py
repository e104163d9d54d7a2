"""Write a folder of weights: the checkpoint, its ONNX graphs and their manifest."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from siamtrack.crops import EXEMPLAR
from siamtrack.files import replacing
from siamtrack.networks.graphs import GRAPHS
from siamtrack.networks.network import Network, serialise, tensors_of
from siamtrack.runtime.weights import MANIFEST, manifest_of
from siamtrack.settings import CHECKPOINT, part_of
from siamtrack.training.calibration import calibration_crops
from siamtrack.training.quantise import quantised_attention, quantised_backbone
from siamtrack.training.tracing import trace

CALIBRATION_CROPS = 64


class NamedGraph(nn.Module):
    def __init__(self, network: Network, name: str) -> None:
        super().__init__()
        self.network, self.name = network, name

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(GRAPHS[self.name](self.network, *inputs))


@torch.no_grad()
def example_inputs(
    network: Network, batch: int = 2, side: int = 160
) -> dict[str, Sequence[Tensor]]:
    """Arguments of every graph, as tracking generated pictures would give them."""

    def run(name: str, *inputs: Tensor) -> Sequence[Tensor]:
        return GRAPHS[name](network, *inputs)

    pixels = torch.from_numpy(calibration_crops(batch, side))
    stride4, stride8, stride16 = run("backbone", pixels)
    _, exemplar8, exemplar16 = run("backbone", pixels[:, 8 : 8 + EXEMPLAR, 8 : 8 + EXEMPLAR])
    box = torch.tensor([[26.0, 30, 86, 82]] * batch)
    memory = run("attention_memory", exemplar16, box, exemplar16, box)
    (embedded,) = run("siamrpn_embed", stride16)
    correlated, prior = run("attention", stride16, *memory)[2], stride4[..., :1].sigmoid()
    halved, maps = pixels[:, ::2, ::2], (stride4, stride8, stride16, correlated)
    written = run("siammask_write", halved.flip(0), stride8.flip(0), stride16.flip(0), prior)
    responses = stride8[..., :1].tanh(), stride8[..., 1:2].tanh()
    inputs: dict[str, Sequence[Tensor]] = {
        "backbone": [pixels],
        "attention_memory": [exemplar16, box, exemplar16.flip(0), box],
        "attention": [stride16, *memory],
        "siamrpn_kernel": [exemplar16],
        "siamrpn_embed": [stride16],
        "siamrpn_propose": [embedded.flip(0), embedded],
        "dsiam_fuse": responses,
        "siammask_write": [halved, stride8, stride16, prior],
        "siammask_read": [halved, *maps, box, prior, *written, *written],
        "sint": [stride8, stride16, torch.stack([box, box + 20, box * 1.2], 1)],
        "verifier": [exemplar8, exemplar16, exemplar8.flip(0), exemplar16.flip(0)],
    }
    for head in ("siamfc", "sasiam"):
        inputs[f"{head}_kernels"] = [exemplar8, exemplar16, box]
        inputs[f"{head}_embed"] = [stride8, stride16]
        inputs[f"{head}_fuse"] = responses
    return inputs


def export_weights(network: Network, parts: set[str], folder: Path, quantise: bool = True) -> None:
    """`parts` are those of the network that have been trained."""
    examples = example_inputs(network.eval())
    models = {
        name: trace(NamedGraph(network, name), inputs)
        for name, inputs in examples.items()
        if part_of(name) in parts
    }
    if quantise:
        examples = example_inputs(network, CALIBRATION_CROPS)
        models["backbone"] = quantised_backbone(network.backbone, *examples["backbone"])
        if "attention" in parts:
            models["attention"] = quantised_attention(models["attention"], *examples["attention"])
    files = {CHECKPOINT: serialise(tensors_of(network, parts))}
    files |= {f"{name}.onnx": model.SerializeToString() for name, model in models.items()}
    for name, content in (files | {MANIFEST: manifest_of(files)}).items():
        with replacing(folder / name) as path:
            path.write_bytes(content)
