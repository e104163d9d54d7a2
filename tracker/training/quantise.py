"""Make the backbone's 8-bit graph."""

import copy
import logging
import re
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from tracker.crops import PADDING
from tracker.networks.backbone import DEVIATION, Backbone
from tracker.networks.graphs import cells, planes
from tracker.training.calibration import calibration_crops
from tracker.training.tracing import trace

# The last projection gives a few values hundreds of times the usual, which 8 bits cannot hold.
IN_FLOATS = re.compile(r"to16\.5\.2|to16\.5/Add|neck")


def _rescale(makers: list[Any], readers: list[nn.Conv2d], ranges: Tensor) -> None:
    """Shrink the wide channels between layers, which leaves the network's function unchanged.

    A depthwise reader has a weight scale for each channel, so it takes the whole difference. A
    dense one would lose weight precision, so it takes half.
    """
    ranges = (ranges / ranges.median()).clamp(min=0.3)
    scale = ranges if all(reader.groups > 1 for reader in readers) else ranges.sqrt()
    for _, norm, _ in makers:
        norm.weight /= scale
        norm.bias /= scale
    for reader in readers:
        reader.weight *= scale.view(-1, 1, 1, 1) if reader.groups > 1 else scale.view(1, -1, 1, 1)


@torch.no_grad()
def equalised(backbone: Backbone, images: Tensor) -> Backbone:
    """A copy whose channels have like ranges, since 8-bit activations share one scale a layer."""
    net: Any = copy.deepcopy(backbone)
    ranges: dict[nn.Module, Tensor] = {}

    def note(module: nn.Module, _: object, output: Tensor) -> None:
        ranges[module] = output.abs().amax((0, 2, 3))

    hooks = [module.register_forward_hook(note) for module in list(net.modules())[1:]]
    net(images)
    for hook in hooks:
        hook.remove()
    for stage in (net.to4, net.to8, *net.to16):
        for maker, reader in pairwise(stage):
            _rescale([maker], [reader[0]], ranges[maker])
    residual_readers = [*(block[0][0] for block in net.to16[1:]), net.neck]
    _rescale([block[-1] for block in net.to16], residual_readers, ranges[net.to16[-2]])
    return net


class PixelBackbone(nn.Module):
    """The backbone on BGRA pixel values less the padding grey, with the normalisation folded in."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone: Any = backbone
        first = self.backbone.to4[0][0]
        weight = first.weight.detach().flip(1) / (255 * DEVIATION)
        first.weight = nn.Parameter(torch.cat([weight, torch.zeros_like(weight[:, :1])], 1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(cells(*self.backbone.stages(*planes(pixels))))


class _Crops(quantization.CalibrationDataReader):
    def __init__(self, crops: np.ndarray) -> None:
        self.feeds = ({"input0": crop[None]} for crop in crops)

    def get_next(self) -> Any:
        return next(self.feeds, None)


def quantised_backbone(backbone: Backbone) -> onnx.ModelProto:
    """A graph like `graphs.backbone`, with bytes going straight into 8-bit convolutions."""
    crops = calibration_crops().astype(np.float32)
    images = planes(torch.from_numpy(crops)[..., :3].flip(3))[0] / 255
    module = PixelBackbone(equalised(backbone, images))
    model = trace(module, [torch.from_numpy(crops[:1])])
    stem = next(node for node in model.graph.node if node.op_type == "Conv")
    as_bytes = {"scale": np.array(1, np.float32), "zero_point": np.array(PADDING, np.uint8)}
    with TemporaryDirectory() as folder:
        logging.disable(logging.WARNING)  # advice on optimising first, which the runtime does
        try:
            quantization.quantize_static(
                model,
                Path(folder, "backbone.onnx"),
                _Crops(crops - PADDING),
                op_types_to_quantize=["Conv", "Relu", "Add"],
                nodes_to_exclude=[n.name for n in model.graph.node if IN_FLOATS.search(n.name)],
                per_channel=True,
                # Without VNNI, two byte products are summed in 16 bits: 7-bit weights fit.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                extra_options={"TensorQuantOverrides": {stem.input[0]: [as_bytes]}},
            )
        finally:
            logging.disable(logging.NOTSET)
        model = onnx.load(Path(folder, "backbone.onnx"))
    entry = next(node for node in model.graph.node if stem.input[0] in node.input)
    entry.CopyFrom(onnx.helper.make_node("Identity", entry.input[:1], entry.output, entry.name))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    del model.graph.value_info[:]
    return model
