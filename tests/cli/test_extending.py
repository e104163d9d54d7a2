import os
from pathlib import Path

from tests.cli.helpers import process
from tests.projects.scenes import read_video

ONE_FILE = """
from siamtrack.effects.base import Renderer
from siamtrack.formats.rows import Writer

class Counter(Writer):
    def __init__(self, file, clip):
        self.file = file
    def write(self, row):
        self.file.write(f"{row.index};")

class Black(Renderer):
    def draw(self, image, row):
        return image * 0
"""
ROWS = """
from siamtrack.effects.registry import EFFECTS, Effect
from siamtrack.formats.registry import FORMATS, Format
FORMATS["count"] = Format(
    title="Counted", note="Counts.", suffix=".n", implied_by=(".n",), text_writer="added:Counter"
)
EFFECTS["black"] = Effect(title="All black", note="Shows nothing.", renderer="added:Black")
"""
USES = """
from concurrent.futures import ThreadPoolExecutor
from PyQt6.QtWidgets import QApplication, QLabel
from siamtrack.cli.main import run
from siamtrack.jobs import batch
from siamtrack.projects.project_file import load_project
from siamtrack.settings import Settings
from siamtrack_gui.document import Document
from siamtrack_gui.export_dialog import ExportDialog

batch.open_executor = lambda *_: ThreadPoolExecutor(1)
assert not run("track p.json --end 2 --out a.n --effect black --video a.mp4".split())
assert not run(["batch", "jobs.csv"])
application, document = QApplication([]), Document(Settings())
document.open(load_project("p.json"))
dialog = ExportDialog(None, document, Settings())
for kind, note in (("count", "Counts."), ("black", "Shows nothing.")):
    dialog.kind.setCurrentIndex(dialog.kind.findData(kind))
    assert note in [label.text() for label in dialog.findChildren(QLabel)]
    dialog.start.click()
    assert dialog.message.startswith("Exported")
"""


def test_a_new_format_or_effect_takes_one_file_and_one_row(siamtrack, ladybird):
    Path("added.py").write_text(ONE_FILE)
    Path("jobs.csv").write_text("input,end,format,black\np.json,2,count,yes")
    siamtrack("track", ladybird.path, "--box", ladybird.box, "--out p.json")
    environment = os.environ | {"COLUMNS": "300"}
    with process("track", "--help", before=ROWS + USES, env=environment) as running:
        out, err = running.communicate(timeout=120)
    assert running.returncode == 0, err
    assert "shotcut or count" in out and "cutout or black" in out and ".n (count)" in out
    assert Path("a.n").read_text() == Path("jobs-results/p.n").read_text() == "0;1;2;"
    assert (ladybird.path.parent / "ladybird-count.n").read_text().endswith("28;29;")
    for video in ("a.mp4", "jobs-results/p.mp4", ladybird.path.parent / "ladybird-black.mp4"):
        assert read_video(Path(video))[2].max() < 5
