"""SiamMask: refine the correlated map into a stride-2 mask, through the backbone's finer layers.

It sees an enlarged crop, a rough box, the last frame's mask as a prior, and a memory of masks.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from siamtrack.networks.backbone import Features
from siamtrack.networks.layers import WIDTH, ConvNorm, InvertedBottleneck, by_blocks, rows, zeroed
from siamtrack.networks.mask_memory import MaskMemory


def inside_likeness(features: Tensor, weight: Tensor) -> Tensor:
    """How much more each cell is like the weighted cells than like the others."""
    cells = rows(features.float())
    lengths = cells.norm(dim=2)[:, None].clamp(min=1e-6)
    shares = torch.cat([weight, 1 - weight], 1).flatten(2) / lengths
    inside, outside = F.normalize(shares @ cells, dim=2).split(1, 1)
    return ((4 * (inside - outside)) @ cells.transpose(1, 2) / lengths).view_as(weight)


def coverages(box: Tensor, stride4: Tensor) -> list[Tensor]:
    """`box_coverage` at strides 4, 8 and 16, in a fraction of its operations."""
    strides = 2 ** torch.arange(2.0, 5.0, device=box.device)[:, None]
    sides = []
    for axis in (1, 0):
        centres = torch.arange(stride4.shape[3 - axis], device=box.device) * 4.0 + 0.5
        edges = (box[:, axis::2, None, None] - centres) / strides
        low, high = edges.clamp(-0.5, 0.5).unbind(1)
        sides.append(high - low)
    shares = sides[0][..., None] * sides[1][:, :, None]
    return [shares[:, :1], shares[:, 1:2, ::2, ::2], shares[:, 2:, ::4, ::4]]


def _merged(
    coarse: Tensor, fine: Tensor, prior: Tensor, boxed: Tensor, skip: nn.Module, hints: Any
) -> Tensor:
    likeness = inside_likeness(fine, 0.95 * prior + 0.05 * boxed)
    skipped = skip(torch.cat([fine, boxed.to(fine.dtype)], 1))
    hinted = F.conv2d(torch.cat([prior, likeness], 1), 2 * hints.weight, 2 * hints.bias)
    return F.interpolate(coarse, scale_factor=2.0) + skipped + hinted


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
        self,
        picture: Tensor,
        features: Features,
        correlated: Tensor,
        box: Tensor,
        prior: Tensor,
        *memory: Tensor,
    ) -> Tensor:
        """Logits at stride 2, like `picture`. `prior` is at stride 4, from 0 to 1, or all zeros."""
        boxed = coverages(box, features.stride4)
        recall = self.memory.read(picture, *features[1:], correlated, boxed[1], prior, *memory)
        return self.decode(features.stride4, boxed, prior, *recall)

    def decode(
        self,
        stride4: Tensor,
        boxed: Sequence[Tensor],
        prior: Tensor,
        stride8: Tensor,
        correlated: Tensor,
        recalled: Tensor | None = None,
    ) -> Tensor:
        prior8 = F.avg_pool2d(prior, 2)
        x = correlated + self.boxed(boxed[2])
        x = x + by_blocks(self.prior16, prior8, 8)
        x = self.at16(x + self.context(x))
        x = self.at8(_merged(x, stride8, prior8, boxed[1], self.skip8, self.hints8))
        x = _merged(x, stride4, prior, boxed[0], self.skip4, self.hints4)
        return self.at4(x if recalled is None else x + recalled).float()
