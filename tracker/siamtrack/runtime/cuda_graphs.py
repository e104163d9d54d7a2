"""Record a function's many small kernels once, and replay them with one launch."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

# torch allows one capture at a time in a process, and all recordings share their memory.
LOCK = threading.RLock()


@cache
def _shared() -> tuple[Any, torch.cuda.Stream]:
    """Memory is reused only within one pool and one stream."""
    return torch.cuda.MemPool(), torch.cuda.Stream()


class Recorded[Output]:
    """The first call runs plainly, since compiling cannot be recorded. The second records.

    `function` must read the same tensors every time. Hold `LOCK` until the outputs have been read:
    any other recording may overwrite them.
    """

    def __init__(self, function: Callable[[], Output]) -> None:
        self.function, self.warm = function, False
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> Output:
        pool, stream = _shared()
        if not self.warm:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                output = self.function()
            stream.synchronize()
            self.warm = True
            return output
        if self.graph is None:
            graph = torch.cuda.CUDAGraph()
            # `torch.cuda.graph` would first collect garbage and empty the cache, stalling a frame.
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                graph.capture_begin(pool.id, capture_error_mode="thread_local")
                try:
                    self.output = self.function()
                finally:
                    graph.capture_end()
            torch.cuda.current_stream().wait_stream(stream)
            self.graph = graph
        self.graph.replay()
        return self.output
