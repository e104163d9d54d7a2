"""The numba kernels at the heads' shapes, against torch and OpenCV, on one thread.

python benchmarks/kernels.py
"""

import timeit
from functools import partial

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from common import print_table

from siamtrack.kernels import cpu

CASES = [
    ("depthwise_correlate", (1, 10, 10, 96), 4),
    ("depthwise_correlate", (1, 14, 14, 96), 4),
    ("cross_correlate", (3, 20, 20, 16), 9),
    ("cross_correlate", (3, 20, 20, 32), 9),
    ("normalised_correlate", (3, 20, 20, 16), 9),
    ("normalised_correlate", (3, 20, 20, 32), 9),
    ("normalised_correlate", (1, 64, 64, 32), 9),
]


def with_torch(operation: str, search: torch.Tensor, kernel: torch.Tensor) -> torch.Tensor:
    """Both are channels first; the search map is already padded."""
    if operation == "depthwise_correlate":
        return F.conv2d(search, kernel.transpose(0, 1), groups=search.shape[1])
    products = F.conv2d(search, kernel)
    if operation == "cross_correlate":
        return products
    side = kernel.shape[2]
    energy = F.avg_pool2d(search.square().sum(1, keepdim=True), side, 1, divisor_override=1)
    return products * (energy * kernel.square().sum()).rsqrt()


def with_opencv(operation: str, search: np.ndarray, kernel: np.ndarray) -> list[np.ndarray]:
    """matchTemplate takes one plane at a time, or all channels laid side by side along a row."""
    if operation == "depthwise_correlate":
        planes = zip(cv2.split(search[0]), cv2.split(kernel[0]), strict=True)
        return [cv2.matchTemplate(*pair, cv2.TM_CCORR) for pair in planes]
    method = cv2.TM_CCORR if operation == "cross_correlate" else cv2.TM_CCORR_NORMED
    rows = kernel.reshape(kernel.shape[1], -1)
    return [
        cv2.matchTemplate(one.reshape(len(one), -1), rows, method)[:, :: one.shape[2]]
        for one in search
    ]


def main() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    random, rows = np.random.default_rng(0), []
    for operation, shape, side in CASES:
        search = random.standard_normal(shape, np.float32)
        kernel = random.standard_normal((1, side, side, shape[3]), np.float32)
        padded = np.pad(search, [(0, 0), *[((side - 1) // 2, side // 2)] * 2, (0, 0)])
        last = [torch.from_numpy(array).permute(0, 3, 1, 2) for array in (padded, kernel)]
        calls = [
            partial(getattr(cpu, operation), search, kernel, same=True),
            partial(with_torch, operation, *last),
            partial(with_torch, operation, *(tensor.contiguous() for tensor in last)),
            partial(with_opencv, operation, padded, kernel),
        ]
        expected = calls[1]().permute(0, 2, 3, 1).numpy()
        np.testing.assert_allclose(calls[0]().reshape(expected.shape), expected, atol=1e-3)
        rounds = [[timeit.timeit(call, number=10) * 1e5 for call in calls] for _ in range(15)]
        ours, *torches, opencv = np.median(rounds, 0)
        times = map(round, (ours, min(torches), opencv))
        rows.append(
            [
                f"`{operation}`",
                f"{shape}, {side}x{side}",
                *times,
                f"{min(*torches, opencv) / ours:.1f}x",
            ]
        )
    print_table(["Kernel", "Map, kernel", "numba, µs", "torch, µs", "OpenCV, µs", "Ratio"], rows)


if __name__ == "__main__":
    main()
