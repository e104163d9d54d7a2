"""Draw shots with torch, on whichever device holds the bank."""

import torch
import torch.nn.functional as F
from torch import Tensor

from siamtrack.crops import EXEMPLAR
from siamtrack.networks.backbone import MEAN
from siamtrack.training.shots import Shot, View


def column(values: Tensor) -> Tensor:
    return values[:, None, None]


def paint(pixels: Tensor, sighting: Tensor, pose: Tensor, side: int) -> tuple[Tensor, ...]:
    """Warp a sighting's frame into a crop: colours, the object's shape, where the frame reaches."""
    offset = column(sighting[:, 0].long())
    width, height, bit, cx, cy, w, h = map(column, sighting[:, 1:].float().T)
    dx, dy, scale, aspect, angle, shear, mirror, *ripple = map(column, pose.T)
    axis = torch.arange(side, device=pixels.device) + 0.5 - side / 2
    x = (axis[None, None, :] - dx) / (scale + aspect).exp()
    y = (axis[None, :, None] - dy) / (scale - aspect).exp()
    x, y = (x * angle.cos() + y * (angle.sin() + shear)) * mirror, y * angle.cos() - x * angle.sin()
    x, y = (
        x
        + ripple[0] * (y / 13 + ripple[4]).sin()
        + ripple[1] * (x / 17 + y / 29 + ripple[5]).sin(),
        y
        + ripple[2] * (x / 13 + ripple[6]).sin()
        + ripple[3] * (y / 17 - x / 29 + ripple[7]).sin(),
    )
    step = ((w + (w + h) / 2) * (h + (w + h) / 2)).sqrt() / EXEMPLAR
    x, y = x * step, y * step
    rounded_box = (2 * x / w).square().square() + (2 * y / h).square().square() < 1
    x, y = x + cx - 0.5, y + cy - 0.5
    reach = (x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5)
    left, top = x.floor(), y.floor()
    colour = share = torch.zeros((), device=x.device)
    shifts = column(8 * torch.arange(3, device=x.device, dtype=torch.int32))
    for i, j in ((0, 0), (0, 1), (1, 0), (1, 1)):
        weight = (1 - (x - left - i).abs()) * (1 - (y - top - j).abs())
        row = torch.minimum((top + j).clamp(min=0), height - 1)
        at = row * width + torch.minimum((left + i).clamp(min=0), width - 1)
        packed = pixels[offset + at.long()]
        colour = colour + weight[:, None] * ((packed[:, None] >> shifts) & 255)
        share = share + weight * (((packed >> 24) & bit.int()) != 0)
    return colour / 255, torch.where(bit > 0, share, rounded_box.float()) * reach, reach


def bounding_box(shape: Tensor) -> Tensor:
    side = shape.shape[1]
    axis = torch.arange(side, device=shape.device).float()
    columns, rows = shape.amax(1) > 0.5, shape.amax(2) > 0.5
    low = [torch.where(hit, axis, side).amin(1) for hit in (columns, rows)]
    high = [torch.where(hit, axis + 1, 0).amax(1) for hit in (columns, rows)]
    return torch.stack(low + high, 1)


def relight(image: Tensor, looks: Tensor, grey: Tensor) -> Tensor:
    exposure, gamma, contrast, saturation, across, down = looks[:, :6].T[..., None, None, None]
    axis = (torch.arange(image.shape[2], device=image.device) - image.shape[2] / 2) / EXEMPLAR
    light = 0.22 * exposure + 0.06 * looks[:, 8:11, None, None]
    light = light + 0.18 * (across * axis + down * axis[:, None])
    image = (image * light.exp()).clamp(1e-3, 1) ** (0.2 * gamma).exp()
    luma = image.mean(1, keepdim=True)
    image = luma + (image - luma) * (0.25 * saturation).exp() * ~grey[:, None, None, None]
    return MEAN + (image - MEAN) * (0.15 * contrast - 0.05).exp()


def blur(image: Tensor, looks: Tensor) -> Tensor:
    """Defocus, then the streak of a shaking camera."""
    soft = F.avg_pool2d(F.pad(image, [2] * 4, mode="replicate"), 5, 1)
    rows = torch.lerp(image, soft, column(looks[:, 6:7] - 0.6).clamp(0, 1)).permute(0, 2, 3, 1)
    length, angle = (looks[:, 7] - 0.9).clamp(0, 1.5) * 8, 2 * looks[:, 11]
    at = torch.arange(image.shape[2], device=image.device)
    samples = column(torch.arange(len(image), device=image.device))
    streaked = torch.zeros_like(rows)
    for tap in range(-4, 5):
        ys, xs = (
            (at + (tap / 4 * length * part).round().long()[:, None]).clamp(0, len(at) - 1)
            for part in (angle.sin(), angle.cos())
        )
        streaked = streaked + rows[samples, ys[:, :, None], xs[:, None, :]] / 9
    return streaked.permute(0, 3, 1, 2)


def coarsen(image: Tensor, coarseness: Tensor, noise: float) -> Tensor:
    """Film with larger, noisy pixels and enlarge again, as a small target's crop is made."""
    side = image.shape[2]
    axis = torch.arange(side, device=image.device)
    count = column((side / coarseness).round())
    size = side / count
    edges = axis[:, None] * size
    shrink = (torch.minimum(edges + size, axis + 1) - torch.maximum(edges, axis)).clamp(
        min=0
    ) / size
    place = torch.minimum(((axis[:, None] + 0.5) / size - 0.5).clamp(min=0), count - 1)
    enlarge = (1 - (place - axis).abs()).clamp(min=0)
    small = shrink[:, None] @ image @ shrink.mT[:, None]
    small = small + torch.randn_like(small) * noise * torch.rand_like(size)[:, None] ** 3
    return enlarge[:, None] @ small @ enlarge.mT[:, None]


def render(pixels: Tensor, shot: Shot, side: int, noise: float = 0.03) -> View:
    cut_out, fill, behind, in_front, grey = shot.flags.T
    (
        (own, shape, reach),
        (backdrop, _, backdrop_reach),
        (rival, rival_shape, _),
        (cover, edge, _),
    ) = (paint(pixels, shot.sightings[:, layer], shot.poses[:, layer], side) for layer in range(4))
    dyes = shot.dyes[..., None, None]
    backdrop = torch.where((backdrop_reach & column(fill | cut_out))[:, None], backdrop, MEAN)
    image = torch.where((reach & ~column(cut_out))[:, None], own, backdrop)
    image = torch.lerp(image, rival * dyes[:, 1], (rival_shape * column(behind))[:, None])
    image = torch.lerp(image, own * dyes[:, 0], shape[:, None])
    covered = edge * column(in_front)
    image = relight(torch.lerp(image, cover, covered[:, None]), shot.looks, grey)
    image = coarsen(blur(image, shot.looks), shot.coarseness, noise)
    mask = shape * (1 - covered)
    visible = mask.sum((1, 2)) / shape.sum((1, 2)).clamp(min=1)
    return View(image.clamp(0, 1), bounding_box(shape), mask, visible)
