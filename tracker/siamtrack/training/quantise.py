"""Make the 8-bit graphs of the default path: the backbone and the attention head."""

import copy
import logging
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from siamtrack.crops import PADDING
from siamtrack.networks.backbone import DEVIATION, Backbone
from siamtrack.networks.graphs import as_image, cells, planes
from siamtrack.training.tracing import trace

# The backbone's last layers give one corner cell values hundreds of times the usual, which 8 bits
# cannot hold. The attention head ignores that cell, so its input may be clipped.
IN_FLOATS = re.compile(r"tail/.*Add|(scores|edges)\.2")
FEATURE_LIMIT = 24.0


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


class Tail(nn.Module):
    """The last projection, its residual sum and the neck, as two products with float outputs."""

    def __init__(self, projection: Any, neck: Any) -> None:
        super().__init__()
        conv, mixing = fuse_conv_bn_eval(projection[0], projection[1]), neck.weight.flatten(1)
        self.of_hidden = nn.Parameter((mixing @ conv.weight.flatten(1)).T)
        self.of_stream = nn.Parameter(mixing.T)
        self.bias = nn.Parameter(mixing @ conv.bias + neck.bias)

    def forward(self, hidden: Tensor, stream: Tensor) -> Tensor:
        return hidden @ self.of_hidden + stream @ self.of_stream + self.bias


class PixelBackbone(nn.Module):
    """The backbone on BGRA pixel values less the padding grey, with the normalisation folded in."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone, self.tail = backbone, Tail(backbone.to16[-1][-1], backbone.neck)
        first = self.backbone.to4[0][0]
        weight = first.weight.detach().flip(1) / (255 * DEVIATION)
        first.weight = nn.Parameter(torch.cat([weight, torch.zeros_like(weight[:, :1])], 1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        stride4 = self.backbone.to4(*planes(pixels))
        stream = stride8 = self.backbone.to8(stride4)
        *blocks, (spread, expand, _) = self.backbone.to16
        for block in blocks:
            stream = block(stream)
        return *cells(stride4, stride8), self.tail(*cells(expand(spread(stream)), stream))


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, inputs: Sequence[Tensor]) -> None:
        self.feeds = (
            {f"input{index}": part.numpy() for index, part in enumerate(parts)}
            for parts in zip(*(tensor.split(4) for tensor in inputs), strict=True)
        )

    def get_next(self) -> Any:
        return next(self.feeds, None)


def _in_8_bits(
    model: onnx.ModelProto, inputs: Sequence[Tensor], *operators: str, **options: Any
) -> onnx.ModelProto:
    with TemporaryDirectory() as folder:
        logging.disable(logging.WARNING)  # advice on optimising first, which the runtime does
        try:
            quantization.quantize_static(
                model,
                Path(folder, "graph.onnx"),
                _Feeds(inputs),
                op_types_to_quantize=["Conv", "Relu", "Add", *operators],
                nodes_to_exclude=[n.name for n in model.graph.node if IN_FLOATS.search(n.name)],
                per_channel=True,
                # Without VNNI, two byte products are summed in 16 bits: 7-bit weights fit.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                extra_options=options,
            )
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(Path(folder, "graph.onnx"))


def quantised_attention(
    model: onnx.ModelProto, stride16: Tensor, *memory: Tensor
) -> onnx.ModelProto:
    return _in_8_bits(model, [stride16.clamp(-FEATURE_LIMIT, FEATURE_LIMIT), *memory])


def quantised_backbone(backbone: Backbone, pixels: Tensor) -> onnx.ModelProto:
    """A graph like `graphs.backbone`, with bytes going straight into 8-bit convolutions."""
    module = PixelBackbone(equalised(backbone, as_image(pixels)))
    centred = pixels.float() - PADDING
    model = trace(module, [centred[:1]])
    stem = next(node for node in model.graph.node if node.op_type == "Conv").input[0]
    as_bytes = {"scale": np.array(1, np.float32), "zero_point": np.array(PADDING, np.uint8)}
    model = _in_8_bits(
        model,
        [centred],
        "MatMul",
        TensorQuantOverrides={stem: [as_bytes]},
        OpTypesToExcludeOutputQuantization=["MatMul"],
    )
    entry = next(node for node in model.graph.node if stem in node.input)
    entry.CopyFrom(onnx.helper.make_node("Identity", entry.input[:1], entry.output, entry.name))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    del model.graph.value_info[:]
    return model
