"""Choose a runtime for a tracker's settings. Trackers with the same weights share one."""

import threading
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from siamtrack.errors import InputError
from siamtrack.runtime.base import Runtime
from siamtrack.runtime.onnx_runtime import OnnxRuntime
from siamtrack.runtime.weights import fingerprint
from siamtrack.settings import Settings

LOOP_HEADS = "attention", "siamfc"  # re-detection uses these, whichever head tracks
_LOADING = threading.Lock()  # or threads that start together would each make a runtime


def require_gpu() -> None:
    if not find_spec("torch"):
        raise InputError("the cuda device needs torch: install siamtrack's `cuda` extra")
    import torch
    from numba import cuda

    if not torch.cuda.is_available():
        raise InputError("the cuda device needs an NVIDIA GPU and torch's CUDA build: found none")
    if not cuda.is_available():
        raise InputError("the cuda device needs numba-cuda: install siamtrack's `cuda` extra")


@lru_cache(8)
def _runtime(weights: Path, version: str, device: str, threads: int) -> Runtime:
    if device == "cpu":
        return OnnxRuntime(weights, threads)
    require_gpu()
    from siamtrack.runtime.torch_runtime import TorchRuntime

    return TorchRuntime(weights)


def runtime_for(settings: Settings) -> Runtime:
    weights = Path(settings.weights)
    with _LOADING:
        runtime = _runtime(
            weights.resolve(), fingerprint(weights), settings.device, settings.threads
        )
    runtime.weights.require(settings.head, *LOOP_HEADS)
    return runtime
