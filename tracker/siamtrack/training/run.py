"""A whole training run: seeded steps, with a log, validation, checkpoints and resuming."""

import dataclasses
import json
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch

from siamtrack.errors import InputError, OutputError
from siamtrack.files import replacing
from siamtrack.networks.network import read_tensors, serialise, tensors_of
from siamtrack.settings import CHECKPOINT
from siamtrack.training.bank import Scene, choose_scenes, load_bank
from siamtrack.training.curves import Row, mean_row, write_curves
from siamtrack.training.learner import Learner
from siamtrack.training.optimiser import Optimiser
from siamtrack.training.plan import Plan
from siamtrack.training.sampling import Sampler
from siamtrack.training.starts import starting_network

STATE = "resume.safetensors"
HELD_OUT_EVERY, MOST_HELD_OUT = 50, 600
STEPS_A_BANK = 1000  # a set larger than memory is drawn from afresh this often
VALIDATION_BATCHES, VALIDATION_TRIPLES = 12, 2048  # whichever is less
MOST_SAVES = 20


class Training:
    def __init__(
        self,
        scenes: Sequence[Scene],
        out: Path,
        plan: Plan,
        init: Path | None = None,
        shares: Mapping[str, float] | None = None,
    ) -> None:
        """Resumes any run in `out`. A source's share is by default the root of its scene count."""
        counts = Counter(scene.source for scene in scenes)
        if unknown := set(shares or ()) - set(counts):
            raise InputError(f"no data is called {min(unknown)!r}: there is {', '.join(counts)}")
        self.shares = {name: math.sqrt(count) for name, count in counts.items()} | dict(
            shares or {}
        )
        self.out, self.plan = out, plan
        every = max(HELD_OUT_EVERY, len(scenes) // MOST_HELD_OUT)
        self.scenes = [scene for index, scene in enumerate(scenes, 1) if index % every]
        self.held_out = list(scenes[every - 1 :: every]) or self.scenes
        torch.manual_seed(plan.seed)
        network, trained_parts = starting_network(init)
        self.learner = Learner(network, trained_parts, plan)
        self.known_parts = {"backbone", *trained_parts, *plan.parts}
        self.identity = json.dumps(
            [dataclasses.asdict(plan), counts, self.shares, init and str(init.resolve())]
        )
        self.done = 0
        self.rows: list[Row] = []
        if (out / STATE).exists():
            self._resume()

    def train(self, on_step: Callable[[int], None] = lambda done: None) -> None:
        plan = self.plan
        period = max(1, min(250, plan.steps // 10), plan.steps // MOST_SAVES)
        held_out = self._sampler(self.held_out, 0, plan.memory / 4)
        streamed = 4 * sum(scene.most_pixels for scene in self.scenes) > plan.memory * 1e9
        logged = []
        if not self.rows:
            self.rows.append({"step": 0} | self._validate(held_out))
        for step in range(first := self.done + 1, plan.steps + 1):
            if step == first or (streamed and step % STEPS_A_BANK == 1):
                self.learner.use(None)  # free one bank before loading the next
                turn = (step - 1) // STEPS_A_BANK if streamed else 0
                self.learner.use(self._sampler(self.scenes, turn, plan.memory))
                self._check_masks(streamed)
            logged.append(self.learner.step(step))
            self.done = step
            if step % period == 0 or step == plan.steps:
                self.rows.append({"step": step} | mean_row(logged) | self._validate(held_out))
                logged.clear()
                self._save()
            on_step(step)

    def _check_masks(self, streamed: bool) -> None:
        """A streamed part may lack masks by chance."""
        sampler, alone = self.learner.sampler, set(self.learner.objectives) == {"siammask"}
        if alone and not streamed and sampler and not sampler.any_mask:
            raise InputError("siammask learns from masks, and this data has only boxes")

    def _sampler(self, scenes: Sequence[Scene], turn: int, gigabytes: float) -> Sampler:
        seed = (self.plan.seed, turn)
        chosen = choose_scenes(scenes, gigabytes * 1e9, seed)
        bank = load_bank(chosen, seed, torch.get_num_threads())
        return Sampler(bank, self.shares, self.learner.device)

    def _validate(self, sampler: Sampler) -> Row:
        batches = min(VALIDATION_BATCHES, math.ceil(VALIDATION_TRIPLES / self.plan.batch))
        figures = mean_row(self.learner.validate(sampler, batches))
        return {f"validation_{name}": value for name, value in figures.items()}

    def _parts(self) -> dict[str, torch.nn.Module | Optimiser]:
        learner = self.learner
        return {"live": learner.network, "average": learner.average, "optimiser": learner.optimiser}

    def _save(self) -> None:
        state = {
            f"{prefix}/{name}": tensor
            for prefix, part in self._parts().items()
            for name, tensor in part.state_dict().items()
        }
        files = {
            CHECKPOINT: serialise(tensors_of(self.learner.average, self.known_parts)),
            STATE: serialise(state, run=self.identity, rows=json.dumps(self.rows)),
        }
        self.out.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            with replacing(self.out / name) as path:
                path.write_bytes(content)
        write_curves(self.rows, self.out)

    def _resume(self) -> None:
        state, notes = read_tensors(self.out / STATE)
        if notes.get("run") != self.identity:
            raise OutputError(
                f"{self.out} holds a run with other data or settings: use a new --out"
            )
        for prefix, part in self._parts().items():
            own = (name.partition("/") for name in state)
            part.load_state_dict({n: state[f"{p}/{n}"] for p, _, n in own if p == prefix})
        self.rows = json.loads(notes["rows"])
        self.done = int(self.rows[-1]["step"])
