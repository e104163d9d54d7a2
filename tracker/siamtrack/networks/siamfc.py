"""SiamFC: normalised cross-correlation of a shallow and a deep embedding, both at stride 8."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from siamtrack.networks.layers import WIDTH, box_coverage, cross_correlate

GAIN = 16  # from a cosine to a logit


def cut_kernel(embedding: Tensor, box: Tensor) -> Tensor:
    """The central 9x9 cells of an exemplar's embedding, faded outside the box, with unit norm."""
    kernel = (embedding.float() * (0.25 + box_coverage(box, embedding, 8)))[:, :, 3:12, 3:12]
    return kernel * (kernel.square().sum((1, 2, 3), keepdim=True) + 1e-12).rsqrt()


def cosine_responses(embeddings: list[Tensor], kernels: list[Tensor]) -> Tensor:
    """Each kernel's cosine with every place of its embedding: [batch, layers, height, width]."""
    responses = []
    for layer, kernel in zip(embeddings, kernels, strict=True):
        energy = F.avg_pool2d(layer.float().square().sum(1, keepdim=True), 9, 1, 4) * 81
        responses.append(cross_correlate(layer, kernel.to(layer.dtype)) * (energy + 1e-4).rsqrt())
    return torch.cat(responses, 1)


class SiamFC(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.shallow = nn.Conv2d(64, 16, 3, padding=1)
        self.deep = nn.Sequential(
            nn.Conv2d(WIDTH, 32, 1), nn.Upsample(scale_factor=2.0), nn.Conv2d(32, 32, 3, padding=1)
        )
        self.fuse = nn.Conv2d(2, 1, 1)
        self.fuse.load_state_dict(
            {"weight": torch.full((1, 2, 1, 1), 0.5), "bias": torch.tensor([-0.4])}
        )

    def embed(self, stride8: Tensor, stride16: Tensor) -> list[Tensor]:
        return [self.shallow(stride8), self.deep(stride16)]

    def kernels(self, stride8: Tensor, stride16: Tensor, box: Tensor) -> list[Tensor]:
        return [cut_kernel(layer, box) for layer in self.embed(stride8, stride16)]

    def logits(self, responses: Tensor) -> Tensor:
        weighted = responses * self.fuse.weight.view(1, 2, 1, 1)
        assert self.fuse.bias is not None
        return GAIN * (weighted.sum(1, keepdim=True) + self.fuse.bias)
