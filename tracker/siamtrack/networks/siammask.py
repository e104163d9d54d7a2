"""SiamMask: refine the correlated map into a stride-2 mask, through the backbone's finer layers.

It sees a crop enlarged by `MASK_ZOOM`, a rough box, and the last frame's mask as a prior.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from siamtrack.networks.layers import WIDTH, ConvNorm, InvertedBottleneck, box_coverage, zeroed
from siamtrack.networks.mask_memory import MaskMemory


def inside_likeness(features: Tensor, weight: Tensor) -> Tensor:
    """How much more each cell is like the weighted cells than like the others."""
    unit = F.normalize(features.float(), dim=1)
    inside, outside = (
        F.normalize((unit * share).mean((2, 3), keepdim=True), dim=1)
        for share in (weight, 1 - weight)
    )
    return 4 * (unit * (inside - outside)).sum(1, keepdim=True)


class SiamMask(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.memory = MaskMemory()
        self.boxed = nn.Conv2d(1, WIDTH, 3, padding=1)
        self.prior16 = zeroed(nn.Conv2d(4, WIDTH, 1))
        self.context = nn.Sequential(
            InvertedBottleneck(WIDTH, WIDTH, 5, 5, 2), zeroed(nn.Conv2d(WIDTH, WIDTH, 1))
        )
        self.at16 = nn.Sequential(InvertedBottleneck(WIDTH, WIDTH, 5, 3, 2), ConvNorm(WIDTH, 32))
        self.skip8, self.hints8 = ConvNorm(65, 32), zeroed(nn.Conv2d(2, 32, 1))
        self.at8 = nn.Sequential(ConvNorm(32, 32, 3), ConvNorm(32, 16, 3))
        self.skip4, self.hints4 = ConvNorm(33, 16), zeroed(nn.Conv2d(2, 16, 1))
        self.at4 = nn.Sequential(
            ConvNorm(16, 16, 3), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2)
        )

    def forward(
        self, stride4: Tensor, stride8: Tensor, correlated: Tensor, box: Tensor, prior: Tensor
    ) -> Tensor:
        """`prior` is at stride 4, from 0 to 1; all zeros if there is none."""
        prior8 = F.avg_pool2d(prior, 2)
        x = correlated + self.boxed(box_coverage(box, correlated, 16))
        x = x + 8 * self.prior16(F.pixel_unshuffle(prior8, 2))
        x = self.at16(x + self.context(x))
        for stride, fine, known, skip, hints, refine in (
            (8, stride8, prior8, self.skip8, self.hints8, self.at8),
            (4, stride4, prior, self.skip4, self.hints4, self.at4),
        ):
            boxed = box_coverage(box, fine, stride)
            likeness = inside_likeness(fine, 0.95 * known + 0.05 * boxed)
            x = F.interpolate(x, scale_factor=2.0) + skip(
                torch.cat([fine, boxed.to(fine.dtype)], 1)
            )
            x = refine(x + 2 * hints(torch.cat([known, likeness], 1)))
        return x.float()
