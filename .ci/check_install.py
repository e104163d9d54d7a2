"""Run by an install's Python: every head must track, with no torch and no network.

The current folder holds a user's own `tracker.py`, `gui` and `weights.py`.
"""

import socket
import sys
from importlib import import_module
from importlib.metadata import files, version
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import siamtrack
from siamtrack.cli.main import run
from siamtrack.errors import InputError
from siamtrack.geometry import overlap
from siamtrack.media.demo import demo_clip
from siamtrack.settings import HEADS

socket.socket = None
assert Path(siamtrack.__file__).is_relative_to(sys.prefix) and not find_spec("torch")
assert version("siamtrack") == siamtrack.__version__
installed = {file.parts[0] for file in files("siamtrack") if file.stem != "siamtrack"}
packages = {name for name in installed if not name.endswith(".dist-info")}
assert packages == {"siamtrack", "siamtrack_gui", "siamtrack_weights"}, packages
assert all(import_module(name).OWN for name in ("tracker", "gui", "weights"))

frames, boxes = zip(*islice(demo_clip(), 20), strict=True)
for head in HEADS:
    follower = siamtrack.Tracker(head)
    follower.init(frames[0], boxes[0])
    *_, last = map(follower.update, frames[1:])
    assert overlap(last.box, boxes[-1]) > 0.4, head
try:
    siamtrack.Tracker(mode="precise")
except InputError as error:
    assert "pip install 'siamtrack[precise]'" in str(error), error
else:
    raise AssertionError("the precise mode started without its extra")
with TemporaryDirectory() as folder:
    assert run(["demo", "--out", folder]) == 0
    assert any(Path(folder).glob("*.mp4"))
print("The install tracks with every head.")
