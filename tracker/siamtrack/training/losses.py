"""Loss terms. Boxes are corners in crop pixels; `present` is 1 where the target is in view."""

import torch
import torch.nn.functional as F
from torch import Tensor

from siamtrack.crops import TARGET
from siamtrack.networks.layers import cell_centres


def mean_where(values: Tensor, wanted: Tensor) -> Tensor:
    return (values * wanted).sum() / wanted.sum().clamp(min=1)


def overlaps(boxes: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU along dimension 2."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        sides = (high - low).clamp(min=0)
        return sides[:, :, 0] * sides[:, :, 1]

    (a0, a1), (b0, b1) = boxes.chunk(2, 2), truth.chunk(2, 2)
    shared = area(torch.maximum(a0, b0), torch.minimum(a1, b1))
    union = area(a0, a1) + area(b0, b1) - shared + 1e-3
    hull = area(torch.minimum(a0, b0), torch.maximum(a1, b1)) + 1e-3
    return shared / union, shared / union - (hull - union) / hull


def closeness(scores: Tensor, truth: Tensor, stride: int, spread: float) -> Tensor:
    """A Gaussian around the true centre that peaks at 1: [batch, 1, height, width]."""
    centre, size = (truth[:, :2] + truth[:, 2:]) / 2, truth[:, 2:] - truth[:, :2]
    sigma = (spread * size).clamp(min=0.5 * stride)
    offset = (cell_centres(scores, stride) - centre[..., None, None]) / sigma[..., None, None]
    distance = offset.square().sum(1, keepdim=True)
    return (-0.5 * (distance - distance.amin((2, 3), keepdim=True))).exp()


def ranking_loss(scores: Tensor, weight: Tensor, present: Tensor) -> Tensor:
    """The target must outscore every other place, so the strongest rivals weigh most."""
    wanted = weight.flatten(1).square()
    wanted = wanted / wanted.sum(1, keepdim=True).clamp(min=1e-6)
    return (F.cross_entropy(scores.flatten(1), wanted, reduction="none") * present).mean()


def at_peak(values: Tensor, scores: Tensor, present: Tensor) -> Tensor:
    """The mean value at each sample's highest score, for the log."""
    best = scores.flatten(1).argmax(1, keepdim=True)
    return mean_where(values.detach().flatten(1).gather(1, best)[:, 0], present)


def detection_loss(
    scores: Tensor, boxes: Tensor, truth: Tensor, weight: Tensor, present: Tensor, clarity: Tensor
) -> tuple[Tensor, Tensor]:
    """Scores learn closeness, box quality and clarity (quality focal loss). Also the peak's IoU."""
    truth = truth[:, None, :, None, None]
    iou, giou = overlaps(boxes, truth)
    weight = weight * present[:, None, None, None]
    wanted = weight * iou.detach().sqrt() * clarity[:, None, None, None]
    focal = F.binary_cross_entropy_with_logits(scores, wanted, reduction="none")
    focal = focal * (scores.sigmoid() - wanted).square()
    near = weight * (weight > 0.1)
    near = near / near.sum((1, 2, 3), keepdim=True).clamp(min=1e-6)
    misfit = 3 * (1 - giou) + 2 * (boxes - truth).abs().mean(2) / TARGET
    loss = (focal.sum() + (near * misfit).sum()) / len(scores)
    return loss + 0.4 * ranking_loss(scores, weight, present), at_peak(iou, scores, present)


def response_loss(scores: Tensor, truth: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    """Balanced logistic loss of a stride-8 response. Also how often its peak is on the target."""
    near = closeness(scores, truth, 8, 0.08) * present[:, None, None, None]
    logistic = mean_where(F.softplus(-scores), near > 0.5)
    logistic = logistic + mean_where(F.softplus(scores), near < 0.02)
    return logistic + ranking_loss(scores, near, present), at_peak(near > 0.02, scores, present)


def mask_loss(logits: Tensor, mask: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    """Soft IoU and cross-entropy at stride 2. Also the IoU."""
    wanted, guess = F.avg_pool2d(mask[:, None], 2), logits.sigmoid()
    shared = (guess * wanted).sum((1, 2, 3))
    soft_iou = (shared + 1) / ((guess + wanted).sum((1, 2, 3)) - shared + 1)
    entropy = F.binary_cross_entropy_with_logits(logits, wanted, reduction="none").mean((1, 2, 3))
    return ((1 - soft_iou + 10 * entropy) * valid).mean(), mean_where(soft_iou.detach(), valid)


def _hardest(similarity: Tensor, negative: Tensor) -> tuple[Tensor, Tensor]:
    """The four most similar negatives of each sample, and which of them exist."""
    values = torch.where(negative, similarity, -2.0).topk(4).values
    return values, values > -2


def contrastive_loss(similarity: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """Pull matching unit vectors together; push hard negatives to a squared distance of 1."""
    hard, exists = _hardest(similarity, negative)
    return mean_where(2 - 2 * similarity, positive) + mean_where(F.relu(2 * hard - 1), exists)


def triplet_loss(similarity: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """Every match must be more similar than every hard negative of its sample, by a margin."""
    hard, exists = _hardest(similarity, negative)
    violation = F.relu(0.2 + hard[:, None] - similarity[:, :, None])
    return 2 * mean_where(violation, positive[:, :, None] & exists[:, None])
