"""Make training triples (first exemplar, recent exemplar, search crop) on the device.

A triple is three moments of a made-up shot. Each view is the target's own frame, warped, with
other objects pasted behind and in front of it, then relit and blurred. For a real track the views
start from different frames. All that varies is one normal vector a view; the recent exemplar's
lies between the first's and the search's, as a frame between them would.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from siamtrack.crops import EXEMPLAR
from siamtrack.training.bank import Bank
from siamtrack.training.shots import Shot, View

Renderer = Callable[[Tensor, Shot, int], View]
FIRST, RECENT, SEARCH = range(3)


@dataclass(frozen=True)
class Recipe:
    """What the search view shows. Shares are chances from 0 to 1."""

    side: int = 160
    centred: bool = False  # the target stays near the middle and near its size
    zoom: float = 1.0
    absent: float = 0.1  # some other object stands in for the target
    covered: float = 0.04  # something hides the target, and its surroundings stay
    coarse: float = 0.3  # the target is 7 to 35 camera pixels across
    spinning: float = 0.14
    drifted: float = 0.0  # the tracker's box has slid to a part of the target, or grown past it
    masked_only: bool = False
    recent: bool = True  # False draws no recent exemplar: the first stands in


class Triple(NamedTuple):
    first: View
    recent: View
    search: View
    present: Tensor  # False where the search crop shows some other object
    has_mask: Tensor
    guess: Tensor  # the tracker's own, drifted box of the target in the search crop


class Dice:
    """Random numbers, one row a sample."""

    def __init__(self, batch: int, device: torch.device) -> None:
        self.batch, self.device = batch, device

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(self.batch, *shape, device=self.device)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.batch, *shape, device=self.device).clamp(-2.5, 2.5)

    def chance(self, share: float | Tensor, *shape: int) -> Tensor:
        return self.uniform(*shape) < share

    def pick(self, choices: Tensor) -> Tensor:
        return choices[(self.uniform() * len(choices)).long().clamp(max=len(choices) - 1)]


class Catalogue:
    """A bank on the device, and the ways of drawing objects from it."""

    def __init__(self, bank: Bank, shares: Mapping[str, float], device: torch.device) -> None:
        self.pixels, self.sightings, self.tracks = (
            torch.as_tensor(part, device=device)
            for part in (bank.pixels, bank.sightings, bank.tracks)
        )
        source = self.tracks[:, 2]
        share = torch.tensor([shares[name] for name in bank.sources], device=device)
        weight = share[source].double() / source.bincount()[source]
        has_mask = self.sightings[self.tracks[:, 0], 3] > 0
        self.any_mask = bool(has_mask.any())
        # Box-only footage still has to give occluders and backdrops.
        cut_outs = has_mask if self.any_mask else ~has_mask
        self.cumulative = {False: weight.cumsum(0), True: (weight * cut_outs).cumsum(0)}
        self.cut_outs = cut_outs.nonzero()[:, 0]
        room = self.sightings[:, 1:3].amin(1)
        self.roomy = (room >= room.max().clamp(max=200)).nonzero()[:, 0]

    def target(self, dice: Dice, masked_only: bool) -> Tensor:
        cumulative = self.cumulative[masked_only]
        drawn = torch.searchsorted(cumulative, dice.uniform().double() * cumulative[-1], right=True)
        return drawn.clamp(max=len(cumulative) - 1)

    def sight(self, track: Tensor, moment: Tensor) -> Tensor:
        start, count = self.tracks[track, 0], self.tracks[track, 1]
        return self.sightings[start + torch.minimum((moment * count).long(), count - 1)]

    def same_label(self, dice: Dice, track: Tensor) -> Tensor:
        """Tracks are sorted by label; the nearest are skipped, as they may share the picture."""
        step = (8 + 12 * dice.uniform()).long() * torch.where(dice.chance(0.5), 1, -1)
        return (track + step) % len(self.tracks)

    def backdrop(self, dice: Dice) -> Tensor:
        frame = self.sightings[dice.pick(self.roomy)]
        quarter = frame[:, 1:3].amin(1, keepdim=True).expand(-1, 2) / 4
        return torch.cat([frame[:, :4], frame[:, 1:3] / 2, quarter], 1)


class Story:
    """All that the three views of each triple have in common."""

    def __init__(self, catalogue: Catalogue, dice: Dice, recipe: Recipe) -> None:
        self.catalogue, self.dice, self.recipe = catalogue, dice, recipe
        self.cast()
        uniform, normal, chance = dice.uniform, dice.normal, dice.chance
        strength = torch.where(self.real, 0.6, 1.0) * (0.4 + 0.9 * uniform())
        first, final = 0.5 * normal(4, 15), normal(4, 15) * strength[:, None, None]
        recent = torch.lerp(first, final, self.progress[:, None, None]) + 0.15 * normal(4, 15)
        self.changes = first, recent, final
        self.look, self.look_change = 0.64 * normal(12), 0.8 * normal(12) * strength[:, None]
        self.shake = chance(0.08) * (1 + 1.5 * uniform())
        self.mirror = torch.where(chance(0.5, 4), 1.0, -1.0)
        self.turned = torch.where(chance(0.12, 1), -self.mirror, self.mirror)
        # Only a mask tells the box of a turned object.
        self.heading = (chance(0.12) & self.has_mask) * uniform() * 2 * math.pi
        self.spin = (chance(recipe.spinning) & self.has_mask) * 1.2 * normal()
        self.cut_out = chance(torch.where(self.real, 0.1, 0.4)) & self.all_masked
        self.fill, self.grey = chance(0.7), chance(0.1)
        coarseness = (0.45 + 1.65 * uniform()).exp()
        self.coarseness = torch.where(chance(recipe.coarse), coarseness, 1.0)
        self.approach = torch.where(chance(0.35), 0.6 * normal(), 0.0)
        bearing, zero = 2 * math.pi * uniform(4), 0 * uniform()
        rival = torch.where(self.twin, 45, 30) + (recipe.side / 2 - 35) * uniform()
        distance = torch.stack([zero, 25 * uniform(), rival, 22 + 50 * uniform()], 1)
        self.place = distance[..., None] * torch.stack([bearing.cos(), bearing.sin()], 2)
        sizes = [zero, 0.25 + 0.4 * uniform(), 0.2 * normal(), -0.25 + 0.3 * normal()]
        self.size = torch.stack(sizes, 1)
        self.dye = (0.6 * torch.nn.functional.normalize(normal(3)) + 0.15 * normal(1)).exp()

    def cast(self) -> None:
        """Choose the target, the frames it is seen in, and the objects around it."""
        catalogue, dice = self.catalogue, self.dice
        uniform, chance, sight = dice.uniform, dice.chance, catalogue.sight
        target = catalogue.target(dice, self.recipe.masked_only)
        frames, other = catalogue.tracks[target, 1], catalogue.same_label(dice, target)
        moment = uniform()
        last = (moment + 0.5 + 0.3 * (uniform() - 0.5)) % 1
        self.real = frames > 1
        self.progress = torch.where(chance(0.3), 0, 0.3 + 0.6 * uniform())
        between = torch.where(frames > 2, self.progress, chance(0.15).float())
        identity = catalogue.tracks[:, 3]
        self.present = ~chance(self.recipe.absent) | (identity[other] == identity[target])
        stranger = catalogue.same_label(dice, target)
        self.subjects = [
            sight(target, moment),
            sight(torch.where(chance(0.04), stranger, target), torch.lerp(moment, last, between)),
            sight(torch.where(self.present, target, other), last),
        ]
        self.has_mask = self.subjects[2][:, 3] > 0
        self.all_masked = (torch.stack(self.subjects)[..., 3] > 0).all(0)
        # A twin is the target in other colours, so only colour tells them apart.
        lookalike = catalogue.same_label(dice, target)
        lookalike = torch.where(chance(0.7), lookalike, dice.pick(catalogue.cut_outs))
        self.twin = (chance(0.1) & self.all_masked) | (identity[lookalike] == identity[target])
        self.others = [
            catalogue.backdrop(dice),
            sight(torch.where(self.twin, target, lookalike), uniform()),
            sight(dice.pick(catalogue.cut_outs), uniform()),
        ]

    def cover(self, sightings: Tensor, poses: Tensor) -> Tensor:
        """In some samples, make the front layer a patch of scenery laid over the whole target."""
        dice = self.dice
        patch, pose = self.catalogue.backdrop(dice), poses[:, 0].clone()
        patch[:, 3] = 0
        shape = (sightings[:, 0, 6] / sightings[:, 0, 7]).sqrt()
        patch[:, 6:] *= torch.stack([shape, 1 / shape], 1)
        pose[:, :2] += 4 * dice.normal(2)
        pose[:, 2] += 0.15 + 0.4 * dice.uniform()
        covered = dice.chance(self.recipe.covered)
        sightings[:, 3] = torch.where(covered[:, None], patch, sightings[:, 3])
        poses[:, 3] = torch.where(covered[:, None], pose, poses[:, 3])
        return covered

    def shot(self, index: int, time: Tensor, shift: Tensor, zoom: Tensor, clutter: float) -> Shot:
        dice, change, time = self.dice, self.changes[index], time[:, None]
        layer = torch.arange(4, device=dice.device)
        spread = self.recipe.zoom if index == SEARCH else 1
        moved_on = dice.chance(0.5 * time, 1)
        backdrop = torch.where(moved_on, self.catalogue.backdrop(dice), self.others[0])
        crossed = torch.where(dice.chance(0.5 * time[:, None], 4, 1), -1, 1)
        scattered = spread * self.place * crossed + 10 * change[..., :2] * (layer > 0)[:, None]
        shape = [
            zoom[:, None] + self.size,
            0.1 * change[..., 2],
            0.11 * change[..., 3] + self.heading[:, None] + self.spin[:, None] * time,
            0.08 * change[..., 4],
            torch.where(time > 0.6, self.turned, self.mirror),
        ]
        pose = [
            shift[:, None] * torch.where(layer == 1, 0.2, 1.0)[:, None] + scattered,
            torch.stack(shape, 2),
            1.6 * change[..., 5:9],
            2 * change[..., 9:13],
        ]
        sightings, poses = (
            torch.stack([self.subjects[index], backdrop, *self.others[1:]], 1),
            torch.cat(pose, 2),
        )
        behind, in_front = dice.chance(clutter * (1 + self.twin)), dice.chance(0.55 * clutter)
        if index == SEARCH:
            in_front = in_front | self.cover(sightings, poses)
        look = self.look + time * self.look_change + 0.15 * dice.normal(12)
        look[:, 7] += self.shake * dice.chance(time[:, 0] ** 2)
        plain = torch.ones_like(self.dye)
        return Shot(
            sightings,
            poses,
            torch.stack([self.cut_out, self.fill, behind, in_front, self.grey], 1),
            torch.stack([plain, torch.where(self.twin[:, None], self.dye, plain)], 1),
            look,
            (self.coarseness * (self.approach * time[:, 0]).exp()).clamp(1, 9),
        )


class Drift:
    """How a tracker's box has gone wrong, and so how the crops that it centres are off."""

    def __init__(self, dice: Dice, sighting: Tensor, share: float) -> None:
        wrong = dice.chance(share, 1) & dice.chance(0.5, 4)
        inward = (wrong * (0.04 + 0.2 * dice.normal(4))).view(-1, 2, 2)
        inward = inward * (0.55 / inward.sum(1, keepdim=True).clamp(min=0.55))
        self.edges = torch.cat([inward[:, 0], -inward[:, 1]], 1)  # in box sides
        size = sighting[:, 6:].float()
        context = self.context(size * (1 - inward.sum(1)))
        self.zoom = (self.context(size) / context).log()
        self.shift = (inward[:, 1] - inward[:, 0]) / 2 * size * EXEMPLAR / context[:, None]

    @staticmethod
    def context(size: Tensor) -> Tensor:
        return (size + size.mean(1, keepdim=True)).prod(1).sqrt()

    def of(self, box: Tensor) -> Tensor:
        return box + self.edges * (box[:, 2:] - box[:, :2]).repeat(1, 2)


