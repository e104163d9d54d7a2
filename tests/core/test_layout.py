"""What is loaded, and when. The order of imports is checked by `lint-imports`."""

import subprocess
import sys

import pytest
from PIL import Image

import siamtrack
from siamtrack.cli import gui
from siamtrack.errors import SiamtrackError

HEAVY = {"torch", "PyQt6", "numba", "matplotlib", "onnxruntime"}


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def loaded_by(code):
    """The modules, in the order in which they finished loading."""
    done = python("-c", f"{code}\nimport sys; print(*sys.modules)")
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def command_after(setup, *arguments):
    return python("-c", f"{setup}\nfrom siamtrack.__main__ import main; main()", *arguments)


def test_the_default_tracker_loads_no_heavy_library():
    code = (
        "import numpy as np; from siamtrack import Tracker;"
        "frame = np.zeros((90, 90, 3), 'u1');"
        "t = Tracker(); t.init(frame, (9, 9, 30, 30)); [t.update(frame) for _ in range(9)]"
    )
    assert HEAVY.intersection(loaded_by(code)) == {"onnxruntime"}


def test_the_version_costs_no_import():
    loaded = loaded_by("import siamtrack; siamtrack.__version__")
    assert {"numpy", "importlib.metadata"}.isdisjoint(loaded)


def test_the_package_runs_as_the_command():
    assert python("-m", "siamtrack", "--version").stdout == f"siamtrack {siamtrack.__version__}\n"
    assert python("-m", "siamtrack", "trak").returncode == 2


@pytest.mark.parametrize(
    ("module", "command", "package"),
    [
        ("cv2", "demo --out unused", "opencv-python-headless"),
        ("matplotlib", "eval unused", "matplotlib"),
        ("PyQt6", "gui", "PyQt6"),
        ("tifffile", "track a.tif --box 2,2,9,9 --out a.csv", "tifffile imagecodecs"),
    ],
)
def test_a_package_that_was_left_out_is_named(module, command, package, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("L", (32, 32)).save("a.tif")
    done = command_after(f"import sys; sys.modules[{module!r}] = None", *command.split())
    assert done.returncode == 1 and [path.name for path in tmp_path.iterdir()] == ["a.tif"]
    (line,) = done.stderr.splitlines()
    assert line.endswith(f"pip install {package}")


def test_the_app_loads_onnx_runtime_before_qt():
    loaded = loaded_by("import siamtrack_gui.launch")
    assert loaded.index("onnxruntime") < loaded.index("PyQt6")


@pytest.mark.parametrize("platform", ["linux", "win32", "darwin"])
def test_a_library_that_cannot_load_gets_its_own_platforms_remedy(platform, monkeypatch):
    class Broken:
        def __getattr__(self, name):
            raise ImportError("DLL load failed")

    monkeypatch.setitem(sys.modules, "siamtrack_gui.launch", Broken())
    with monkeypatch.context() as patch, pytest.raises(SiamtrackError, match="DLL load") as caught:
        patch.setattr(sys, "platform", platform)
        gui.command()
    assert ("apt" in str(caught.value)) == (platform == "linux")
    assert ("Visual C++" in str(caught.value)) == (platform == "win32")
