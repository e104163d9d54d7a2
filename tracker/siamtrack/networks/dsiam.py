"""DSiam's element-wise fusion. Its two transforms are learned while tracking."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from siamtrack.networks.siamfc import GAIN


class DSiamFusion(nn.Module):
    """A map of how much weight each place moves from SiamFC's deep response to its shallow one."""

    def __init__(self) -> None:
        super().__init__()
        self.towards_shallow = nn.Parameter(torch.zeros(1, 1, 5, 5))

    def forward(self, responses: Tensor, siamfc_logits: Tensor) -> Tensor:
        moved = F.interpolate(self.towards_shallow, responses.shape[2:], mode="bilinear")
        return siamfc_logits + GAIN * moved * (responses[:, :1] - responses[:, 1:])
