"""One step of training: draw triples, take the losses, update the weights and their average."""

import copy
import dataclasses
import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from siamtrack.networks.network import Network
from siamtrack.runtime.cuda_graphs import LOCK, Recorded
from siamtrack.training import cpu_layers, render_numba, render_torch
from siamtrack.training.batch import Batch
from siamtrack.training.objectives import objectives
from siamtrack.training.optimiser import Optimiser
from siamtrack.training.plan import Plan
from siamtrack.training.sampling import Sampler
from siamtrack.training.scenario import Recipe
from siamtrack.training.synthesis import Renderer, draw_triple

Figures = dict[str, Tensor]
Names = tuple[str, ...]
AVERAGE_EVERY = 4  # steps
LONGEST_GRADIENT = 5.0
MOST_CLOSE_UPS = 128  # in a batch: each costs several ordinary triples


class Learner:
    def __init__(self, network: Network, trained_parts: set[str], plan: Plan) -> None:
        """`trained_parts` keep their normalisation statistics: small batches would spoil them."""
        self.plan, self.device = plan, torch.device(plan.device)
        self.on_gpu = self.device.type == "cuda"
        self.network = network.to(self.device).requires_grad_(False).eval()
        self.average = copy.deepcopy(network)
        for name in plan.parts:
            network.get_submodule(name).requires_grad_(True).train(name not in trained_parts)
        self.bfloat16 = self.on_gpu or cpu_layers.has_bfloat16()
        precision = torch.bfloat16 if self.bfloat16 else torch.float32
        if not self.on_gpu and "backbone" in trained_parts:
            # The layers up to stride 8 are most of a CPU's memory traffic.
            network.backbone.to4.requires_grad_(False)
            network.backbone.to8.requires_grad_(False)
            cpu_layers.speed_up(network, precision)
        self.optimiser = Optimiser(network, plan.rate, precision)
        self.objectives = {
            name: objective
            for name, objective in objectives(plan.sint_loss).items()
            if name in plan.parts
        }
        self.live, self.slow = (
            [tensor for tensor in weights.state_dict().values() if tensor.is_floating_point()]
            for weights in (self.network, self.average)
        )
        self.render: Renderer = render_numba.render
        if self.on_gpu:
            self._compile()
        self.recordings: dict[Names, tuple[Callable[[], Figures], Callable[[], None]]] = {}

    def _compile(self) -> None:
        """Only what every step runs: the small heads would take longer to compile than to run."""
        attention = self.network.attention
        self.render = torch.compile(render_torch.render, dynamic=False)
        self.network.backbone.compile(dynamic=False)
        attention.compile(dynamic=False)
        attention.memory = torch.compile(attention.memory, dynamic=False)  # type: ignore[method-assign]

    def use(self, sampler: Sampler | None) -> None:
        """Learn from this bank from now on. None frees the last one."""
        self.sampler = sampler
        self.recordings.clear()
        if sampler and self.on_gpu:  # the next bank will have another length
            torch._dynamo.mark_dynamic(sampler.pixels, 0)

    def _due(self, step: int) -> Names:
        alone = "attention" not in self.objectives
        return tuple(
            name for name, task in self.objectives.items() if alone or step % task.every == 0
        )

    def figures(self, sampler: Sampler, names: Names) -> Figures:
        """The joint loss of these objectives on fresh batches, and each one's figure."""
        alike: dict[Recipe, list[str]] = {}
        for name in names:
            alike.setdefault(self.objectives[name].recipe, []).append(name)
        figures = {"loss": torch.zeros((), device=self.device)}
        for recipe, group in alike.items():
            if not recipe.centred:
                recipe = dataclasses.replace(recipe, side=self.plan.side)
            if not {"attention", "siamrpn", "siammask"} & set(group):
                recipe = dataclasses.replace(recipe, recent=False)
            size = self.plan.batch if recipe.zoom == 1 else min(self.plan.batch, MOST_CLOSE_UPS)
            triple = draw_triple(sampler, self.render, recipe, size)
            with torch.autocast(self.device.type, torch.bfloat16, self.bfloat16, False):
                batch = Batch(self.network, triple)
                for name in group:
                    loss, figures[name] = self.objectives[name].loss(batch)
                    figures["loss"] = figures["loss"] + self.objectives[name].weight * loss
        return figures

    def _fill_gradients(self, names: Names) -> Figures:
        assert self.sampler
        self.network.zero_grad()
        figures = self.figures(self.sampler, names)
        figures["loss"].backward()
        figures["gradient"] = nn.utils.clip_grad_norm_(self.network.parameters(), LONGEST_GRADIENT)
        return {name: value.detach() for name, value in figures.items()}

    def step(self, step: int) -> dict[str, float]:
        names = self._due(step)
        fill: Callable[[], Figures] = partial(self._fill_gradients, names)
        update: Callable[[], None] = self.optimiser.step
        if self.on_gpu:
            fill, update = self.recordings.setdefault(names, (Recorded(fill), Recorded(update)))
        torch.manual_seed(self.plan.seed * 2**32 + step)  # a resumed run draws the same batches
        self.optimiser.schedule(step / self.plan.steps)
        with LOCK:
            figures = _numbers(fill())
            if math.isfinite(figures["gradient"]):
                update()
            elif isinstance(update, Recorded) and update.graph is None:
                del self.recordings[names]  # the two must be recorded together, on one gradient
        if step % AVERAGE_EVERY == 0 or step == self.plan.steps:
            share = max(min(1.0, 40 / self.plan.steps), 40 / (40 + step))
            torch._foreach_lerp_(self.slow, self.live, share)
        return figures

    @torch.no_grad()
    def validate(self, sampler: Sampler, batches: int) -> list[dict[str, float]]:
        """The live weights' figures on the same seeded batches every time."""
        modes = [(part, part.training) for part in self.network.children()]
        self.network.eval()
        torch.manual_seed(0)
        with torch.compiler.set_stance("force_eager"):
            rows = [_numbers(self.figures(sampler, tuple(self.objectives))) for _ in range(batches)]
        for part, training in modes:
            part.train(training)
        return rows


def _numbers(figures: Figures) -> dict[str, float]:
    return dict(zip(figures, torch.stack(list(figures.values())).tolist(), strict=True))
