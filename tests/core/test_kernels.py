import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from numba import cuda as driver
from numpy.lib.stride_tricks import sliding_window_view

import siamtrack
from siamtrack.kernels import cpu, cuda

OPERATIONS = {
    "summed": ("cross_correlate", {}),
    "depthwise": ("depthwise_correlate", {}),
    "ncc": ("normalised_correlate", {}),
    "zero-mean": ("normalised_correlate", {"zero_mean": True}),
}


def reference(kind, search, kernel, same):
    rows, columns = kernel.shape[1:3]
    if same:
        search = np.pad(
            search, [(0, 0), *(((n - 1) // 2, n // 2) for n in (rows, columns)), (0, 0)]
        )
    windows = sliding_window_view(search.astype(float), (rows, columns), (1, 2))
    kernel = kernel.repeat(len(search) // len(kernel), 0).transpose(0, 3, 1, 2)[:, None, None]
    kernel = kernel.astype(float)
    if kind == "zero-mean":
        windows, kernel = (a - a.mean((4, 5), keepdims=True) for a in (windows, kernel))
    products = (windows * kernel).sum((4, 5))
    if kind in ("summed", "depthwise"):
        return products.sum(3) if kind == "summed" else products
    norms = np.sqrt((windows**2).sum((3, 4, 5)) * (kernel**2).sum((3, 4, 5)))
    return np.where(norms > 1e-9, products.sum(3) / np.maximum(norms, 1e-9), 0)


def on_cpu(kind, search, kernel, same=False):
    name, options = OPERATIONS[kind]
    return getattr(cpu, name)(search, kernel, same, **options)


def on_cuda(kind, search, kernel, same=False):
    name, options = OPERATIONS[kind]
    arrays = map(driver.to_device, (search, kernel))
    return getattr(cuda, name)(*arrays, same, **options).copy_to_host()


def arrays(seed, *shapes):
    random = np.random.default_rng(seed)
    return [random.normal(0.5, 1, shape).astype(np.float32) for shape in shapes]


@pytest.mark.parametrize("kind", OPERATIONS)
def test_cpu_matches_the_reference_at_any_shape(kind):
    random = np.random.default_rng(0)
    for seed in range(40):
        rows, columns, more_rows, more_columns, kernels = random.integers(1, (10, 10, 9, 14, 3))
        channels, same = random.choice([1, 3, 16, 37]), bool(seed % 2)
        size = rows + more_rows - 1, columns + more_columns - 1
        search, kernel = arrays(
            seed, (2 * kernels, *size, channels), (kernels, rows, columns, channels)
        )
        expected = reference(kind, search, kernel, same)
        np.testing.assert_allclose(
            on_cpu(kind, search, kernel, same), expected, atol=5e-4, rtol=1e-4
        )


@pytest.mark.parametrize("kind", OPERATIONS)
@pytest.mark.parametrize(("same", "shape"), [(True, (2, 2, 3, 3)), (False, (2, 3, 4, 35))])
def test_cuda_matches_the_reference(kind, same, shape):
    search, kernel = arrays(1, shape, (1 + same, 2, 3, shape[3]))
    expected = reference(kind, search, kernel, same)
    np.testing.assert_allclose(on_cuda(kind, search, kernel, same), expected, atol=1e-4)


def test_zero_mean_is_opencvs_ccoeff_normed():
    image = np.random.default_rng(2).integers(0, 256, (40, 50, 3)).astype(np.float32)
    patch = image[7:19, 20:31]
    found = on_cpu("zero-mean", image[None], patch[None])[0]
    np.testing.assert_allclose(
        found, cv2.matchTemplate(image, patch, cv2.TM_CCOEFF_NORMED), atol=1e-4
    )
    assert np.unravel_index(found.argmax(), found.shape) == (7, 20)


@pytest.mark.parametrize("run", [on_cpu, on_cuda])
def test_flat_windows_and_kernels_score_zero(run):
    search, kernel = arrays(3, (1, 3, 4, 2), (1, 3, 3, 2))
    assert not run("zero-mean", np.full_like(search, 201.3), kernel).any()
    assert not run("zero-mean", search, np.full_like(kernel, 201.3)).any()
    assert not run("ncc", np.zeros_like(search), kernel).any()


@pytest.mark.parametrize("kernel", [(1, 3, 3, 5), (1, 9, 3, 4), (2, 3, 3, 4), (3, 3, 4)])
def test_shapes_that_do_not_fit_are_refused(kernel):
    with pytest.raises(ValueError, match="kernel"):
        cpu.cross_correlate(*arrays(0, (3, 5, 5, 4), kernel))


def test_threads_do_not_disturb_each_other():
    jobs = [
        (kind, *arrays(seed, (3, 20, 20, 32), (1, 9, 9, 32)))
        for seed in range(8)
        for kind in OPERATIONS
    ]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda job: on_cpu(*job), jobs))
    for job, result in zip(jobs, together, strict=True):
        np.testing.assert_array_equal(result, on_cpu(*job))


def test_an_install_that_cannot_be_written_caches_in_the_users_folder(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(siamtrack.__file__).parent, tmp_path / "siamtrack", ignore=ignore)
    (tmp_path / "siamtrack/kernels/__pycache__").touch()  # unlike permissions, blocks root too
    code = (
        "import numpy as np; from siamtrack.kernels import cpu; a = np.ones((1, 2, 2, 1));"
        "print(cpu.cross_correlate(a, a).item(), len(cpu._cross_correlate.stats.cache_hits))"
    )
    home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    runs = [
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | home)
        for _ in range(2)
    ]
    assert [run.split() for run in runs] == [[b"4.0", b"0"], [b"4.0", b"1"]]
