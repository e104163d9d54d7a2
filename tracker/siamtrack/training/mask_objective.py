"""What SiamMask learns from: a rough box, and earlier masks as imperfect as its own would be."""

import torch
import torch.nn.functional as F
from torch import Tensor

from siamtrack.heads.siammask import ZOOM
from siamtrack.networks.layers import box_coverage
from siamtrack.training import losses
from siamtrack.training.batch import Batch
from siamtrack.training.scenario import Recipe

CLOSE_UPS = Recipe(
    side=176,
    centred=True,
    zoom=ZOOM,
    absent=0,
    covered=0,
    coarse=0.1,
    part=0,
    drifted=0.6,
    oldest_recent=0.55,
    recent_drifted=0.4,
    recent_mistaken=0,
    masked_only=True,
)
FIRST_FRAMES = 0.25  # of the samples: these have a good box, and no mask to go by
WITHOUT_PRIOR = 0.25  # of the rest, as after a loss
CONFINED = 0.4  # of the priors drifted with the box
MEMORY_FAULTS = 0.25, 0.6  # in the first and the recent mask, against the prior's


def spoiled(masks: Tensor, faults: float, motion: float) -> Tensor:
    """Masks at stride 4: moved, bent, and with parts wrong."""
    small = F.avg_pool2d(masks[:, None], 4)

    def field(channels: int, cells: int) -> Tensor:
        coarse = torch.randn(len(small), channels, cells, cells, device=small.device)
        strength = torch.rand_like(coarse[:, :1, :1, :1])
        return F.interpolate(coarse * strength, small.shape[2:], mode="bilinear")

    axis = (2 * torch.arange(small.shape[2], device=small.device) + 1) / small.shape[2] - 1
    places = torch.stack(torch.meshgrid(axis, axis, indexing="xy"))
    places = places + motion * (0.1 * field(2, 1) + 0.12 * field(2, 6))
    moved = F.grid_sample(small, places.permute(0, 2, 3, 1), align_corners=False)
    near = F.avg_pool2d(moved, 13, 1, 6).clamp(max=0.25) * 4
    soft = (moved + F.avg_pool2d(moved, 3, 1, 1)) / 2
    return (12 * (soft - 0.5) + 12 * faults * field(1, 8) * near).sigmoid()


def siammask(batch: Batch) -> tuple[Tensor, Tensor]:
    head, triple = batch.network.siammask, batch.triple

    def chance(share: float) -> Tensor:
        return torch.rand(len(batch.truth), 1, 1, 1, device=batch.truth.device) < share

    later = ~chance(FIRST_FRAMES)
    size = (batch.truth[:, 2:] - batch.truth[:, :2]).repeat(1, 2)
    noise = 0.08 * torch.rand_like(size[:, :1]) * torch.randn_like(size) * size
    prompt = torch.where(later[..., 0, 0], triple.guess + noise, batch.truth + noise / 2)
    prior = spoiled(triple.search.mask, 0.9, 1.0) * (later & ~chance(WITHOUT_PRIOR))
    prior = torch.where(chance(CONFINED), prior * box_coverage(prompt, prior, 4), prior)
    memory = []
    for view, faults in zip(triple.earlier, MEMORY_FAULTS, strict=True):
        with torch.no_grad():
            _, stride8, stride16 = batch.features(view.image)
        mask = spoiled(view.mask, faults, faults / 4)
        keys, values, colours = head.memory.write(_halved(view.image), stride8, stride16, mask)
        memory += [keys, values * later[..., 0], colours * later[..., 0, 0]]
    picture = _halved(triple.search.image)
    logits = head(picture, batch.search, batch.attended[2], prompt, prior, *memory)
    return losses.mask_loss(logits, triple.search.mask, batch.present * triple.has_mask)


def _halved(images: Tensor) -> Tensor:
    return F.avg_pool2d(images, 2).contiguous()
