"""A memory of earlier masks, read by matching features, as in space-time memory networks.

It holds their colours too.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from siamtrack.networks.layers import (
    WIDTH,
    ConvNorm,
    InvertedBottleneck,
    by_blocks,
    depthwise,
    rows,
    zeroed,
)
from siamtrack.networks.mask_colours import colour_odds, colour_table

FINE = 64  # channels at stride 8
KEY = FINE // 2  # so that two reads fill as many channels
SHARPNESS = 20.0  # from a cosine to a logit


class Recall(NamedTuple):
    """What the memory gives SiamMask's decoder."""

    stride8: Tensor
    correlated: Tensor
    hints: Tensor  # added at stride 4


class MaskMemory(nn.Module):
    """What it reads is added to SiamMask's inputs. Untrained, it adds nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.fine, self.coarse = ConvNorm(FINE, FINE, relu=False), nn.Conv2d(WIDTH, FINE, 1)
        self.key = nn.Sequential(depthwise(FINE, 3), nn.Conv2d(FINE, KEY, 1))
        self.value = nn.Sequential(ConvNorm(FINE + 4, KEY), depthwise(KEY, 3))
        self.plain_value = nn.Conv2d(4, KEY, 1)
        self.fuse = nn.Sequential(
            ConvNorm(FINE + 2 * KEY + 5, FINE), InvertedBottleneck(FINE, FINE, 5, 0, 2)
        )
        self.to_fine = zeroed(nn.Conv2d(FINE, FINE, 1))
        self.to_coarse = zeroed(nn.Conv2d(FINE, WIDTH, 2, 2))
        self.odds8, self.odds4 = zeroed(nn.Conv2d(8, FINE, 1)), zeroed(nn.Conv2d(8, 16, 1))

    def _embed(self, stride8: Tensor, stride16: Tensor) -> tuple[Tensor, Tensor]:
        cells = F.relu(self.fine(stride8) + F.interpolate(self.coarse(stride16), scale_factor=2.0))
        return cells, self.key(cells)

    def write(
        self, picture: Tensor, stride8: Tensor, stride16: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One view's keys and values [batch, cells, channels], and its colour table.

        `mask` is at stride 4. One cell in four is kept: that reads as well, and far sooner.
        """
        cells, keys = self._embed(stride8, stride16)
        signed = F.pixel_unshuffle(4 * mask - 2, 2)
        values = self.value(torch.cat([cells, signed], 1)) + self.plain_value(signed)
        keys, values = (rows(layer[:, :, ::2, ::2]) for layer in (keys, values))
        return SHARPNESS * F.normalize(keys, dim=2), values, colour_table(picture, mask)

    def read(
        self,
        picture: Tensor,
        stride8: Tensor,
        stride16: Tensor,
        correlated: Tensor,
        boxed: Tensor,
        prior: Tensor,
        *memory: Tensor,
    ) -> Recall:
        """`memory` is what was written of the first view and of a recent one; zeros if nothing."""
        cells, queries = self._embed(stride8, stride16)
        queries, reads = F.normalize(rows(queries), dim=2), []
        for keys, values in (memory[:2], memory[3:5]):
            reads.append((queries @ keys.transpose(1, 2)).softmax(2) @ values)
        read = torch.cat(reads, 2).transpose(1, 2).reshape_as(cells)
        inputs = [cells, boxed, F.pixel_unshuffle(prior, 2), read]
        odds = 4 * colour_odds(picture, memory[2], memory[5])
        mix, spread = self.fuse
        fused = mix(torch.cat([part.to(cells.dtype) for part in inputs], 1))
        fused = spread(fused + by_blocks(self.odds8, F.avg_pool2d(odds, 2)))
        return Recall(
            stride8 + self.to_fine(fused),
            correlated + self.to_coarse(fused),
            by_blocks(self.odds4, odds),
        )
