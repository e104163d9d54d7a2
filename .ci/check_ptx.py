"""Run with the `cuda` extra: its compiler must turn every kernel into PTX. No GPU is needed."""

import sys
from types import SimpleNamespace

import numpy as np
from numba import cuda, float32, int64
from numba.cuda import dispatcher

from siamtrack.kernels import cuda as kernels

CAPABILITY = (8, 0)
ARRAY = float32[:, :, :, :]
SIGNATURES = {
    "_depthwise": (ARRAY, ARRAY, ARRAY),
    "_summed": (ARRAY, ARRAY, int64, float32[:, :, :]),
}

assert cuda.implementation == "NVIDIA"  # not the older copy inside numba
# Device functions ask the driver what to compile for.
dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=CAPABILITY)
found = {
    name: kernel
    for name, kernel in vars(kernels).items()
    if isinstance(kernel, dispatcher.CUDADispatcher) and not kernel.targetoptions.get("device")
}
assert found.keys() == SIGNATURES.keys(), f"list the signatures of {sorted(found)}"
for name, kernel in found.items():
    ptx, _ = cuda.compile_ptx(kernel.py_func, SIGNATURES[name], cc=CAPABILITY)
    assert ".entry" in ptx, name
print(f"The kernels compile on Python {sys.version.split()[0]} with NumPy {np.__version__}.")
