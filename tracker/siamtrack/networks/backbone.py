"""The fully-convolutional backbone that every head shares."""

from typing import NamedTuple

from torch import Tensor, nn

from siamtrack.networks.layers import WIDTH, ConvNorm, InvertedBottleneck

MEAN, DEVIATION = 0.45, 0.226


class Features(NamedTuple):
    stride4: Tensor
    stride8: Tensor
    stride16: Tensor

    def select(self, samples: slice) -> Features:
        return Features(*(layer[samples] for layer in self))


class Backbone(nn.Module):
    """MobileNetV4-Conv-Small up to stride 16. It takes RGB from 0 to 1, of any size."""

    def __init__(self) -> None:
        super().__init__()
        self.to4 = nn.Sequential(ConvNorm(3, 32, 3, 2), ConvNorm(32, 32, 3, 2), ConvNorm(32, 32))
        self.to8 = nn.Sequential(ConvNorm(32, 96, 3, 2), ConvNorm(96, 64))
        self.to16 = nn.Sequential(
            InvertedBottleneck(64, 96, 5, 5, 3, 2),
            *(InvertedBottleneck(96, 96, 0, 3, 2) for _ in range(4)),
            InvertedBottleneck(96, 96, 3, 0, 4),
        )
        self.neck = nn.Conv2d(96, WIDTH, 1)

    def forward(self, image: Tensor) -> Features:
        stride4 = self.to4((image - MEAN) / DEVIATION)
        stride8 = self.to8(stride4)
        return Features(stride4, stride8, self.neck(self.to16(stride8)))
