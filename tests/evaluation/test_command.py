import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from siamtrack.cli.main import run
from siamtrack.evaluation import resuming, units
from siamtrack.evaluation.metrics import success_auc
from tests.evaluation.scenes import write, write_clip


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    root = tmp_path_factory.mktemp("clips")
    for seed, name in enumerate(("one", "two")):
        write_clip(root / name, seed=seed)
    return root


@pytest.fixture
def dataset(clips, tmp_path):
    return shutil.copytree(clips, tmp_path / "dataset")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def evaluate(dataset, out, monkeypatch, capsys):
    """Runs the command on a thread, with no plots, and gives its status and messages."""
    monkeypatch.setattr("siamtrack.executor.open_executor", lambda *_: ThreadPoolExecutor(1))
    monkeypatch.setattr("siamtrack.evaluation.report.page.plots_of", lambda *_: [])

    def command(*arguments):
        status = run(["eval", str(dataset), "--out", str(out), *map(str, arguments)])
        return status, capsys.readouterr().err

    return command


def summary(out):
    return json.loads((out / "summary.json").read_text(), parse_constant=pytest.fail)


def test_every_protocol_with_another_trackers_results(dataset, out, tmp_path, capsys):
    other = tmp_path / "a&b $x$"
    write(other / "one.txt", *["400,200,20,20"] * 14)
    shutil.copy(dataset / "two/groundtruth.txt", other / "two.txt")
    arguments = ["--protocol", "all", "--results", str(other), "--workers", "1"]
    assert run(["eval", str(dataset), "--out", str(out), *arguments]) == 0
    assert "Success AUC" in capsys.readouterr().out

    ours, theirs = summary(out)["attention"], summary(out)[other.name]
    for key in ("success_auc", "reset_accuracy", "anchor_accuracy", "long_term_f"):
        assert ours[key] > 0.3
    assert ours["reset_eao"] is None and "long_term_f" not in theirs
    assert theirs["success_auc"] == pytest.approx((1 / 14 + 1) / 2 * 20 / 21, abs=0.01)
    files = out / "one-pass/attention/one.txt", dataset / "one/groundtruth.txt"
    expected = success_auc(*(np.loadtxt(path, delimiter=",") for path in files))
    assert ours["sequences"]["one"]["success_auc"] == pytest.approx(expected, abs=0.004)

    page = (out / "report.html").read_text()
    assert "a&amp;b $x$" in page and other.name not in page
    assert all(re.match("data:|#", link) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert 'failing on one" src="data:image/jpeg' in page
    for title in ("Success", "Precision", "Accuracy and robustness", "Expected", "Speed and"):
        assert f'<img alt="{title}' in page


def test_an_interrupted_run_resumes(evaluate, out, monkeypatch):
    def interrupt(record, *arguments):
        if record.stem == "two":
            raise KeyboardInterrupt
        resuming.save_record(record, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(units, "save_record", interrupt)
        status, message = evaluate()
    assert status == 130 and "run again" in message
    assert "Reused 1 of 2" in evaluate()[1]
    before = summary(out)
    assert "Reused 2 of 2" in evaluate()[1] and summary(out) == before


def test_nothing_stale_is_reused(evaluate, dataset, out, monkeypatch):
    def reused(*arguments):
        status, message = evaluate("--sequence", "one", *arguments)
        assert status == 0
        return "Reused" in message

    assert not reused() and reused()
    write(out / "one-pass/attention/one.txt", *["1,1,5,5"] * 14)
    assert not reused()
    write(out / ".siamtrack-eval/one-pass/attention/one.json", "[")
    assert not reused()
    write_clip(dataset / "one", seed=5)
    assert not reused()
    truth = dataset / "one/groundtruth.txt"
    write(truth, "60,110,40,40", *truth.read_text().split()[1:])
    assert not reused()
    for name in ("fingerprint", "_code"):
        monkeypatch.setattr(resuming, name, lambda *_: "changed")
        assert not reused()
    assert reused() and not reused("--update", "off")


def test_a_test_set_gets_result_files_and_no_scores(evaluate, dataset, out):
    for truth in dataset.glob("*/groundtruth.txt"):
        write(truth, truth.read_text().split()[0])
    status, message = evaluate()
    assert status == 0 and "files to submit" in message
    assert np.loadtxt(out / "one-pass/attention/two.txt", delimiter=",").shape == (14, 4)
    assert "needs every frame's truth" in evaluate("--protocol", "vot-reset")[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--protocol", "ope"], "unknown protocol 'ope'"),
        (["--protocol", "davis"], "needs masks"),
        (["--protocol", "vot-reset", "--vot-year", "2021"], "2015 to 2019"),
        (["--head", "kcf"], "unknown head 'kcf'"),
        (["--head", "none"], "nothing to evaluate"),
        (["--results", "nowhere"], "not a folder"),
        (["--results", "dataset"], "found no one-pass results"),
        (["--results", "half"], "1 of 2 sequences lack results"),
        (["--weights", "half"], "half"),
        (["--out", "half"], "--force"),
        (["--out", "dataset", "--force"], "is an input"),
    ],
)
def test_bad_input_is_one_line_before_any_work(evaluate, out, monkeypatch, arguments, cause):
    monkeypatch.chdir(out.parent)
    write(out.parent / "half/one.txt", *["1,1,5,5"] * 14)
    status, message = evaluate(*arguments)
    assert status == 1 and cause in message and message.count("\n") == 1 and not out.exists()


def test_given_results_are_never_replaced(evaluate, out):
    evaluate()
    earlier = out / "one-pass/attention"
    assert "would replace the results" in evaluate("--results", earlier, "--update", "off")[1]
    assert evaluate("--results", earlier, "--head", "none")[0] == 0
    assert list(summary(out)) == ["attention"]


def test_a_dask_cluster_gives_the_same_scores(dataset, out, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("siamtrack.evaluation.report.page.plots_of", lambda *_: [])
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    scores = []
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        for where in ["--scheduler", cluster.scheduler_address], ["--workers", "1"]:
            assert run(["eval", str(dataset), "--out", str(out / where[0]), *where]) == 0
            scores.append(summary(out / where[0])["attention"]["success_auc"])
    assert scores[0] == scores[1] > 0.3
