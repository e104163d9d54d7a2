"""Every check that needs a GPU: kernels and boxes against the CPU's, then speed.

python benchmarks/gpu.py
"""

import time
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F

from siamtrack import Tracker, update_all
from siamtrack.geometry import overlap
from siamtrack.kernels import cpu
from siamtrack.media.demo import demo_clip
from siamtrack.runtime.loading import runtime_for
from siamtrack.settings import HEADS, Settings


def microseconds(call) -> float:
    """Replayed from a CUDA graph, as in tracking, so that launch overhead does not count."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(100):
            call()
    graph.replay()
    torch.cuda.synchronize()
    began = time.perf_counter()
    graph.replay()
    torch.cuda.synchronize()
    return (time.perf_counter() - began) * 1e4


def check_kernels() -> None:
    runtime = runtime_for(Settings(device="cuda"))
    for operation, shape, side in (
        ("depthwise_correlate", (64, 14, 14, 96), 4),
        ("cross_correlate", (64, 20, 20, 32), 9),
        ("normalised_correlate", (64, 20, 20, 32), 9),
    ):
        search, kernel = torch.randn(shape), torch.randn(shape[0], side, side, shape[3])
        ours = partial(runtime.slide, operation, search.cuda(), kernel.cuda())
        expected = getattr(cpu, operation)(search.numpy(), kernel.numpy(), same=True)
        np.testing.assert_allclose(ours().cpu(), expected, atol=1e-3)
        planes, weights = (t.cuda().permute(0, 3, 1, 2).contiguous() for t in (search, kernel))
        if operation == "depthwise_correlate":
            weights = weights.flatten(0, 1)[:, None]
        cudnn = partial(
            F.conv2d, planes.flatten(0, 1)[None], weights, None, 1, side // 2, 1, len(weights)
        )
        print(f"{operation}: right; {microseconds(cudnn) / microseconds(ours):.1f}x cuDNN")


def run(head: str, device: str, targets: int, frames, box) -> tuple[np.ndarray, float]:
    trackers = [Tracker(head, device) for _ in range(targets)]
    for tracker in trackers:
        tracker.init(frames[0], box)
    began = time.perf_counter()
    boxes = [update_all(trackers, frame)[-1].box for frame in frames[1:]]
    return np.array(boxes), targets * len(boxes) / (time.perf_counter() - began)


def main() -> None:
    check_kernels()
    frames, (box, *_) = zip(*list(demo_clip())[:100], strict=True)
    for head in HEADS:
        agreement = overlap(*(run(head, device, 3, frames, box)[0] for device in ("cpu", "cuda")))
        print(f"{head}: mean overlap of the CPU's and the GPU's boxes {agreement.mean():.3f}")
        assert agreement.mean() > 0.85, "the CPU's 8 bits cannot explain this much"
    for targets in (1, 64):
        rate = [run("attention", "cuda", targets, frames, box)[1] for _ in range(2)][-1]
        print(f"{targets} targets: {rate:.0f} target-frames a second")


if __name__ == "__main__":
    main()
