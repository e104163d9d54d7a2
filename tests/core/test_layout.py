import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
ORDER = [
    *("errors", "files", "executor", "geometry", "settings", "crops", "kernels", "networks"),
    *("runtime", "heads", "tracking", "media", "formats", "projects", "jobs"),
    *("evaluation", "training", "gui", "cli"),
]


def layer(module):
    parts = module.split(".")
    if parts[0] == "siamtrack_gui":
        return "gui"
    return (parts[1] if len(parts) > 1 else "tracking") if parts[0] == "siamtrack" else None


def imports():
    for path in (*ROOT.glob("tracker/**/*.py"), *ROOT.glob("gui/**/*.py")):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts[1:]).removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield name, node.module


def test_each_folder_imports_only_from_those_above_it():
    ours = [(user, used) for user, used in imports() if layer(used)]
    assert len(ours) > 100
    assert [
        pair for pair in ours if ORDER.index(layer(pair[1])) > ORDER.index(layer(pair[0]))
    ] == []


def test_only_the_app_imports_qt():
    assert {layer(user) for user, used in imports() if used.startswith("PyQt")} == {"gui"}


def test_the_default_tracker_loads_no_heavy_library():
    code = (
        "import sys, numpy as np; from siamtrack import Tracker;"
        "frame = np.zeros((90, 90, 3), 'u1');"
        "t = Tracker(); t.init(frame, (9, 9, 30, 30)); [t.update(frame) for _ in range(9)];"
        "print(sorted({'torch', 'PyQt6', 'numba', 'matplotlib', 'onnxruntime'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['onnxruntime']\n"
