"""`render_torch` for CPUs: the same pictures several times faster, with numba and OpenCV."""

import math
from functools import cache

import cv2
import numpy as np
import torch
from numba import float32 as f32
from numpy import ndarray
from torch import Tensor

from siamtrack.crops import EXEMPLAR
from siamtrack.kernels.compiler import kernel
from siamtrack.networks.backbone import MEAN
from siamtrack.training.shots import Shot, View


@kernel
def warp_grid(pose: ndarray, w: float, h: float, side: int) -> ndarray:
    """Offsets from the object's centre, in frame pixels, at every eighth crop pixel."""
    dx, dy, scale, aspect, angle, shear, mirror = pose[:7]
    ripple, step = pose[7:], math.sqrt((w + (w + h) / 2) * (h + (w + h) / 2)) / EXEMPLAR
    grid = np.empty((side // 8 + 1, side // 8 + 1, 2), np.float32)
    for i in range(len(grid)):
        for j in range(len(grid)):
            a = (8 * j + 0.5 - side / 2 - dx) / math.exp(scale + aspect)
            b = (8 * i + 0.5 - side / 2 - dy) / math.exp(scale - aspect)
            x = (a * math.cos(angle) + b * (math.sin(angle) + shear)) * mirror
            y = b * math.cos(angle) - a * math.sin(angle)
            wave_x = ripple[0] * math.sin(y / 13 + ripple[4])
            wave_x += ripple[1] * math.sin(x / 17 + y / 29 + ripple[5])
            wave_y = ripple[2] * math.sin(x / 13 + ripple[6])
            wave_y += ripple[3] * math.sin(y / 17 - x / 29 + ripple[7])
            grid[i, j, 0], grid[i, j, 1] = step * (x + wave_x), step * (y + wave_y)
    return grid


@kernel
def paint(pixels: ndarray, sighting: ndarray, pose: ndarray, alone: bool, layer: ndarray) -> None:
    """Fill [side, side, 5] with RGB, the object's shape and where the frame reaches."""
    offset, width, height = int(sighting[0]), int(sighting[1]), int(sighting[2])
    bit, cx, cy = int(sighting[3]), f32(sighting[4] - 0.5), f32(sighting[5] - 0.5)
    w, h, one = f32(sighting[6]), f32(sighting[7]), f32(1)
    grid = warp_grid(pose, w, h, len(layer))
    for i in range(len(layer)):
        row = grid[i >> 3] + (grid[(i >> 3) + 1] - grid[i >> 3]) * f32((i & 7) / 8)
        for j in range(len(layer)):
            cell, part = j >> 3, f32(j & 7) * f32(0.125)
            u = row[cell, 0] + (row[cell + 1, 0] - row[cell, 0]) * part
            v = row[cell, 1] + (row[cell + 1, 1] - row[cell, 1]) * part
            x, y = u + cx, v + cy
            reach = -0.5 < x < width - 0.5 and -0.5 < y < height - 0.5
            layer[i, j, 3], layer[i, j, 4] = 0, reach
            if not reach or (alone and (abs(u) > w / 2 + 2 or abs(v) > h / 2 + 2)):
                continue
            left, top = int(x + one) - 1, int(y + one) - 1
            fx, fy = x - f32(left), y - f32(top)
            x0, x1 = max(left, 0), min(left + 1, width - 1)
            y0, y1 = offset + max(top, 0) * width, offset + min(top + 1, height - 1) * width
            p0, p1, p2, p3 = pixels[y0 + x0], pixels[y0 + x1], pixels[y1 + x0], pixels[y1 + x1]
            w0, w1, w2, w3 = (one - fx) * (one - fy), fx * (one - fy), (one - fx) * fy, fx * fy
            for c in range(3):
                above = w0 * f32((p0 >> 8 * c) & 255) + w1 * f32((p1 >> 8 * c) & 255)
                below = w2 * f32((p2 >> 8 * c) & 255) + w3 * f32((p3 >> 8 * c) & 255)
                layer[i, j, c] = (above + below) * f32(1 / 255)
            if bit:
                above = w0 * f32(p0 >> 24 & bit != 0) + w1 * f32(p1 >> 24 & bit != 0)
                below = w2 * f32(p2 >> 24 & bit != 0) + w3 * f32(p3 >> 24 & bit != 0)
                layer[i, j, 3] = above + below
            else:
                layer[i, j, 3] = (2 * u / w) ** 4 + (2 * v / h) ** 4 < 1


@kernel
def compose(
    pixels: ndarray,
    sightings: ndarray,
    poses: ndarray,
    flags: ndarray,
    dyes: ndarray,
    look: ndarray,
    layers: ndarray,
    image: ndarray,
    mask: ndarray,
) -> tuple[int, int, int, int]:
    """Stack and relight one view's layers; returns the target's corners."""
    (cut_out, fill, behind, in_front, grey), side = flags, len(mask)
    paint(pixels, sightings[0], poses[0], cut_out, layers[0])
    backdrop = cut_out or (fill and not layers[0, :, :, 4].all())
    for layer, wanted in ((1, backdrop), (2, behind), (3, in_front)):
        if wanted:
            paint(pixels, sightings[layer], poses[layer], layer > 1, layers[layer])
    axis = (np.arange(side) - side / 2) / EXEMPLAR
    gamma = (np.maximum(np.arange(1025) / 1024, 1e-3) ** math.exp(0.2 * look[1])).astype(np.float32)
    across = np.exp(0.18 * look[4] * axis).astype(np.float32)
    down = (1024 * np.exp(0.22 * look[0] + 0.18 * look[5] * axis)).astype(np.float32)
    tint, mean = np.exp(0.06 * look[8:11]).astype(np.float32), f32(MEAN)
    saturation = f32(0.0 if grey else math.exp(0.25 * look[3]))
    contrast = f32(math.exp(0.15 * look[2] - 0.05))
    x1, y1, x2, y2 = side, side, 0, 0
    for i in range(side):
        for j in range(side):
            own, luma = layers[0, i, j, 3], f32(0)
            rival, cover = layers[2, i, j, 3] * f32(behind), layers[3, i, j, 3] * f32(in_front)
            for c in range(3):
                value = layers[1, i, j, c] if backdrop and layers[1, i, j, 4] else mean
                if layers[0, i, j, 4] and not cut_out:
                    value = layers[0, i, j, c]
                value += (layers[2, i, j, c] * dyes[1, c] - value) * rival
                value += (layers[0, i, j, c] * dyes[0, c] - value) * own
                value += (layers[3, i, j, c] - value) * cover
                image[i, j, c] = gamma[
                    max(0, min(int(value * across[j] * down[i] * tint[c]), 1024))
                ]
                luma += image[i, j, c] * f32(1 / 3)
            for c in range(3):
                coloured = luma + (image[i, j, c] - luma) * saturation
                image[i, j, c] = mean + (coloured - mean) * contrast
            mask[i, j] = own * (f32(1) - cover)
            if own > 0.5:
                x1, y1, x2, y2 = min(x1, j), min(y1, i), max(x2, j + 1), max(y2, i + 1)
    return x1, y1, x2, y2


def blur(image: ndarray, look: list[float]) -> None:
    soft, length, angle = min(look[6] - 0.6, 1.0), min(look[7] - 0.9, 1.5) * 8, 2 * look[11]
    if soft > 0:
        blurred = cv2.blur(image, (5, 5), borderType=cv2.BORDER_REPLICATE)
        cv2.addWeighted(image, 1 - soft, blurred, soft, 0, image)
    if length > 0.5:
        side, padded = len(image), cv2.copyMakeBorder(image, 12, 12, 12, 12, cv2.BORDER_REPLICATE)
        taps = [
            (12 + round(tap * math.sin(angle)), 12 + round(tap * math.cos(angle)))
            for tap in np.linspace(-length, length, 9)
        ]
        image[:] = sum(padded[y : y + side, x : x + side] for y, x in taps) / 9


@cache
def noise_table() -> ndarray:
    """Slices of one table are much cheaper than fresh normal numbers."""
    return np.random.default_rng(0).standard_normal(2_000_000, np.float32)


def coarsen(image: ndarray, coarseness: float, noise: float) -> None:
    side, count = len(image), round(len(image) / coarseness)
    level, start = torch.rand(2).tolist()
    small = cv2.resize(image, (count, count), interpolation=cv2.INTER_AREA)
    grain = noise_table()[int(start * (len(noise_table()) - small.size)) :][: small.size]
    cv2.resize(
        cv2.scaleAdd(grain.reshape(small.shape), noise * level**3, small), (side, side), image
    )


def render(pixels: Tensor, shot: Shot, side: int, noise: float = 0.03) -> View:
    images = np.empty((len(shot.poses), side, side, 3), np.float32)
    masks, boxes, visible = np.empty(images.shape[:3], np.float32), [], []
    layers = np.zeros((4, side, side, 5), np.float32)
    for image, mask, *view, look, coarseness in zip(
        images, masks, *(part.numpy() for part in shot), strict=True
    ):
        sightings, poses, flags, dyes = view
        boxes.append(
            compose(pixels.numpy(), sightings, poses, flags, dyes, look, layers, image, mask)
        )
        visible.append(float(mask.sum() / max(1, layers[0, :, :, 3].sum())))
        blur(image, look.tolist())
        coarsen(image, float(coarseness), noise)
    pictures = torch.from_numpy(images).clamp_(0, 1).permute(0, 3, 1, 2)
    return View(
        pictures, torch.tensor(boxes).float(), torch.from_numpy(masks), torch.tensor(visible)
    )
