"""SiamRPN: depthwise cross-correlation, then a score and a refined box for each anchor."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from siamtrack.crops import ANCHOR_RATIOS, TARGET
from siamtrack.networks.layers import (
    WIDTH,
    ConvNorm,
    InvertedBottleneck,
    cell_centres,
    separable,
    tower,
)


class SiamRPN(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.exemplar = separable(WIDTH, WIDTH).append(nn.Conv2d(WIDTH, WIDTH, 4, groups=WIDTH))
        self.search = separable(WIDTH, WIDTH)
        self.mix = nn.Sequential(
            nn.BatchNorm2d(2 * WIDTH),
            ConvNorm(2 * WIDTH, WIDTH),
            InvertedBottleneck(WIDTH, WIDTH, 0, 5, 2),
        )
        self.scores = tower(len(ANCHOR_RATIOS), -4.0)
        self.deltas = tower(4 * len(ANCHOR_RATIOS), 0.0)
        stretch = torch.tensor(ANCHOR_RATIOS).sqrt()
        anchors = TARGET * torch.stack([1 / stretch, stretch], 1)
        self.anchors: Tensor
        self.register_buffer("anchors", anchors[:, :, None, None], persistent=False)

    def propose(self, response: Tensor, search: Tensor) -> tuple[Tensor, Tensor]:
        """Score logits [batch, anchors, h, w] and offsets [batch, 4 * anchors, h, w]."""
        mixed = self.mix(torch.cat([response, search], 1))
        return self.scores(mixed).float(), self.deltas(mixed).float()

    def forward(self, stride16: Tensor, kernel: Tensor) -> tuple[Tensor, Tensor]:
        """Score logits and boxes [batch, anchors, 4, h, w], given `exemplar`'s 4x4 kernel."""
        search = self.search(stride16)
        padded = F.pad(search, [1, 2, 1, 2]).flatten(0, 1)[None]
        response = F.conv2d(padded, kernel.flatten(0, 1)[:, None], groups=padded.shape[1])
        response = response.view(search.shape).contiguous(memory_format=torch.channels_last)
        logits, deltas = self.propose(response, search)
        deltas = deltas.unflatten(1, (len(ANCHOR_RATIOS), 4))
        centre = cell_centres(search, 16) + deltas[:, :, :2] * self.anchors / 2
        half = self.anchors * (deltas[:, :, 2:] / 2).clamp(max=2).exp() / 2
        return logits, torch.cat([centre - half, centre + half], 2)
