"""Pixel-wise correlation with two exemplars, the first and a recent one; anchor-free boxes."""

import torch
from torch import Tensor, nn

from siamtrack.crops import TARGET
from siamtrack.networks.layers import (
    WIDTH,
    ConvNorm,
    InvertedBottleneck,
    box_coverage,
    cell_centres,
    tower,
)

HEADS, DEPTH = 3, 3
HEAD_WIDTH = WIDTH // HEADS


class AttentionBlock(nn.Module):
    """Correlate every search cell with every exemplar cell, read what matched, then mix locally."""

    def __init__(self) -> None:
        super().__init__()
        self.key_value = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH))
        self.no_match = nn.Parameter(torch.zeros(1, 1, 2 * WIDTH))
        self.query = ConvNorm(WIDTH, WIDTH, relu=False)
        self.read = ConvNorm(WIDTH, WIDTH, relu=False)
        self.mix = InvertedBottleneck(WIDTH, WIDTH, 5, 0, 2)

    def memory(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Keys [batch, heads, width, tokens] and values [batch, heads, tokens, width]."""
        both = torch.cat([self.key_value(tokens), self.no_match.expand(tokens.shape[0], -1, -1)], 1)
        keys, values = both.view(-1, both.shape[1], 2, HEADS, HEAD_WIDTH).unbind(2)
        return keys.permute(0, 2, 3, 1) * HEAD_WIDTH**-0.5, values.transpose(1, 2)

    def forward(self, x: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        cells = self.query(x).permute(0, 2, 3, 1)
        query = cells.reshape(cells.shape[0], -1, HEADS, HEAD_WIDTH).transpose(1, 2)
        matched = ((query @ keys).softmax(3) @ values).transpose(1, 2).reshape_as(cells)
        return self.mix(x + self.read(matched.permute(0, 3, 1, 2)))


class SiamAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.inside = nn.Conv2d(1, WIDTH, 3, padding=1)
        self.position = nn.Parameter(0.2 * torch.randn(2, WIDTH, 7, 7))
        self.context = nn.Sequential(*(InvertedBottleneck(WIDTH, WIDTH, 5, 3, 2) for _ in range(2)))
        self.blocks = nn.ModuleList(AttentionBlock() for _ in range(DEPTH))
        self.scores = tower(1, -4.0)
        self.edges = tower(4, 1.0)

    def memory(self, exemplars: Tensor, boxes: Tensor) -> list[Tensor]:
        """Each block's keys and values, from stride-16 maps ordered first, recent, first..."""
        marked = exemplars + self.inside(box_coverage(boxes, exemplars, 16))
        marked = (marked.reshape(-1, 2, WIDTH, 7, 7) + self.position).flatten(0, 1)
        tokens = (exemplars + self.context(marked)).permute(0, 2, 3, 1).reshape(-1, 98, WIDTH)
        blocks: list[AttentionBlock] = list(self.blocks)  # type: ignore[arg-type]
        return [part for block in blocks for part in block.memory(tokens)]

    def forward(self, search: Tensor, *memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Score logits, distances to the four edges in half targets, and the correlated map."""
        for index, block in enumerate(self.blocks):
            search = block(search, *memory[2 * index : 2 * index + 2])
        return self.scores(search).float(), self.edges(search).float(), search


def boxes_from_edges(edges: Tensor) -> Tensor:
    """Corners [batch, 1, 4, h, w] in crop pixels."""
    reach, centres = edges * (TARGET / 2), cell_centres(edges, 16)
    return torch.cat([centres - reach[:, :2], centres + reach[:, 2:]], 1)[:, None]
