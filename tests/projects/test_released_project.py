"""`released/` holds what siamtrack 0.1.0 made of these frames: a project, and its export."""

import json
import shutil
from pathlib import Path

from siamtrack.projects.exporting import export_project
from siamtrack.projects.outputs import Output
from siamtrack.projects.project_file import load_project, save_project
from siamtrack.projects.running import run_project
from tests.projects.scenes import SIZE, picture

RELEASED = Path(__file__).with_name("released")


def write_frames(folder):
    """As PPM, whose bytes, and so the fingerprint, depend on no encoder."""
    folder.mkdir()
    for number in range(8):
        header = "P6 {} {} 255\n".format(*SIZE).encode()
        (folder / f"{number}.ppm").write_bytes(header + picture(number)[..., ::-1].tobytes())


def test_a_project_of_the_first_release_opens_whole(tmp_path):
    write_frames(tmp_path / "frames")
    project = load_project(Path(shutil.copy(RELEASED / "project.json", tmp_path)))
    assert list(run_project(project)) == []
    export_project(project, [Output(tmp_path / "t.jsonl", "jsonl")])
    exported = (tmp_path / "t.jsonl").read_text().replace(', "doubtful": false', "")
    assert exported == (RELEASED / "export.jsonl").read_text()
    save_project(project, tmp_path / "again.json")
    saved, released = (
        json.loads(path.read_text())
        for path in (tmp_path / "again.json", RELEASED / "project.json")
    )
    targets = [target | {"mode": "fast"} for target in released["targets"]]
    assert saved == released | {"version": 3, "targets": targets}
