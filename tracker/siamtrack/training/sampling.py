"""Random draws from a bank of frames, made on the device for a whole batch at once."""

from collections.abc import Mapping

import torch
from torch import Tensor

from siamtrack.training.bank import Bank

NEAREST_TRACK, FARTHEST_TRACK = 20, 200  # places along the tracks, which are sorted by label
ROOMY = 200  # pixels on the shorter side, for a frame to serve as a backdrop


class BatchRandom:
    """Random numbers, one row a sample."""

    def __init__(self, batch: int, device: torch.device) -> None:
        self.batch, self.device = batch, device

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(self.batch, *shape, device=self.device)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.batch, *shape, device=self.device).clamp(-2.5, 2.5)

    def chance(self, share: float | Tensor, *shape: int) -> Tensor:
        return self.uniform(*shape) < share

    def sign(self, *shape: int) -> Tensor:
        return torch.where(self.chance(0.5, *shape), 1, -1)

    def pick(self, choices: Tensor) -> Tensor:
        return choices[(self.uniform() * len(choices)).long().clamp(max=len(choices) - 1)]


class Sampler:
    """A bank on the device, and the ways of drawing objects from it."""

    def __init__(self, bank: Bank, shares: Mapping[str, float], device: torch.device) -> None:
        self.pixels, self.sightings, tracks = (
            torch.as_tensor(part, device=device)
            for part in (bank.pixels, bank.sightings, bank.tracks)
        )
        self.starts, self.lengths, source, self.identities, self.scenes = tracks.T
        share = torch.tensor([shares[name] for name in bank.sources], device=device)
        weight = share[source].double() / source.bincount()[source]
        has_mask = self.sightings[self.starts, 3] > 0
        self.any_mask = bool(has_mask.any())
        # Box-only footage still has to give occluders and backdrops.
        cut_outs = has_mask if self.any_mask else ~has_mask
        self.cumulative = {False: weight.cumsum(0), True: (weight * cut_outs).cumsum(0)}
        self.cut_outs = cut_outs.nonzero()[:, 0]
        room = self.sightings[:, 1:3].amin(1)
        self.roomy = (room >= room.max().clamp(max=ROOMY)).nonzero()[:, 0]

    def target(self, random: BatchRandom, masked_only: bool) -> Tensor:
        cumulative = self.cumulative[masked_only]
        drawn = random.uniform().double() * cumulative[-1]
        return torch.searchsorted(cumulative, drawn, right=True).clamp(max=len(cumulative) - 1)

    def sighting(self, track: Tensor, moment: Tensor) -> Tensor:
        length = self.lengths[track]
        frame = torch.minimum((moment * length).long(), length - 1)
        return self.sightings[self.starts[track] + frame]

    def same_label(self, random: BatchRandom, track: Tensor) -> Tensor:
        """The nearest tracks are skipped, as they may be this object in another shot."""
        step = NEAREST_TRACK * (FARTHEST_TRACK / NEAREST_TRACK) ** random.uniform()
        return (track + step.long() * random.sign()) % len(self.starts)

    def lookalike(self, random: BatchRandom, track: Tensor) -> Tensor:
        """Often a neighbour from the same scene: it shares the light, and perhaps a uniform."""
        neighbour = (track + random.sign()) % len(self.starts)
        together = (self.scenes[neighbour] == self.scenes[track]) & random.chance(0.5)
        return torch.where(together, neighbour, self.same_label(random, track))

    def scenery(self, random: BatchRandom, ratio: Tensor | None = None) -> Tensor:
        """A sighting of the middle of some frame, `ratio` times as wide as it is tall."""
        frame = self.sightings[random.pick(self.roomy)]
        size = frame[:, 1:3].amin(1, keepdim=True).expand(-1, 2) / 4
        if ratio is not None:
            size = size * torch.stack([ratio, 1 / ratio], 1).sqrt()
        return torch.cat([frame[:, :3], 0 * frame[:, 3:4], frame[:, 1:3] / 2, size], 1)
