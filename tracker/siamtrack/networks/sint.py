"""SINT: one embedding for each candidate box, pooled from two layers."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from siamtrack.networks.layers import WIDTH

CONTEXT = 1.3  # pooling reaches past the box, so that a box inside the target looks different


class RegionEmbedding(nn.Module):
    def __init__(self, inputs: int, channels: int, cells: int, stride: int) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(inputs, channels, 3, padding=1)
        self.project = nn.Linear(channels * cells**2, 96)
        self.stride = stride
        axis = CONTEXT * ((torch.arange(cells) + 0.5) / cells - 0.5)
        grid = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), 2).flatten(0, 1)
        self.grid: Tensor
        self.register_buffer("grid", grid, persistent=False)

    def forward(self, layer: Tensor, boxes: Tensor) -> Tensor:
        low, high = boxes[:, :, None, :2], boxes[:, :, None, 2:]
        cells = ((low + high) / 2 + (high - low) * self.grid - 0.5) / self.stride + 0.5
        across = torch.stack([cells[..., 0] / layer.shape[3], cells[..., 1] / layer.shape[2]], 3)
        pooled = F.grid_sample(self.reduce(layer).float(), 2 * across - 1, align_corners=False)
        return F.normalize(self.project(pooled.transpose(1, 2).flatten(2)).float(), dim=2)


class SINT(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = RegionEmbedding(64, 12, 7, 8)
        self.coarse = RegionEmbedding(WIDTH, 32, 5, 16)

    def forward(self, stride8: Tensor, stride16: Tensor, boxes: Tensor) -> Tensor:
        """Unit vectors [batch, candidates, 192] for boxes [batch, candidates, 4]."""
        return torch.cat([self.fine(stride8, boxes), self.coarse(stride16, boxes)], 2) * 0.5**0.5
