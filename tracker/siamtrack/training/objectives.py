"""What each part of the network learns from: a kind of triple, and a loss."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from siamtrack.networks.attention import boxes_from_edges
from siamtrack.training import losses
from siamtrack.training.batch import Batch
from siamtrack.training.mask_objective import CLOSE_UPS, siammask
from siamtrack.training.scenario import Recipe


def attention(batch: Batch) -> tuple[Tensor, Tensor]:
    scores, edges, _ = batch.attended
    weight = losses.closeness(scores, batch.truth, 16, 0.2)
    boxes = boxes_from_edges(edges)
    return losses.detection_loss(scores, boxes, batch.truth, weight, batch.present, batch.clarity)


def siamrpn(batch: Batch) -> tuple[Tensor, Tensor]:
    head, truth = batch.network.siamrpn, batch.truth
    kernel = (head.exemplar(batch.first.stride16) + head.exemplar(batch.recent.stride16)) / 2
    scores, boxes = head(batch.search.stride16, kernel)
    size, anchors = (truth[:, 2:] - truth[:, :2]).clamp(min=1), head.anchors[:, :, 0, 0]
    misfit = ((size[:, 1:] / size[:, :1]).log() - (anchors[:, 1] / anchors[:, 0]).log()).square()
    fit = (misfit.amin(1, keepdim=True) - misfit).exp()[..., None, None]
    weight = losses.closeness(scores, truth, 16, 0.2) * fit
    return losses.detection_loss(scores, boxes, truth, weight, batch.present, batch.clarity)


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


def verifier(batch: Batch) -> tuple[Tensor, Tensor]:
    logits = batch.network.verifier(*batch.first[1:], *batch.search[1:])[:, 0]
    right = ((logits > 0) == batch.triple.present).float().mean()
    return F.binary_cross_entropy_with_logits(logits, batch.present), right


class Objective(NamedTuple):
    loss: Callable[[Batch], tuple[Tensor, Tensor]]  # the loss, and a figure from 0 to 1
    weight: float
    recipe: Recipe = Recipe()
    every: int = 1  # beside `attention`, taken on one step in this many


def objectives(sint_loss: str = "contrastive") -> dict[str, Objective]:
    pair_loss = {"contrastive": losses.contrastive_loss, "triplet": losses.triplet_loss}[sint_loss]
    pairs = Recipe(side=112, centred=True, absent=0.5, recent=False)
    return {
        "attention": Objective(attention, 1.0),
        "siamrpn": Objective(siamrpn, 0.4, every=2),
        "siamfc": Objective(siamfc, 0.2, every=4),
        "siammask": Objective(siammask, 1.0, CLOSE_UPS, every=4),
        "dsiam": Objective(dsiam, 0.2, every=4),
        "sasiam": Objective(sasiam, 0.2, every=4),
        "sint": Objective(partial(sint, pair_loss), 0.5, every=4),
        "verifier": Objective(verifier, 0.5, pairs, every=4),
    }
