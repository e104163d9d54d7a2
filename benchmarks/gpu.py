"""Every check that needs a GPU: kernels and boxes against the CPU's, then speed.

python benchmarks/gpu.py
"""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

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


def run(head: str, device: str, frames, boxes) -> tuple[np.ndarray, np.ndarray, float]:
    """Every frame's boxes, its milliseconds, and the share of the results that are lost."""
    trackers = [Tracker(head, device) for _ in boxes]
    for tracker, box in zip(trackers, boxes, strict=True):
        tracker.init(frames[0], box)
    results, times = [], [time.perf_counter()]
    for frame in frames[1:]:
        results.append(update_all(trackers, frame))
        times.append(time.perf_counter())
    found, lost = (
        np.array([[getattr(result, field) for result in row] for row in results])
        for field in ("box", "lost")
    )
    return found, 1e3 * np.diff(times), lost.mean()


def mixed_boxes(count: int, width: int, height: int) -> np.ndarray:
    random = np.random.default_rng(0)
    sizes = np.exp(random.uniform(np.log(20), np.log(160), (count, 1))) * random.uniform(
        0.7, 1.4, (count, 2)
    )
    return np.hstack([random.random((count, 2)) * ((width, height) - sizes), sizes])


def check_heads(frames, box) -> None:
    for head in HEADS:
        cpu_boxes, gpu_boxes = (run(head, on, frames, [box] * 3)[0] for on in ("cpu", "cuda"))
        agreement = overlap(cpu_boxes, gpu_boxes).mean()
        print(f"{head}: mean overlap of the CPU's and the GPU's boxes {agreement:.3f}")
        assert agreement > 0.85, "the CPU's 8 bits cannot explain this much"


def check_threads(frames, box) -> None:
    """Threads that record at the same time, in shapes that are new, must not disturb each other."""
    job = partial(run, "siamrpn", "cuda", frames, [box] * 5)
    with ThreadPoolExecutor(4) as pool:
        together = [future.result()[0] for future in [pool.submit(job) for _ in range(4)]]
    np.testing.assert_allclose(together, [job()[0]] * 4, atol=0.5)
    print("four threads: the same boxes as one")


def time_tracking(frames, box) -> None:
    height, width, _ = frames[0].shape
    hidden = [frame.copy() for frame in frames]
    for frame in hidden[40:70]:
        frame[:, : width // 4] = 0
    recordings = runtime_for(Settings(device="cuda")).recording
    for name, clip, boxes in (
        ("1 target", frames, [box]),
        ("64 alike targets", frames, [box] * 64),
        ("64 mixed targets", hidden, mixed_boxes(64, width, height)),
    ):
        # A shape runs plainly the first time and is recorded the second, so the third run is warm.
        for device, repeats in (("cpu", 1), ("cuda", 3)):
            runs = [run("attention", device, clip, boxes) for _ in range(repeats)]
            (_, cold, _), (_, warm, lost) = runs[0], runs[-1]
            print(
                f"{name}, {device}: {1e3 * len(boxes) / warm.mean():.0f} target-frames a second "
                f"({1e3 * len(boxes) / cold.mean():.0f} on the first run), {lost:.0%} lost"
            )
    print(
        f"{recordings.cache_info().currsize} recordings, "
        f"{torch.cuda.max_memory_reserved() / 1e6:.0f} MB of GPU memory"
    )


def main() -> None:
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    check_kernels()
    frames, (box, *_) = zip(*islice(demo_clip(), 100), strict=True)
    time_tracking(frames, box)
    check_heads(frames[:50], box)
    check_threads(frames[:30], box)


if __name__ == "__main__":
    main()
