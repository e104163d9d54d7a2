"""Blocks that the backbone and the heads share."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

WIDTH = 96  # channels at stride 16


class ConvNorm(nn.Sequential):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        groups: int = 1,
        relu: bool = True,
    ) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True) if relu else nn.Identity(),
        )


def fuse_norms(network: nn.Module) -> None:
    """Fold each normalisation into its convolution, for a network that has finished learning."""
    for block in network.modules():
        if isinstance(block, ConvNorm):
            block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var, arg-type]


def depthwise(channels: int, kernel: int) -> ConvNorm:
    return ConvNorm(channels, channels, kernel, groups=channels, relu=False)


def separable(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(depthwise(inputs, 3), ConvNorm(inputs, outputs))


def zeroed(layer: nn.Conv2d) -> nn.Conv2d:
    """Starts at zero, so that a side branch joins in only as it proves useful."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Readout(nn.Conv2d):
    """A 1x1 convolution as a matrix product, which spares 8-bit graphs two changes of layout."""

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x.permute(0, 2, 3, 1), self.weight[:, :, 0, 0], self.bias).permute(
            0, 3, 1, 2
        )


def tower(outputs: int, bias: float) -> nn.Sequential:
    """Reads scores or box offsets off a stride-16 map."""
    last = Readout(64, outputs, 1)
    nn.init.normal_(last.weight, std=0.01)
    assert last.bias is not None
    nn.init.constant_(last.bias, bias)
    return nn.Sequential(separable(WIDTH, 64), separable(64, 64), last)


class InvertedBottleneck(nn.Sequential):
    """MobileNetV4's block; a kernel size of 0 leaves that depthwise convolution out."""

    def __init__(
        self, inputs: int, outputs: int, first: int, middle: int, expand: int, stride: int = 1
    ) -> None:
        hidden = inputs * expand
        super().__init__(
            *([depthwise(inputs, first)] if first else []),
            ConvNorm(inputs, hidden),
            *([ConvNorm(hidden, hidden, middle, stride, groups=hidden)] if middle else []),
            ConvNorm(hidden, outputs, relu=False),
        )
        self.residual = stride == 1

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x) if self.residual else super().forward(x)


def rows(cells: Tensor) -> Tensor:
    """A map as [batch, cells, channels]."""
    return cells.permute(0, 2, 3, 1).flatten(1, 2)


def by_blocks(layer: Any, x: Tensor, gain: float = 1.0) -> Tensor:
    """`gain * layer(pixel_unshuffle(x, 2))` for a 1x1 convolution, as one strided convolution."""
    weight = gain * layer.weight.view(layer.out_channels, -1, 2, 2)
    return F.conv2d(x, weight, gain * layer.bias, stride=2)


def cell_centres(features: Tensor, stride: int) -> Tensor:
    """Crop coordinates (x, y) of every cell: [2, height, width]."""
    ys, xs = (
        torch.arange(n, dtype=torch.float32, device=features.device) * stride + 0.5
        for n in features.shape[2:]
    )
    return torch.stack(torch.meshgrid(xs, ys, indexing="xy"))


def box_coverage(boxes: Tensor, features: Tensor, stride: int) -> Tensor:
    """The share of each cell that lies inside the box: [batch, 1, height, width]."""
    centres = cell_centres(features, stride)
    low, high = boxes[:, :2, None, None], boxes[:, 2:, None, None]
    inside = torch.minimum(high, centres + stride / 2) - torch.maximum(low, centres - stride / 2)
    share = inside.clamp(min=0) / stride
    return share[:, :1] * share[:, 1:]


def cross_correlate(search: Tensor, kernel: Tensor) -> Tensor:
    """Slide each sample's odd, square kernel over its zero-padded map: [batch, 1, height, width].

    A matrix product and a gather, because a convolution with one group a sample trains slowly.
    """
    (height, width), side = search.shape[2:], kernel.shape[2]
    padded = F.pad(search, [side // 2] * 4)
    products = kernel.flatten(2).transpose(1, 2) @ padded.flatten(2)

    def offsets(rows: int, columns: int) -> Tensor:
        ys, xs = (torch.arange(n, device=search.device) for n in (rows, columns))
        return (ys[:, None] * padded.shape[3] + xs).flatten()

    index = offsets(side, side)[:, None] + offsets(height, width)
    summed = products.gather(2, index.expand(len(search), -1, -1)).float().sum(1)
    return summed.view(-1, 1, height, width)
