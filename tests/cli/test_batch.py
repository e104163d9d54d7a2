import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath

import pytest

from siamtrack.geometry import overlap
from siamtrack.jobs import batch
from siamtrack.jobs.ledger import Ledger, portable
from siamtrack.jobs.spec import Job
from siamtrack.jobs.table import Entry, read_jobs
from siamtrack.media.images import write_image
from siamtrack.projects.outputs import Output
from tests.cli.helpers import RED_BOX, boxes_of, frames_of, refused, table
from tests.projects.scenes import picture


@pytest.fixture
def in_process(siamtrack, squares, script, monkeypatch):
    """Workers are threads, so that they use the scripted tracker."""
    monkeypatch.setattr(batch, "open_executor", lambda *_: ThreadPoolExecutor(1))
    shutil.copy(squares, "a.mp4")


def write_jobs(*rows, header="input,box,out"):
    Path("jobs.csv").write_text("\n".join([header, *rows]))


def test_worker_processes_run_the_good_jobs_despite_the_bad(siamtrack, ladybird):
    good = f'{ladybird.path},"{ladybird.box}",9'
    write_jobs("gone.mp4,1 2 3 4", good, f"{ladybird.path},1 2 3", good, header="input,box,end")
    result = siamtrack("batch jobs.csv --workers 2")
    assert result.status == 1 and "2 done, 0 done before, 2 failed" in result.err
    assert "jobs.csv, line 2: failed" in result.err and "gone.mp4 does not exist" in result.err
    for name in ("ladybird.csv", "ladybird-3.csv"):
        boxes = boxes_of(table(Path("jobs-results", name)))
        assert overlap(boxes, ladybird.boxes[:10]).mean() > 0.6


def test_a_dask_cluster_runs_the_same_jobs(siamtrack, ladybird):
    distributed = pytest.importorskip("distributed")
    write_jobs(f'{ladybird.path},"{ladybird.box}",t.csv', "gone.mp4,1 2 3 4,u.csv")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        result = siamtrack("batch jobs.csv --scheduler", cluster.scheduler_address)
    assert "1 done, 0 done before, 1 failed" in result.err and "does not exist" in result.err
    assert Path("t.csv").read_text() == siamtrack("track", ladybird.path, "--box", ladybird.box).out


def test_a_rerun_does_only_what_is_new_failed_changed_or_deleted(siamtrack, in_process):
    rows = [f"a.mp4,{RED_BOX},{name}.csv" for name in "abc"] + [f"b.mp4,{RED_BOX},d.csv"]
    write_jobs(*rows)
    assert "3 done, 0 done before, 1 failed" in siamtrack("batch jobs.csv").err
    shutil.copy("a.mp4", "b.mp4")
    Path("b.csv").unlink()
    write_jobs(*rows[:2], "a.mp4,11,16,20,20,c.csv", rows[3])
    result = siamtrack("batch jobs.csv")
    assert result.status == 0 and "3 done, 1 done before" in result.err
    assert boxes_of(table(Path("c.csv")))[0, 0] == 11
    assert "4 done, 0 done before" in siamtrack("batch jobs.csv --redetect off").err
    assert "4 done, 0 done before" in siamtrack("batch jobs.csv --redetect off --force").err


def test_a_batch_replaces_nothing_but_its_own_unedited_files(siamtrack, in_process):
    write_jobs(f"a.mp4,{RED_BOX},edited.csv")
    siamtrack("batch jobs.csv")
    for name in ("edited.csv", "mine.csv"):
        Path(name).write_text("precious")
    outs = ("edited.csv", "mine.csv", "jobs.csv", "t.csv", "t.csv")
    write_jobs(*(f"a.mp4,11,16,20,20,{out}" for out in outs))
    err = siamtrack("batch jobs.csv").err
    assert err.count("already exists") == 2 and "jobs.csv is an input" in err
    assert "t.csv is already written by jobs.csv, line 5" in err
    assert Path("edited.csv").read_text() == Path("mine.csv").read_text() == "precious"


def test_columns_choose_formats_effects_and_frames(siamtrack, in_process):
    header = "Input;Box;Start frame;End;Both ways;Format;Effect"
    write_jobs("a.mp4;90,16,20,20;40.0;45;YES;;", "a.mp4;90 16 20 20;40;;;MOT;blur", header=header)
    assert siamtrack("batch jobs.csv --out r").status == 0
    assert frames_of(table(Path("r/a.csv"))) == list(range(46))
    assert sorted(path.name for path in Path("r").iterdir()) == ["a-2.mp4", "a-2.txt", "a.csv"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffVideo;X;Y;Width;Height\r\nclips\\a b.mp4;1,5;2;3;4\r\n;;;;\r\n",
        "Jobs for Monday\n\ninput\tnotes\tbox\nclips/a b.mp4\tit's fine\t1.5,2,3,4\n",
        'sep=,\n,input, box\n0, "clips/a b.mp4" , "1.5, 2, 3, 4"\n',
        "input,box\nclips/a b.mp4,1.5,2,3,4\n# later\ninput,box\n",
    ],
)
def test_a_job_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "jobs.csv").write_bytes(text.encode())
    (entry,) = read_jobs(tmp_path / "jobs.csv", tmp_path)
    assert entry.job.input == str(tmp_path / "clips/a b.mp4")
    assert entry.job.starts[0].box == (1.5, 2, 3, 4)


