import socket
import time

import pytest

from siamtrack.errors import InputError
from siamtrack.executor import open_executor
from siamtrack.files import replacing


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
