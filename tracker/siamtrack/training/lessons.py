"""What each part of the network learns from: a kind of triple, and a loss."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from siamtrack.crops import MASK_SIDE, MASK_ZOOM
from siamtrack.networks.attention import boxes_from_edges
from siamtrack.networks.backbone import Features
from siamtrack.networks.layers import box_coverage
from siamtrack.networks.network import Network
from siamtrack.networks.sasiam import SASiam
from siamtrack.networks.siamfc import SiamFC, cosine_responses
from siamtrack.training import losses
from siamtrack.training.synthesis import Recipe, Triple


def interleave(first: Tensor, recent: Tensor) -> Tensor:
    return torch.stack([first, recent], 1).flatten(0, 1)


class Batch:
    """A batch of triples seen through the backbone, which its lessons share."""

    def __init__(self, network: Network, triple: Triple) -> None:
        self.network, self.triple = network, triple
        self.truth, self.present = triple.search.box, triple.present.float()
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


def attention(batch: Batch) -> tuple[Tensor, Tensor]:
    scores, edges, _ = batch.attended
    weight = losses.closeness(scores, batch.truth, 16, 0.2)
    boxes = boxes_from_edges(edges)
    return losses.detection_loss(scores, boxes, batch.truth, weight, batch.present)


def siamrpn(batch: Batch) -> tuple[Tensor, Tensor]:
    head, truth = batch.network.siamrpn, batch.truth
    kernel = (head.exemplar(batch.first.stride16) + head.exemplar(batch.recent.stride16)) / 2
    scores, boxes = head(batch.search.stride16, kernel)
    size, anchors = (truth[:, 2:] - truth[:, :2]).clamp(min=1), head.anchors[:, :, 0, 0]
    misfit = ((size[:, 1:] / size[:, :1]).log() - (anchors[:, 1] / anchors[:, 0]).log()).square()
    fit = (misfit.amin(1, keepdim=True) - misfit).exp()[..., None, None]
    weight = losses.closeness(scores, truth, 16, 0.2) * fit
    return losses.detection_loss(scores, boxes, truth, weight, batch.present)


def siamfc(batch: Batch) -> tuple[Tensor, Tensor]:
    head = batch.network.siamfc
    return losses.response_loss(head.logits(batch.responses(head)), batch.truth, batch.present)


def dsiam(batch: Batch) -> tuple[Tensor, Tensor]:
    with torch.no_grad():
        responses = batch.responses(batch.network.siamfc)
        logits = batch.network.siamfc.logits(responses)
    return losses.response_loss(batch.network.dsiam(responses, logits), batch.truth, batch.present)


def sasiam(batch: Batch) -> tuple[Tensor, Tensor]:
    head = batch.network.sasiam
    responses = batch.responses(head)
    appearance, semantic, mixed = (
        losses.response_loss(logits, batch.truth, batch.present)
        for logits in (*head.branch_logits(responses).split(1, 1), head.logits(responses))
    )
    return appearance[0] + semantic[0], mixed[1]


def sint(pair_loss: Callable[..., Tensor], batch: Batch) -> tuple[Tensor, Tensor]:
    truth = batch.truth[:, None]
    spread = torch.logspace(-1.6, 0, 64, device=truth.device)[:, None]
    size = (truth[..., 2:] - truth[..., :2]).clamp(min=4)
    noise = torch.randn(len(truth), len(spread), 5, device=truth.device)
    centre = (truth[..., :2] + truth[..., 2:]) / 2 + 0.8 * spread * noise[..., :2] * size
    growth = (2 * spread).clamp(max=0.25) * (noise[..., 2:3] + 0.4 * noise[..., 3:])
    boxes = torch.cat([centre - size * growth.exp() / 2, centre + size * growth.exp() / 2], 2)
    iou = losses.overlaps(boxes, truth)[0] * batch.present[:, None]
    exemplar = batch.network.sint(*batch.first[1:], batch.triple.first.box[:, None])
    similarity = (batch.network.sint(*batch.search[1:], boxes) * exemplar).sum(2)
    loss = pair_loss(similarity, iou > 0.8, iou < 0.5)
    return loss, losses.at_peak(iou, similarity, batch.present)


def spoiled(masks: Tensor) -> Tensor:
    """What the last frame's masks might have been: moved, bent, with parts wrong, or missing."""
    small = F.avg_pool2d(masks[:, None], 4)

    def field(channels: int, cells: int) -> Tensor:
        coarse = torch.randn(len(small), channels, cells, cells, device=small.device)
        strength = torch.rand_like(coarse[:, :1, :1, :1])
        return F.interpolate(coarse * strength, small.shape[2:], mode="bilinear")

    axis = (2 * torch.arange(small.shape[2], device=small.device) + 1) / small.shape[2] - 1
    places = (
        torch.stack(torch.meshgrid(axis, axis, indexing="xy"))
        + 0.1 * field(2, 1)
        + 0.12 * field(2, 6)
    )
    moved = F.grid_sample(small, places.permute(0, 2, 3, 1), align_corners=False)
    near = F.avg_pool2d(moved, 13, 1, 6).clamp(max=0.25) * 4
    logits = 10 * (F.avg_pool2d(moved, 3, 1, 1) - 0.5) + 9 * field(1, 8) * near
    return logits.sigmoid() * (torch.rand_like(small[:, :, :1, :1]) > 0.3)


