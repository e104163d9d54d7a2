"""The made-up shot behind each training triple: who is in it, and how they change.

Each view is the target's own frame, warped, with other objects pasted behind and in front of it,
then relit and blurred. For a real track the views start from different frames. All that varies is
one normal vector a view; the recent exemplar's lies between the first's and the search's, as a
frame between them would.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from siamtrack.training.sampling import BatchRandom, Sampler
from siamtrack.training.shots import Shot

FIRST, RECENT, SEARCH = range(3)
BIT, WIDTH, HEIGHT = 3, 6, 7  # columns of a sighting


@dataclass(frozen=True)
class Recipe:
    """What a triple shows. Shares are chances from 0 to 1."""

    side: int = 160
    centred: bool = False  # the target stays near the middle and near its size
    zoom: float = 1.0  # above 1, all three views are enlarged, and the exemplars cut from theirs
    absent: float = 0.1  # some other object stands in for the target
    covered: float = 0.05  # something hides the target, and its surroundings stay
    coarse: float = 0.3  # the target is 7 to 35 camera pixels across
    spinning: float = 0.14
    part: float = 0.06  # of stills: the target is a patch of an object
    drifted: float = 0.0  # the search crop is centred on a box that has slid or grown
    recent: bool = True  # False draws no recent exemplar: the first stands in
    oldest_recent: float = 0.3  # how early in the shot, from 0 to 1, the recent view may be
    recent_drifted: float = 0.25
    recent_occluded: float = 0.12  # and the occluder is still near in the search crop
    recent_mistaken: float = 0.04  # it shows a lookalike, which is also in the search crop
    masked_only: bool = False


def _either(chosen: Tensor, rows: Tensor, others: Tensor) -> Tensor:
    return torch.where(chosen[:, None], rows, others)


class Scenario:
    """All that the three views of each triple have in common."""

    def __init__(self, sampler: Sampler, random: BatchRandom, recipe: Recipe) -> None:
        self.sampler, self.random, self.recipe = sampler, random, recipe
        self._choose_objects()
        uniform, normal, chance = random.uniform, random.normal, random.chance
        strength = torch.where(self.real, 0.6, 1.0) * (0.4 + 0.9 * uniform())
        first, final = 0.5 * normal(4, 15), normal(4, 15) * strength[:, None, None]
        recent = torch.lerp(first, final, self.progress[:, None, None]) + 0.15 * normal(4, 15)
        self.changes = first, recent, final
        self.look, self.look_change = 0.64 * normal(12), 0.8 * normal(12) * strength[:, None]
        self.shake = chance(0.08) * (1 + 1.5 * uniform())
        self.mirror = random.sign(4).float()
        self.turned = torch.where(chance(0.12, 1), -self.mirror, self.mirror)
        # Only a mask tells the box of a turned object.
        self.heading = (chance(0.12) & self.has_mask) * uniform() * 2 * math.pi
        self.spin = (chance(recipe.spinning) & self.has_mask) * 1.2 * normal()
        # A change of background must not be what gives a mistaken exemplar away.
        cut_out = chance(torch.where(self.real, 0.12, 0.45)) | self.mistaken
        self.cut_out = cut_out & self.all_masked
        self.fill, self.grey = chance(0.7), chance(0.1)
        self.occluded = chance(recipe.recent_occluded) & (self.progress > 0)
        coarseness = (0.45 + 1.65 * uniform()).exp()
        self.coarseness = torch.where(chance(recipe.coarse), coarseness, 1.0)
        self.approach = torch.where(chance(0.35), 0.6 * normal(), 0.0)
        bearing, zero = 2 * math.pi * uniform(4), 0 * uniform()
        rival = torch.where(self.twin, 45, 30) + (recipe.side / 2 - 35) * uniform()
        distance = torch.stack([zero, 25 * uniform(), rival, 20 + 50 * uniform()], 1)
        self.place = distance[..., None] * torch.stack([bearing.cos(), bearing.sin()], 2)
        front = torch.where(self.pole, 0.35, -0.15) + 0.3 * normal()
        self.size = torch.stack([zero, 0.25 + 0.4 * uniform(), 0.2 * normal(), front], 1)
        self.dye = (0.6 * torch.nn.functional.normalize(normal(3)) + 0.15 * normal(1)).exp()

    def _choose_objects(self) -> None:
        """The target, the frames it is seen in, and the objects around it."""
        sampler, random, recipe = self.sampler, self.random, self.recipe
        uniform, chance, sighting = random.uniform, random.chance, sampler.sighting
        target = sampler.target(random, recipe.masked_only)

        def is_target(track: Tensor) -> Tensor:
            return sampler.identities[track] == sampler.identities[target]

        def bystander(alike: float) -> Tensor:
            lookalike = sampler.lookalike(random, target)
            return torch.where(chance(alike), lookalike, random.pick(sampler.cut_outs))

        frames, moment = sampler.lengths[target], uniform()
        last = (moment + 0.5 + 0.3 * (uniform() - 0.5)) % 1
        self.real = frames > 1
        progress = recipe.oldest_recent + (0.95 - recipe.oldest_recent) * uniform()
        self.progress = torch.where(chance(0.25), 0, progress)
        between = torch.where(frames > 2, self.progress, chance(0.15).float())
        other, rival, occluder = sampler.same_label(random, target), bystander(0.75), bystander(0.4)
        self.present = ~chance(recipe.absent) | is_target(other)
        self.mistaken = chance(recipe.recent_mistaken) & ~is_target(rival)
        self.subjects = [
            sighting(target, moment),
            sighting(torch.where(self.mistaken, rival, target), torch.lerp(moment, last, between)),
            sighting(torch.where(self.present, target, other), last),
        ]
        self._narrow_to_parts(chance(recipe.part) & ~self.real & ~self.mistaken)
        self.has_mask = self.subjects[SEARCH][:, BIT] > 0
        self.all_masked = (torch.stack(self.subjects)[..., BIT] > 0).all(0)
        # A twin is the target in other colours, so only colour tells them apart.
        self.twin = (chance(0.1) & self.all_masked & ~self.mistaken) | is_target(rival)
        self.pole = chance(0.2) | is_target(occluder)
        pole = sampler.scenery(random, (0.8 * random.normal() - 1.6).exp())
        self.others = [
            sampler.scenery(random),
            sighting(torch.where(self.twin, target, rival), uniform()),
            _either(self.pole, pole, sighting(occluder, uniform())),
        ]

    def _narrow_to_parts(self, chosen: Tensor) -> None:
        share = 0.3 + 0.3 * self.random.uniform(2)
        offset = (self.random.uniform(2) - 0.5) * 0.7 * (1 - share)
        for index, whole in enumerate(self.subjects):
            frame, bit, centre, size = whole.split([3, 1, 2, 2], 1)
            part = torch.cat([frame, 0 * bit, centre + offset * size, share * size], 1)
            self.subjects[index] = _either(chosen, part, whole)

    def _cover(self, sightings: Tensor, poses: Tensor) -> Tensor:
        """In some samples, make the front layer a patch of scenery laid over the whole target."""
        random, pose = self.random, poses[:, 0].clone()
        patch = self.sampler.scenery(random, sightings[:, 0, WIDTH] / sightings[:, 0, HEIGHT])
        pose[:, :2] += 4 * random.normal(2)
        pose[:, 2] += 0.15 + 0.4 * random.uniform()
        covered = random.chance(self.recipe.covered)
        sightings[:, 3] = _either(covered, patch, sightings[:, 3])
        poses[:, 3] = _either(covered, pose, poses[:, 3])
        return covered

    def shot(self, index: int, time: Tensor, shift: Tensor, zoom: Tensor, clutter: float) -> Shot:
        """One view. `shift` is in crop pixels and `zoom` in logs, both before the recipe's zoom."""
        random, change, time = self.random, self.changes[index], time[:, None]
        layer = torch.arange(4, device=random.device)
        moved_on = random.chance(0.5 * time[:, 0])
        backdrop = _either(moved_on, self.sampler.scenery(random), self.others[0])
        place = self.place * torch.where(random.chance(0.5 * time[:, None], 4, 1), -1, 1)
        if index == RECENT:
            place[:, 3] *= torch.where(self.occluded, 0.4, 1.0)[:, None]
        place = place + 10 * change[..., :2] * (layer > 0)[:, None]
        place = place + shift[:, None] * torch.where(layer == 1, 0.2, 1.0)[:, None]
        shape = [
            zoom[:, None] + self.size + math.log(self.recipe.zoom),
            0.1 * change[..., 2],
            0.11 * change[..., 3] + self.heading[:, None] + self.spin[:, None] * time,
            0.08 * change[..., 4],
            torch.where(time > 0.6, self.turned, self.mirror),
        ]
        ripples = 1.6 * change[..., 5:9], 2 * change[..., 9:13]
        poses = torch.cat([self.recipe.zoom * place, torch.stack(shape, 2), *ripples], 2)
        sightings = torch.stack([self.subjects[index], backdrop, *self.others[1:]], 1)
        behind, in_front = random.chance(clutter * (1 + self.twin)), random.chance(0.5 * clutter)
        if index == RECENT:
            behind, in_front = behind & ~self.mistaken, in_front | self.occluded
        if index == SEARCH:
            behind = behind | self.mistaken
            in_front = in_front | self.occluded | self._cover(sightings, poses)
        look = self.look + time * self.look_change + 0.15 * random.normal(12)
        look[:, 7] += self.shake * random.chance(time[:, 0] ** 2)
        plain = torch.ones_like(self.dye)
        return Shot(
            sightings,
            poses,
            torch.stack([self.cut_out, self.fill, behind, in_front, self.grey], 1),
            torch.stack([plain, _either(self.twin, self.dye, plain)], 1),
            look,
            (self.coarseness * (self.approach * time[:, 0]).exp()).clamp(1, 9),
        )
