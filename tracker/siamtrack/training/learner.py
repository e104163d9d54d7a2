"""One step of training: draw triples, take the lessons, update the weights and their average."""

import copy
import dataclasses
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from siamtrack.networks.network import Network
from siamtrack.training import cpu_layers, render_numba, render_torch
from siamtrack.training.lessons import Batch, lessons
from siamtrack.training.optimiser import Optimiser
from siamtrack.training.plan import Plan
from siamtrack.training.synthesis import Catalogue, Recipe, Renderer, Triple, draw_triple

Figures = dict[str, Tensor]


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
        if not self.on_gpu and "backbone" in trained_parts:
            # The layers up to stride 8 are most of a CPU's memory traffic.
            network.backbone.to4.requires_grad_(False)
            network.backbone.to8.requires_grad_(False)
            if self.bfloat16:
                cpu_layers.speed_up(network)
        self.optimiser = Optimiser(
            network, plan.rate, torch.bfloat16 if self.bfloat16 else torch.float32
        )
        self.lessons = {
            name: lesson for name, lesson in lessons(plan.sint_loss).items() if name in plan.parts
        }
        self.render: Renderer = render_numba.render
        self.assess: Callable[..., Figures] = self._assess
        if self.on_gpu:
            self.render = torch.compile(render_torch.render, dynamic=False)
            self.assess = torch.compile(self._assess, dynamic=False)
        self.recorded: tuple[Catalogue, Callable[[], Figures]] | None = None

    def _assess(self, triple: Triple, names: tuple[str, ...]) -> Figures:
        batch, figures = Batch(self.network, triple), {"loss": torch.zeros((), device=self.device)}
        for name in names:
            loss, figures[name] = self.lessons[name].loss(batch)
            figures["loss"] = figures["loss"] + self.lessons[name].weight * loss
        return figures

    def figures(self, catalogue: Catalogue, step: int = 0) -> Figures:
        """The joint loss on a fresh batch, and each due lesson's figure. All are due at step 0."""
        takes_turns = "attention" in self.lessons and not self.on_gpu
        due: dict[Recipe, tuple[str, ...]] = {}
        for name, lesson in self.lessons.items():
            if step % lesson.every == 0 or not takes_turns:
                due[lesson.recipe] = (*due.get(lesson.recipe, ()), name)
        figures: Figures = {}
        for recipe, names in due.items():
            if not recipe.centred:
                recipe = dataclasses.replace(recipe, side=self.plan.side)
            if not {"attention", "siamrpn", "siammask"} & set(names):
                recipe = dataclasses.replace(recipe, recent=False)
            triple = draw_triple(catalogue, self.render, recipe, self.plan.batch)
            with torch.autocast(self.device.type, torch.bfloat16, self.bfloat16, False):
                taken = self.assess(triple, names)
            figures |= taken | {"loss": taken["loss"] + figures.get("loss", 0)}
        return figures

    def _fill_gradients(self, catalogue: Catalogue, step: int) -> Figures:
        self.network.zero_grad()
        figures = self.figures(catalogue, step)
        figures["loss"].backward()
        figures["gradient"] = nn.utils.clip_grad_norm_(self.network.parameters(), 5.0)
        return {name: value.detach() for name, value in figures.items()}

    def step(self, catalogue: Catalogue, step: int) -> dict[str, float]:
        fill: Callable[[], Figures] = partial(self._fill_gradients, catalogue, step)
        if self.on_gpu:
            if self.recorded is None or self.recorded[0] is not catalogue:
                self.recorded = catalogue, record_cuda_graph(fill)
            fill = self.recorded[1]
        torch.manual_seed(self.plan.seed * 2**32 + step)  # a resumed run draws the same batches
        figures = fill()
        if figures["gradient"].isfinite():
            self.optimiser.step(step / self.plan.steps)
        if step % 4 == 0 or step == self.plan.steps:
            self._update_average(max(min(1.0, 40 / self.plan.steps), 40 / (40 + step)))
        return {name: float(value) for name, value in figures.items()}

    @torch.no_grad()
    def validate(self, catalogue: Catalogue, batches: int) -> list[dict[str, float]]:
        """The live weights' figures on the same seeded batches every time."""
        modes = [(part, part.training) for part in self.network.children()]
        self.network.eval()
        torch.manual_seed(0)
        rows = [self.figures(catalogue) for _ in range(batches)]
        for part, training in modes:
            part.train(training)
        return [{name: float(value) for name, value in row.items()} for row in rows]

    @torch.no_grad()
    def _update_average(self, share: float) -> None:
        live, slow = (
            [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
            for network in (self.network, self.average)
        )
        torch._foreach_lerp_(slow, live, share)


def record_cuda_graph(fill: Callable[[], Figures]) -> Callable[[], Figures]:
    """Record a step's few thousand small kernels once, and give a function that replays them."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            fill()
    with torch.cuda.graph(graph, stream=stream):
        figures = fill()

    def replay() -> Figures:
        graph.replay()
        return figures

    return replay