def draw_triple(catalogue: Catalogue, render: Renderer, recipe: Recipe, batch: int) -> Triple:
    dice = Dice(batch, catalogue.pixels.device)
    story, normal, pixels = Story(catalogue, dice, recipe), dice.normal, catalogue.pixels
    start = 0 * story.progress
    drift = Drift(dice, story.subjects[SEARCH], recipe.drifted)
    misled = dice.chance(0.7, 1)  # the exemplar was cut after the drift
    shift, zoom = (
        0.7 * normal(2) + misled * drift.shift,
        0.02 * normal() + misled[:, 0] * drift.zoom,
    )
    first = render(pixels, story.shot(FIRST, start, shift, zoom, 0.2), EXEMPLAR)
    box = torch.where(misled, drift.of(first.box), first.box)
    recent = first = first._replace(box=box + normal(4))
    if recipe.recent:
        shot = story.shot(RECENT, story.progress, 2.5 * normal(2), 0.07 * normal(), 0.3)
        recent = render(pixels, shot, EXEMPLAR)
        recent = recent._replace(box=recent.box + 3 * normal(4))
    anywhere = (recipe.side - 70) * (dice.uniform(2) - 0.5)
    shift, zoom = torch.where(dice.chance(0.35, 1), 14 * normal(2), anywhere), 0.2 * normal()
    if recipe.centred:
        shift, zoom = recipe.zoom * (3 * normal(2) + drift.shift), 0.08 * normal() + drift.zoom
    shot = story.shot(SEARCH, start + 1, shift, zoom + math.log(recipe.zoom), 0.5)
    search = render(pixels, shot, recipe.side)
    extent = search.box[:, 2:] - search.box[:, :2]
    visible = (extent.amin(1) > 3) & (search.mask.sum((1, 2)) > 0.09 * extent[:, 0] * extent[:, 1])
    present = story.present & visible
    return Triple(first, recent, search, present, story.has_mask, drift.of(search.box))
