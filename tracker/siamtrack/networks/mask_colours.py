"""The odds that earlier masks give each colour.

Pictures are [batch, 3, height, width] at stride 2, from 0 to 1.
"""

import torch
from torch import Tensor

LEVELS = 16  # bins a channel
RARE = 1e-4  # of the pixels; a rarer colour says little
BLUR = 0.7  # levels; the deviation over which a colour counts for its neighbours


def _bins(picture: Tensor) -> Tensor:
    levels = (picture * (LEVELS - 0.01)).floor().flatten(2)
    red, green, blue = levels.split(1, 1)
    return ((red * LEVELS + green) * LEVELS + blue)[:, 0].long()


def colour_table(picture: Tensor, mask: Tensor) -> Tensor:
    """For each colour, from -1 if it is seen only outside the mask to 1 if only inside."""
    bins = _bins(picture[:, :, ::2, ::2])[:, None].expand(-1, 2, -1)
    shares = torch.cat([mask, 1 - mask], 1).flatten(2)
    shares = shares / (shares.sum(2, keepdim=True) + 1)
    counts = shares.new_zeros(shares.shape[0], 2, LEVELS**3).scatter_add(2, bins, shares)
    levels = torch.arange(LEVELS, dtype=torch.float32, device=mask.device)
    blur = (-0.5 * ((levels[:, None] - levels) / BLUR).square()).softmax(1)
    for _ in range(3):  # along each channel in turn
        counts = (counts.reshape(-1, LEVELS**2, LEVELS) @ blur).transpose(1, 2)
    inside, outside = counts.float().reshape(-1, 2, LEVELS**3).unbind(1)
    return (inside - outside) / (inside + outside + RARE)


def colour_odds(picture: Tensor, *tables: Tensor) -> Tensor:
    """Each pixel's entry in each table: [batch, tables, height, width]."""
    bins = _bins(picture)
    odds = torch.stack([table.gather(1, bins) for table in tables], 1)
    return odds.view(-1, len(tables), *picture.shape[2:])
