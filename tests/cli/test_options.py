"""The options of `track`: one definition, for the command, its help, the table and the docs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from siamtrack.formats.registry import FORMATS
from siamtrack.jobs.options import OPTIONS, flag_of
from siamtrack.jobs.table import read_jobs
from siamtrack.media.sources import open_source
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import save_project
from tests.cli.helpers import BLUE_BOX, RED_BOX, frames_of, refused, table
from tests.projects.scenes import BLUE, RED, truth

DOCS = Path(__file__).parents[2] / "docs"


def test_the_help_and_the_docs_have_every_option(siamtrack):
    shown = siamtrack("track --help")
    assert shown.status == 0 and siamtrack("-- track -h").out == shown.out
    for text in (shown.out, (DOCS / "commands.md").read_text()):
        assert set(map(flag_of, OPTIONS)) <= set(re.findall(r"--[a-z-]+", text))
    panels = re.findall(r"^(\w.*):$", shown.out, re.MULTILINE)
    assert len(panels) == len(set(panels)) > 3


@pytest.mark.parametrize("name", OPTIONS)
def test_every_option_is_a_column(tmp_path, name):
    """A value that no option takes either spoils the row, or changes its job."""

    def entry(cell):
        cells = {"input": "a.mp4", "box": "1 2 3 4", flag_of(name)[2:]: cell}
        (tmp_path / "jobs.csv").write_text(f"{','.join(cells)}\n{','.join(cells.values())}")
        return read_jobs(tmp_path / "jobs.csv", tmp_path, {"mode": "precise"})[0]

    with_it, without = entry("odd"), entry("")
    assert with_it != without and not (with_it.job and with_it.job.notes)


def test_a_value_may_start_with_a_minus(siamtrack, script, squares):
    rows = table(siamtrack("track", squares, "--box -5,16,35,20 --end 0 --out -").out)
    assert rows[0]["x"] == "-5.000"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.mp4 --bx 1", "--box"),
        ("", "INPUT"),
        ("a.mp4 --every x", "--every"),
        ("a --end", "--end"),
    ],
)
def test_a_malformed_option_has_status_2(siamtrack, words, message):
    refused(done := siamtrack("track", words), message)
    assert done.status == 2


def test_a_table_selects_what_to_export(siamtrack, script, squares):
    Path("boxes.csv").write_text(f"name,x,y,w,h\nred,{RED_BOX}\nblue,{BLUE_BOX}")
    row = f"{squares},boxes.csv,blue,10-20,5,t.csv"
    Path("jobs.csv").write_text(f"input,box,only,range,every,out\n{row}")
    assert siamtrack("batch jobs.csv --workers 1").status == 0
    rows = table(Path("t.csv"))
    assert frames_of(rows) == [10, 15, 20] and {row["target"] for row in rows} == {"blue"}


def test_a_table_takes_either_spelling_of_an_effect_and_a_shape(siamtrack, script, squares):
    row = f'{squares},"{RED_BOX}",5,yes,stabilise,square,v.mp4'
    Path("jobs.csv").write_text(f"input,box,end,Stabilize,effect,aspect ratio,video\n{row}")
    assert siamtrack("batch jobs.csv --workers 1").status == 0
    with open_source("v.mp4") as video:
        assert video.size[0] == video.size[1]


@pytest.mark.parametrize("name", FORMATS)
def test_names_that_differ_in_case_get_files_of_their_own(siamtrack, script, squares, name):
    """Such files would be one file on Windows and macOS."""
    project = Project.create(squares).add_target("ANN").add_target("Ann")
    project = project.with_keyframe(1, 0, truth(RED, 0)).with_keyframe(2, 0, truth(BLUE, 0))
    save_project(project, Path("p.json"))
    done = siamtrack(f"track p.json --end 2 --head siammask --format {name} --out out")
    paths = [str(path).casefold() for path in Path().rglob("*")]
    assert done.status == 0 and len(set(paths)) == len(paths), done.err


def test_a_plain_job_loads_only_what_it_needs(ladybird):
    code = "import sys; from siamtrack.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    words = "track", ladybird.path, "--box", ladybird.box, "--end", "1"
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    ours = "precise", "measuring", "projects.project", "projects.exporting", "formats.reading"
    unwanted = {"typer", "rich", "pydantic", "numba", *(f"siamtrack.{name}" for name in ours)}
    assert "onnxruntime" in done.stdout and unwanted.isdisjoint(done.stdout.split())
