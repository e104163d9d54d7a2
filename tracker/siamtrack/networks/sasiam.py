"""SA-Siam: an appearance and a semantic branch that share no trained layer and no loss."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from siamtrack.networks.layers import WIDTH
from siamtrack.networks.siamfc import GAIN, cut_kernel

APPEARANCE_SHARE = 0.3


class SASiam(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.appearance = nn.Sequential(
            nn.Conv2d(64, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 16, 3, padding=1)
        )
        self.semantic = nn.Sequential(
            nn.Conv2d(WIDTH, 32, 1), nn.Upsample(scale_factor=2.0), nn.Conv2d(32, 32, 3, padding=1)
        )
        self.attend = nn.Sequential(nn.Linear(9, 9), nn.ReLU(), nn.Linear(9, 1), nn.Sigmoid())
        self.gain = nn.Parameter(torch.ones(1, 2, 1, 1))
        self.bias = nn.Parameter(torch.full((1, 2, 1, 1), -0.4))

    def embed(self, stride8: Tensor, stride16: Tensor) -> list[Tensor]:
        return [self.appearance(stride8), self.semantic(stride16)]

    def kernels(self, stride8: Tensor, stride16: Tensor, box: Tensor) -> list[Tensor]:
        """A semantic channel is weighed by its peaks on the target and in eight places around."""
        peaks = F.max_pool2d(stride16, 3, 2).flatten(2)
        attended = stride16 * (0.5 + self.attend(peaks))[..., None]
        return [cut_kernel(layer, box) for layer in self.embed(stride8, attended)]

    def branch_logits(self, responses: Tensor) -> Tensor:
        return GAIN * (responses * self.gain + self.bias)

    def logits(self, responses: Tensor) -> Tensor:
        branches = self.branch_logits(responses)
        return APPEARANCE_SHARE * branches[:, :1] + (1 - APPEARANCE_SHARE) * branches[:, 1:]
