"""A batch of triples seen through the backbone, which its objectives share."""

from functools import cached_property

import torch
from torch import Tensor

from siamtrack.networks.backbone import Features
from siamtrack.networks.network import Network
from siamtrack.networks.sasiam import SASiam
from siamtrack.networks.siamfc import SiamFC, cosine_responses
from siamtrack.training.synthesis import Triple

CLEARLY_VISIBLE = 0.6  # of the target's pixels; with fewer, the wanted score falls


def interleave(first: Tensor, recent: Tensor) -> Tensor:
    return torch.stack([first, recent], 1).flatten(0, 1)


class Batch:
    def __init__(self, network: Network, triple: Triple) -> None:
        self.network, self.triple = network, triple
        self.truth, self.present = triple.search.box, triple.present.float()
        # A full score for a hidden target would teach the network to trust the surroundings.
        self.clarity = (triple.search.visible / CLEARLY_VISIBLE).clamp(max=1)
        self.search = self.features(triple.search.image)
        if triple.recent is triple.first:
            self.first = self.recent = self.features(triple.first.image)
        else:
            both = self.features(torch.cat([triple.first.image, triple.recent.image]))
            self.first = both.select(slice(len(self.truth)))
            self.recent = both.select(slice(len(self.truth), None))

    def features(self, images: Tensor) -> Features:
        return self.network.backbone(images.contiguous(memory_format=torch.channels_last))

    @cached_property
    def attended(self) -> tuple[Tensor, Tensor, Tensor]:
        exemplars = interleave(self.first.stride16, self.recent.stride16)
        memory = self.network.attention.memory(
            exemplars.contiguous(memory_format=torch.channels_last),
            interleave(self.triple.first.box, self.triple.recent.box),
        )
        return self.network.attention(self.search.stride16, *memory)

    def responses(self, head: SiamFC | SASiam) -> Tensor:
        kernels = head.kernels(*self.first[1:], self.triple.first.box)
        return cosine_responses(head.embed(*self.search[1:]), kernels)