def siammask(batch: Batch) -> tuple[Tensor, Tensor]:
    size = (batch.truth[:, 2:] - batch.truth[:, :2]).repeat(1, 2)
    noise = 0.08 * torch.rand_like(size[:, :1]) * torch.randn_like(size)
    prompt, prior = batch.triple.guess + noise * size, spoiled(batch.triple.search.mask)
    confined = torch.rand_like(prior[:, :, :1, :1]) < 0.5  # the last mask drifted with the box
    prior = torch.where(confined, prior * box_coverage(prompt, prior, 4), prior)
    logits = batch.network.siammask(*batch.search[:2], batch.attended[2], prompt, prior)
    return losses.mask_loss(logits, batch.triple.search.mask, batch.present * batch.triple.has_mask)


def verifier(batch: Batch) -> tuple[Tensor, Tensor]:
    logits = batch.network.verifier(*batch.first[1:], *batch.search[1:])[:, 0]
    right = ((logits > 0) == batch.triple.present).float().mean()
    return F.binary_cross_entropy_with_logits(logits, batch.present), right


class Lesson(NamedTuple):
    loss: Callable[[Batch], tuple[Tensor, Tensor]]  # the loss, and a figure from 0 to 1
    weight: float
    recipe: Recipe = Recipe()
    every: int = 1  # beside `attention`, taken on one step in this many


def lessons(sint_loss: str = "contrastive") -> dict[str, Lesson]:
    pair_loss = {"contrastive": losses.contrastive_loss, "triplet": losses.triplet_loss}[sint_loss]
    pairs = Recipe(side=112, centred=True, absent=0.5, recent=False)
    close_ups = Recipe(
        MASK_SIDE,
        True,
        MASK_ZOOM,
        absent=0,
        covered=0,
        coarse=0.1,
        drifted=0.6,
        masked_only=True,
        recent=False,
    )
    return {
        "attention": Lesson(attention, 1.0),
        "siamrpn": Lesson(siamrpn, 0.4, every=2),
        "siamfc": Lesson(siamfc, 0.2, every=4),
        "siammask": Lesson(siammask, 1.0, close_ups, every=4),
        "dsiam": Lesson(dsiam, 0.2, every=4),
        "sasiam": Lesson(sasiam, 0.2, every=4),
        "sint": Lesson(partial(sint, pair_loss), 0.5, every=4),
        "verifier": Lesson(verifier, 0.5, pairs, every=4),
    }
