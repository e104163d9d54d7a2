"""A two-channel pair verifier: are two exemplar crops the same object?"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from siamtrack.networks.layers import WIDTH


class Stream(nn.Module):
    """Reads two 7x7 maps stacked on each other, and pools the result in a spatial pyramid."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.reduce = nn.Sequential(nn.Conv2d(inputs, 48, 1), nn.GroupNorm(1, 48))
        self.compare = nn.Sequential(
            nn.Conv2d(96, 64, 3, padding=1), nn.ReLU(), nn.Conv2d(64, 32, 3, padding=1), nn.ReLU()
        )

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        # Product and distance, not the bare maps: the order of the pair then cannot matter.
        a, b = self.reduce(first), self.reduce(second)
        compared = self.compare(torch.cat([a * b, (a - b).abs()], 1))
        levels = (F.avg_pool2d(compared, size, stride) for size, stride in ((7, 1), (4, 3), (3, 2)))
        return torch.cat([level.flatten(1) for level in levels], 1)


class PairVerifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.central, self.surround = Stream(64), Stream(WIDTH)
        self.decide = nn.Sequential(nn.Linear(2 * 32 * 14, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, first8: Tensor, first16: Tensor, second8: Tensor, second16: Tensor) -> Tensor:
        """Logits [batch, 1]. The central stream sees the middle half at twice the resolution."""
        central = self.central(first8[:, :, 4:11, 4:11], second8[:, :, 4:11, 4:11])
        return self.decide(torch.cat([central, self.surround(first16, second16)], 1)).float()
