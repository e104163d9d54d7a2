"""What a renderer is told, and what it gives back."""

from typing import NamedTuple

from torch import Tensor


class Shot(NamedTuple):
    """A batch of views to draw. Layers: target, backdrop, an object behind it, one in front.

    A pose is shift x and y in crop pixels, log scale, log aspect, angle, shear, mirror (+1 or -1)
    and eight ripple terms. A look is twelve normal numbers: exposure, gamma, contrast, saturation,
    light across and down, softness, shake, three tints and the shake's direction.
    """

    sightings: Tensor  # [batch, 4, 8]
    poses: Tensor  # [batch, 4, 15]
    flags: Tensor  # [batch, 5]: cut the target out, fill the border, behind, in front, grey
    dyes: Tensor  # [batch, 2, 3]: colour gains of the target and of the object behind it
    looks: Tensor  # [batch, 12]
    coarseness: Tensor  # [batch]: crop pixels in one pixel of the made-up camera


class View(NamedTuple):
    image: Tensor  # [batch, 3, side, side]
    box: Tensor
    mask: Tensor  # the target's visible pixels
    visible: Tensor  # [batch]: their share of all its pixels
