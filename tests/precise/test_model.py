"""What users are told when SAM cannot be had."""

import logging
import socket

import pytest
from huggingface_hub import constants

from siamtrack import Tracker
from siamtrack.errors import InputError
from siamtrack.precise import model


@pytest.fixture(autouse=True)
def empty_caches(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))


@pytest.fixture
def folder(tmp_path):
    for name in model.FILES:
        (tmp_path / name).write_text("{}")
    return tmp_path


def test_without_the_extra_one_line_names_it(monkeypatch):
    monkeypatch.setattr(model, "find_spec", lambda name: name != "transformers")
    assert not model.is_downloaded()
    with pytest.raises(InputError, match=r"^[^\n]*pip install 'siamtrack\[precise\]'$"):
        Tracker(mode="precise")


def test_offline_one_line_says_what_to_do(monkeypatch, capfd, caplog):
    def no_network(*_, **__):
        raise socket.gaierror("no network")

    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("it waits to try again"))
    monkeypatch.setattr(logging.getLogger("huggingface_hub"), "propagate", True)
    with pytest.raises(InputError, match=r"^[^\n]*go online once[^\n]*--model$"):
        Tracker(mode="precise")
    assert not capfd.readouterr().err and not caplog.messages


def test_a_folder_without_the_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"has no config\.json"):
        Tracker(mode="precise", model=tmp_path)


def test_a_conversion_is_made_once_and_again_for_other_weights(folder, monkeypatch):
    made = []

    def convert(source, cache):
        made.append(cache)
        for graph in model.GRAPHS:
            (cache / f"{graph}.onnx").write_text("damaged")

    monkeypatch.setattr(model, "_convert", convert)
    assert [model.converted(folder)] == [model.converted(folder)] == made
    (folder / model.WEIGHTS).write_text("other")
    with pytest.raises(InputError, match="delete") as caught:
        Tracker(mode="precise", model=folder)
    assert len(set(made)) == 2 and str(made[1]) in str(caught.value)


def test_a_download_reports_its_progress(monkeypatch):
    def download(repository, name, revision, tqdm_class):
        assert revision == model.REVISION
        with tqdm_class(total=model.BYTES) as bar:
            bar.update(1000)
            bar.update(500)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", lambda url: None)
    told = []
    model._fetch(lambda done, total: told.append((done, total)))
    assert told == [(1000, model.BYTES), (1500, model.BYTES)]
