import os
import pickle
import shutil
import socket
import subprocess
import sys
import time
from importlib import import_module
from types import SimpleNamespace

import pytest

from siamtrack.errors import InputError, SiamtrackError
from siamtrack.executor import default_workers, open_executor
from siamtrack.files import replacing
from siamtrack.settings import SHIPPED_WEIGHTS, Settings


def write_for_ever(path):
    with replacing(path) as temporary:
        temporary.touch()
        while True:
            time.sleep(0.02)


def test_abandoned_work_ends_and_leaves_no_files(tmp_path):
    with pytest.raises(KeyboardInterrupt), open_executor(1) as executor:
        work = executor.submit(write_for_ever, tmp_path / "out.txt")
        while not any(tmp_path.iterdir()):
            assert not work.done()
            time.sleep(0.02)
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("siamtrack.executor.CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*unanswered.getsockname())
        with pytest.raises(InputError, match=address), open_executor(scheduler=address):
            pass


@pytest.mark.parametrize(("platform", "started"), [("win32", 61), ("linux", 96)])
def test_workers_are_held_to_what_windows_allows(platform, started, monkeypatch):
    monkeypatch.setattr("siamtrack.executor.sys", SimpleNamespace(platform=platform))
    with open_executor(96) as executor:  # no process starts until there is work
        assert executor._max_workers == started


def test_the_shipped_weights_are_those_of_the_install_that_runs_the_job(tmp_path):
    theirs = tmp_path / "siamtrack_weights"
    theirs.mkdir()
    shutil.copy(SHIPPED_WEIGHTS / "__init__.py", theirs)
    jobs = [Settings("siamfc"), Settings(weights=tmp_path / "own")]
    code = (
        "import pickle, sys\nfor s in pickle.load(sys.stdin.buffer): print(s.head, s.weights.name,"
        " s.weights.parent.samefile('.'))"
    )
    seen = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps(jobs), cwd=tmp_path
    )
    assert seen.decode().splitlines() == ["siamfc siamtrack_weights True", "attention own True"]
    assert pickle.loads(pickle.dumps(jobs)) == jobs


@pytest.fixture
def cluster(monkeypatch):
    """A cluster on this machine, with no workers yet, that gives a job up at its first death."""
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("siamtrack.executor.POLL_SECONDS", 0.02)
    with distributed.LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"allowed_failures": 0, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


def test_a_cluster_says_that_it_waits_for_workers_and_that_one_died(cluster, caplog):
    with open_executor(scheduler=cluster.scheduler_address) as executor:
        work = executor.submit(abs, -3)
        deadline = time.monotonic() + 30
        while f"{cluster.scheduler_address} has no workers" not in caplog.text:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        cluster.scale(1)
        assert work.result(60) == 3
        assert caplog.text.count("has no workers") == 1
        with pytest.raises(ValueError, match="three"):
            executor.submit(int, "three").result(60)
        with pytest.raises(SiamtrackError, match="workers died"):
            executor.submit(os._exit, 1).result(60)


class Uninstalled:
    def __reduce__(self):
        return import_module, ("a_package_that_only_the_client_has",)


def test_a_scheduler_without_the_package_is_named(cluster):
    with (
        pytest.raises(SiamtrackError, match="need this version of siamtrack"),
        open_executor(scheduler=cluster.scheduler_address) as executor,
    ):
        executor.submit(repr, Uninstalled()).result(60)


def test_a_scheduler_that_goes_away_is_named(cluster, monkeypatch):
    monkeypatch.setattr("siamtrack.executor.CONNECT_SECONDS", 1)
    address = cluster.scheduler_address
    with pytest.raises(SiamtrackError, match=address), open_executor(scheduler=address) as executor:
        work = executor.submit(abs, -3)
        cluster.close()
        work.result(60)


def test_a_gpu_gets_one_process_and_threads_share_out_the_cores(monkeypatch):
    monkeypatch.setattr("siamtrack.executor.core_count", lambda: 8)
    assert [default_workers(*asked) for asked in (("cuda", 1), ("cpu", 1), ("cpu", 3))] == [1, 8, 2]
