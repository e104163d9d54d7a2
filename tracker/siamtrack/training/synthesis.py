"""Make training triples (first exemplar, recent exemplar, search crop) on the device."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from siamtrack.crops import EXEMPLAR
from siamtrack.training.sampling import BatchRandom, Sampler
from siamtrack.training.scenario import FIRST, RECENT, SEARCH, WIDTH, Recipe, Scenario
from siamtrack.training.shots import Shot, View

Renderer = Callable[[Tensor, Shot, int], View]
LEAST_VISIBLE = 0.15  # of the target's pixels; with fewer it counts as absent


class Triple(NamedTuple):
    first: View
    recent: View
    search: View
    present: Tensor  # False where the search crop shows some other object, or hides the target
    has_mask: Tensor
    guess: Tensor  # the tracker's own, drifted box of the target in the search crop
    earlier: tuple[View, View]  # the first and the recent view, at the recipe's zoom


class Drift:
    """How a tracker's box has gone wrong, and so how the crops that it centres are off."""

    def __init__(self, random: BatchRandom, sighting: Tensor, share: float) -> None:
        wrong = random.chance(share, 1) & random.chance(0.5, 4)
        inward = (wrong * (0.04 + 0.2 * random.normal(4))).view(-1, 2, 2)
        inward = inward * (0.55 / inward.sum(1, keepdim=True).clamp(min=0.55))
        self.edges = torch.cat([inward[:, 0], -inward[:, 1]], 1)  # in box sides
        size = sighting[:, WIDTH:].float()
        context = self.context(size * (1 - inward.sum(1)))
        self.zoom = (self.context(size) / context).log()
        self.shift = (inward[:, 1] - inward[:, 0]) / 2 * size * EXEMPLAR / context[:, None]

    @staticmethod
    def context(size: Tensor) -> Tensor:
        return (size + size.mean(1, keepdim=True)).prod(1).sqrt()

    def of(self, box: Tensor) -> Tensor:
        return box + self.edges * (box[:, 2:] - box[:, :2]).repeat(1, 2)


def _as_exemplar(view: View, zoom: float) -> View:
    """An enlarged view at an exemplar's scale. Its border stands in for what lies beyond it."""
    if zoom == 1:
        return view
    side = round(view.image.shape[2] / zoom)
    margin = (side - EXEMPLAR) // 2
    image, mask = (
        F.pad(F.interpolate(layers, (side, side), mode="bilinear"), [-margin] * 4, "replicate")
        for layers in (view.image, view.mask[:, None])
    )
    return View(image, view.box / zoom - margin, mask[:, 0], view.visible)


def draw_triple(sampler: Sampler, render: Renderer, recipe: Recipe, batch: int) -> Triple:
    random = BatchRandom(batch, sampler.pixels.device)
    scenario, normal, chance = Scenario(sampler, random, recipe), random.normal, random.chance
    start = 0 * scenario.progress

    def earlier_view(index: int, time: Tensor, drifted: float, sloppiness: float) -> View:
        drift = Drift(random, scenario.subjects[index], drifted)
        shift = sloppiness * normal(2) + drift.shift
        zoom = 0.03 * sloppiness * normal() + drift.zoom
        shot = scenario.shot(index, time, shift, zoom, 0.3 if index == RECENT else 0.2)
        view = render(sampler.pixels, shot, EXEMPLAR if recipe.zoom == 1 else recipe.side)
        return view._replace(box=drift.of(view.box) + sloppiness * normal(4))

    earlier = (earlier_view(FIRST, start, 0.0, 0.8),) * 2
    first = recent = _as_exemplar(earlier[0], recipe.zoom)
    if recipe.recent:
        earlier = earlier[0], earlier_view(RECENT, scenario.progress, recipe.recent_drifted, 2.2)
        recent = _as_exemplar(earlier[1], recipe.zoom)
    drift = Drift(random, scenario.subjects[SEARCH], recipe.drifted)
    if recipe.centred:
        shift, zoom = 3 * normal(2) + drift.shift, 0.08 * normal() + drift.zoom
    else:
        anywhere = (recipe.side - 70) * (random.uniform(2) - 0.5)
        shift = torch.where(chance(0.35, 1), 14 * normal(2), anywhere)
        zoom = torch.where(chance(0.2), 0.35, 0.17) * normal()
    search = render(sampler.pixels, scenario.shot(SEARCH, start + 1, shift, zoom, 0.5), recipe.side)
    extent = search.box[:, 2:] - search.box[:, :2]
    present = scenario.present & (extent.amin(1) > 3) & (search.visible > LEAST_VISIBLE)
    return Triple(first, recent, search, present, scenario.has_mask, drift.of(search.box), earlier)
