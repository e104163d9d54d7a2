"""SiamMask: refine the correlated map into a stride-2 mask, through the backbone's finer layers."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tracker.networks.layers import WIDTH, ConvNorm, InvertedBottleneck, box_coverage


class SiamMask(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.boxed = nn.Conv2d(1, WIDTH, 3, padding=1)
        self.at16 = nn.Sequential(InvertedBottleneck(WIDTH, WIDTH, 5, 3, 2), ConvNorm(WIDTH, 32))
        self.skip8 = ConvNorm(65, 32)
        self.at8 = nn.Sequential(ConvNorm(32, 32, 3), ConvNorm(32, 16, 3))
        self.skip4 = ConvNorm(33, 16)
        self.at4 = nn.Sequential(
            ConvNorm(16, 16, 3), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2)
        )

    def forward(self, stride4: Tensor, stride8: Tensor, correlated: Tensor, box: Tensor) -> Tensor:
        x = self.at16(correlated + self.boxed(box_coverage(box, correlated, 16)))
        for stride, fine, skip, refine in (
            (8, stride8, self.skip8, self.at8),
            (4, stride4, self.skip4, self.at4),
        ):
            boxed = torch.cat([fine, box_coverage(box, fine, stride).to(fine.dtype)], 1)
            x = refine(F.interpolate(x, scale_factor=2.0) + skip(boxed))
        return x.float()
