"""A memory of earlier masks, read by matching features, as in space-time memory networks."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from siamtrack.networks.layers import (
    WIDTH,
    ConvNorm,
    InvertedBottleneck,
    box_coverage,
    depthwise,
    zeroed,
)

FINE = 64  # channels at stride 8
KEY = 32
SHARPNESS = 20.0  # from a cosine to a logit


def _rows(cells: Tensor) -> Tensor:
    return cells.flatten(2).transpose(1, 2)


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

    def _embed(self, stride8: Tensor, stride16: Tensor) -> tuple[Tensor, Tensor]:
        cells = F.relu(self.fine(stride8) + F.interpolate(self.coarse(stride16), scale_factor=2.0))
        return cells, F.normalize(_rows(self.key(cells)), dim=2)

    def write(self, stride8: Tensor, stride16: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Keys and values [batch, cells, channels] of one view; `mask` is at stride 4."""
        cells, keys = self._embed(stride8, stride16)
        signed = F.pixel_unshuffle(4 * mask - 2, 2)
        return keys, _rows(self.value(torch.cat([cells, signed], 1)) + self.plain_value(signed))

    def read(
        self,
        stride8: Tensor,
        stride16: Tensor,
        correlated: Tensor,
        box: Tensor,
        prior: Tensor,
        *memory: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """`stride8` and `correlated`, given the first view's keys and values and a recent one's.

        Values of zero stand for no memory.
        """
        cells, queries = self._embed(stride8, stride16)
        inputs = [cells, box_coverage(box, cells, 8), F.pixel_unshuffle(prior, 2)]
        for keys, values in (memory[:2], memory[2:]):
            read = ((SHARPNESS * queries) @ keys.transpose(1, 2)).softmax(2) @ values
            inputs.append(read.transpose(1, 2).reshape_as(cells[:, :KEY]))
        fused = self.fuse(torch.cat([part.to(cells.dtype) for part in inputs], 1))
        return stride8 + self.to_fine(fused), correlated + self.to_coarse(fused)
