"""Graphs on torch and kernels in numba CUDA, on the same memory, with all targets in one batch."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import cuda
from safetensors.torch import load
from torch import Tensor

from siamtrack.kernels import cuda as kernels
from siamtrack.kernels.shapes import output_shape
from siamtrack.networks.graphs import GRAPHS
from siamtrack.networks.layers import fuse_norms
from siamtrack.networks.network import network_from
from siamtrack.runtime.base import Array, Call, Runtime, Steps
from siamtrack.runtime.cuda_graphs import LOCK, Recorded
from siamtrack.settings import CHECKPOINT

# One for each program, window shape and batch size. They share their memory, so many are cheap.
MOST_RECORDINGS = 1024


class Recording(NamedTuple):
    inputs: list[Tensor]
    replay: Callable[[], Sequence[Tensor]]


class TorchRuntime(Runtime):
    """On the device "cpu" it needs numba's CUDA simulator, which the tests use."""

    xp = torch

    def __init__(self, weights: Path, device: str = "cuda") -> None:
        super().__init__(weights)
        self.device = torch.device(device)
        self.network, _ = network_from(load(self.weights.read(CHECKPOINT)), weights / CHECKPOINT)
        fuse_norms(self.network.requires_grad_(False))
        self.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.on_gpu = self.device.type == "cuda"
        self.recording = lru_cache(MOST_RECORDINGS)(self._prepare)

    def run(self, graph: str, *inputs: Array) -> Sequence[Array]:
        return GRAPHS[graph](self.network, *inputs)

    def slide(self, operation: str, search: Array, kernel: Array) -> Array:
        shape = output_shape(search.shape, kernel.shape, True, operation == "depthwise_correlate")
        tensors = search.contiguous(), kernel.contiguous(), search.new_empty(shape)
        if self.on_gpu:
            stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream)
            views = [cuda.as_cuda_array(tensor, sync=False) for tensor in tensors]
        else:
            stream, views = 0, [tensor.numpy() for tensor in tensors]
        getattr(kernels, operation)(*views[:2], same=True, out=views[2], stream=stream)
        return tensors[2]

    def finish[Outcome](self, tasks: Sequence[Steps[Outcome]]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        answers: dict[int, Any] = dict.fromkeys(range(len(tasks)))
        while answers:
            alike: dict[object, dict[int, Call]] = defaultdict(dict)
            for index, answer in answers.items():
                try:
                    call = tasks[index].send(answer)
                    alike[call.program, *(item.shape for item in call.inputs)][index] = call
                except StopIteration as end:
                    outcomes[index] = end.value
            answers = {}
            for calls in alike.values():
                with LOCK:
                    answers.update(zip(calls, self._batch(list(calls.values())), strict=True))
        return [outcomes[index] for index in range(len(tasks))]

    def _batch(self, calls: list[Call]) -> list[tuple[Array, ...]]:
        count, (program, example, on_device) = len(calls), calls[0]
        # Batch sizes are rounded up to powers of two, so that few recordings are needed.
        size = 1 << (count - 1).bit_length()
        recording = self.recording(program, size, *((item.shape, item.dtype) for item in example))
        columns = zip(*(call.inputs for call in calls), strict=True)
        for buffer, parts in zip(recording.inputs, columns, strict=True):
            if isinstance(parts[0], Tensor):
                torch.cat(parts, out=buffer[:count])
            else:
                buffer[:count].copy_(torch.from_numpy(np.concatenate(parts)))
        outputs = [output[:count] for output in recording.replay()]
        if on_device:
            return list(zip(*(output.clone().split(1) for output in outputs), strict=True))
        return list(zip(*(output.cpu().numpy()[:, None] for output in outputs), strict=True))

    def _prepare(self, program: Callable[..., Any], size: int, *layouts: Any) -> Recording:
        inputs = [
            torch.ones(size, *shape[1:], dtype=_torch_type(kind), device=self.device)
            for shape, kind in layouts
        ]
        run = partial(program, self, *inputs)
        return Recording(inputs, Recorded(run) if self.on_gpu else run)


def _torch_type(kind: torch.dtype | np.dtype) -> torch.dtype:
    return kind if isinstance(kind, torch.dtype) else torch.from_numpy(np.empty(0, kind)).dtype