def test_an_unclear_job_file_is_refused(siamtrack):
    write_jobs("a.mp4,1 2 3 4,v.mp4,blur", header="input,box,video,efect")
    refused(siamtrack("batch jobs.csv"), "did you mean 'effect'")
    write_jobs(header="a.mp4,1,2,3,4")
    refused(siamtrack("batch jobs.csv"), "needs a header row")


class Fatal:
    """Ends the worker that receives it, as running out of memory would."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_job_that_kills_its_worker_does_not_stop_the_rest(tmp_path, ladybird):
    (tmp_path / "jobs.csv").write_text(f'input,box,end\n{ladybird.path},"{ladybird.box}",1')
    good = read_jobs(tmp_path / "jobs.csv", tmp_path)
    fatal = Job("a.mp4", [Fatal()], outputs=[Output(tmp_path / "fatal.csv", "csv")])
    entries = [Entry("fatal", fatal), *good]
    outcomes = batch.run_batch(entries, Ledger(tmp_path / "progress"), workers=1)
    assert [outcome.status for outcome in outcomes] == ["failed", "done"]


@pytest.mark.parametrize(
    "row",
    ["a.mp4,{box},set,yolo", "a.mp4,{box},set/images,davis", "a.mp4,{box},set/images/1.png,csv"],
)
@pytest.mark.parametrize("box", [RED_BOX, "oops"])
def test_no_row_writes_into_what_another_reads(siamtrack, in_process, row, box):
    Path("set/images").mkdir(parents=True)
    for number in range(2):
        write_image(f"set/images/{number}.png", picture(number))
    before = {path: path.read_bytes() for path in Path("set").rglob("*.*")}
    write_jobs(row.format(box=RED_BOX), f"set/images,{box},t.csv,", header="input,box,out,format")
    assert re.search("line 2: failed.* input", siamtrack("batch jobs.csv --force").err)
    assert {path: path.read_bytes() for path in Path("set").rglob("*.*")} == before


def test_no_row_replaces_the_video_of_another_rows_project(siamtrack, in_process):
    shutil.copy("a.mp4", "b.mp4")
    siamtrack("track b.mp4 --out p.json --box", RED_BOX)
    write_jobs(f'a.mp4,"{RED_BOX}",b.mp4', "p.json,,v.mp4", header="input,box,video")
    assert "b.mp4 is an input" in siamtrack("batch jobs.csv --force").err


def test_after_ctrl_c_a_rerun_tells_its_own_files_from_the_users(
    siamtrack, in_process, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    Path("jobs.csv").write_text(f'input,box,out,video,both ways\na.mp4,"{RED_BOX}",t.csv,v.mp4,yes')
    with monkeypatch.context() as patch:
        patch.setattr("siamtrack.effects.annotate.Annotate.draw", interrupt)
        assert siamtrack("batch jobs.csv").status == 130
    assert Path("t.csv").exists()
    Path("v.mp4").write_text("mine")
    assert "v.mp4 already exists" in siamtrack("batch jobs.csv").err
    assert Path("v.mp4").read_text() == "mine"
    Path("v.mp4").unlink()
    assert "1 done" in siamtrack("batch jobs.csv").err


def test_a_file_saved_while_its_job_waits_is_not_replaced(siamtrack, in_process, monkeypatch):
    def run_job(*arguments, real=batch.run_job, **options):
        Path("second.csv").write_text("mine")
        return real(*arguments, **options)

    monkeypatch.setattr(batch, "run_job", run_job)
    write_jobs(f"a.mp4,{RED_BOX},first.csv", f"a.mp4,{RED_BOX},second.csv")
    for _ in range(2):
        assert "second.csv already exists" in siamtrack("batch jobs.csv --workers 1").err
    assert Path("second.csv").read_text() == "mine"


@pytest.mark.parametrize("folder", ["plain", "back\\slash é"])  # one that `repr` writes otherwise
def test_a_batch_resumes_after_its_folder_moves(siamtrack, in_process, folder):
    Path(folder).mkdir(parents=True)
    Path("a.mp4").rename(f"{folder}/a.mp4")
    Path(folder, "jobs.csv").write_text(f'input,box,format\na.mp4,"{RED_BOX}",vot')
    assert "1 done, 0 done before" in siamtrack("batch", Path(folder, "jobs.csv")).err
    Path(folder).rename("moved")
    assert "0 done, 1 done before" in siamtrack("batch moved/jobs.csv").err


def test_the_ledger_names_windows_paths_from_its_folder():
    for folder in (PureWindowsPath("C:/Users/Ann/jobs"), PureWindowsPath(r"\\server\share\moved")):
        assert portable(folder / "results" / "a.csv", folder) == "./results/a.csv"
        assert portable(PureWindowsPath(r"D:\clips\a.mp4"), folder) == "D:/clips/a.mp4"
