"""Graphs on torch and kernels in numba CUDA, on the same memory, with all targets in one batch."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numba import cuda
from safetensors.torch import load
from torch import Tensor

from siamtrack.kernels import cuda as kernels
from siamtrack.kernels.shapes import output_shape
from siamtrack.networks.graphs import GRAPHS
from siamtrack.networks.network import Network
from siamtrack.runtime.base import Array, Call, Outcome, Runtime, Steps
from siamtrack.runtime.weights import read_checked
from siamtrack.settings import CHECKPOINT

Program = Callable[..., Sequence[Tensor]]


class TorchRuntime(Runtime):
    """On the device "cpu" it needs numba's CUDA simulator, which the tests use."""

    xp = torch

    def __init__(self, weights: Path, device: str = "cuda") -> None:
        checkpoint = Path(CHECKPOINT)
        self.device, self.network = torch.device(device), Network()
        self.network.load_state_dict(
            load(read_checked(weights, checkpoint.suffix)[checkpoint.stem])
        )
        self.network.eval().requires_grad_(False).to(self.device)
        self.on_gpu = self.device.type == "cuda"
        self.recording = lru_cache(64)(self._record)
        self.lock = threading.Lock()  # a recording has one set of buffers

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

    def finish(self, tasks: Sequence[Steps[Outcome]]) -> list[Outcome]:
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
                with self.lock:
                    answers.update(zip(calls, self._batch(list(calls.values())), strict=True))
        return [outcomes[index] for index in range(len(tasks))]

    def _batch(self, calls: list[Call]) -> list[list[Array]]:
        # Batch sizes are rounded up to powers of two, so that few recordings are needed.
        padded = calls + calls[-1:] * ((1 << (len(calls) - 1).bit_length()) - len(calls))
        inputs = [
            torch.cat(parts)
            if isinstance(parts[0], Tensor)
            else torch.from_numpy(np.concatenate(parts))
            for parts in zip(*(call.inputs for call in padded), strict=True)
        ]
        replay = self.recording(calls[0].program, *((item.shape, item.dtype) for item in inputs))
        outputs = replay(*inputs)
        if calls[0].on_device:
            return [[out[at : at + 1].clone() for out in outputs] for at in range(len(calls))]
        arrays = [out.cpu().numpy() for out in outputs]
        return [[out[at : at + 1] for out in arrays] for at in range(len(calls))]

    def _record(self, program: Program, *layouts: tuple[torch.Size, torch.dtype]) -> Program:
        if not self.on_gpu:
            return lambda *inputs: program(self, *inputs)
        buffers = [torch.ones(shape, dtype=dtype, device=self.device) for shape, dtype in layouts]
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            program(self, *buffers)  # compiles and picks algorithms, which a recording cannot
        with torch.cuda.graph(graph, stream=stream):
            outputs = program(self, *buffers)

        def replay(*inputs: Tensor) -> Sequence[Tensor]:
            for buffer, values in zip(buffers, inputs, strict=True):
                buffer.copy_(values)
            graph.replay()
            return outputs

        return replay
