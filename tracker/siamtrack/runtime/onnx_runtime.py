"""Graphs on ONNX Runtime and kernels in numba, on the CPU."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import onnxruntime

from siamtrack.runtime.base import Array, Runtime, Steps


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork does not inherit threads."""
    return ThreadPoolExecutor(threads, "siamtrack")


class OnnxRuntime(Runtime):
    xp = np

    def __init__(self, weights: Path, threads: int) -> None:
        super().__init__(weights)
        self.threads = threads
        self.sessions: dict[str, tuple[Callable[..., list[Array]], list[str], list[str]]] = {}
        # Targets side by side scale far better than threads inside such small layers.
        self.serial = self if threads == 1 else OnnxRuntime(weights, 1)

    def _open(self, graph: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads if graph == "backbone" else 1
        # A spinning thread would take half a core at 30 frames a second.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(
            self.weights.read(f"{graph}.onnx"), options, ["CPUExecutionProvider"]
        )
        inputs, outputs = (
            [item.name for item in items] for items in (session.get_inputs(), session.get_outputs())
        )
        self.sessions[graph] = session.run, inputs, outputs

    def run(self, graph: str, *inputs: Array) -> Sequence[Array]:
        if graph not in self.sessions:
            self._open(graph)
        run, names, outputs = self.sessions[graph]
        return run(outputs, dict(zip(names, inputs, strict=True)))

    def slide(self, operation: str, search: Array, kernel: Array) -> Array:
        from siamtrack.kernels import cpu  # numba is slow to import, and some heads never slide

        return getattr(cpu, operation)(search, kernel, same=True)

    def finish[Outcome](self, tasks: Sequence[Steps[Outcome]]) -> list[Outcome]:
        if len(tasks) == 1 or self.threads == 1:
            return [self._finish_one(task) for task in tasks]
        waiting = iter(list(enumerate(tasks)))
        share = partial(self.serial._finish_some, waiting)
        pool = _pool(self.threads - 1, os.getpid())
        others = [pool.submit(share) for _ in range(min(self.threads, len(tasks)) - 1)]
        outcomes = share()
        for other in others:
            outcomes |= other.result()
        return [outcomes[index] for index in range(len(tasks))]

    def _finish_some[Outcome](
        self, waiting: Iterator[tuple[int, Steps[Outcome]]]
    ) -> dict[int, Outcome]:
        return {index: self._finish_one(task) for index, task in waiting}

    def _finish_one[Outcome](self, task: Steps[Outcome]) -> Outcome:
        try:
            call = next(task)
            while True:
                call = task.send(call.program(self, *call.inputs))
        except StopIteration as end:
            outcome: Outcome = end.value
            return outcome
