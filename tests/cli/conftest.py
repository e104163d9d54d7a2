from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from siamtrack.cli.main import run
from siamtrack.media.demo import demo_clip
from siamtrack.media.writer import VideoWriter
from tests.projects.scenes import use_script, write_clip


@pytest.fixture
def siamtrack(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder. Text is split at spaces; lists and paths are not."""
    monkeypatch.chdir(tmp_path)

    def call(*parts):
        words = [
            p.split() if isinstance(p, str) else p if isinstance(p, list) else [p] for p in parts
        ]
        capsys.readouterr()
        status = run([str(word) for group in words for word in group])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call


@pytest.fixture
def script(monkeypatch):
    """A batch's workers are threads, so that they follow the script too."""
    monkeypatch.setattr("siamtrack.jobs.batch.open_executor", lambda *_: ThreadPoolExecutor(1))
    return use_script(monkeypatch)


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    """For the scripted tracker: the red square is away on frames 20 to 29."""
    return write_clip(tmp_path_factory.mktemp("squares") / "squares.mp4", hidden=range(20, 30))


@pytest.fixture(scope="session")
def ladybird(tmp_path_factory):
    """For the real tracker: the demo's first frames."""
    path, size = tmp_path_factory.mktemp("ladybird") / "ladybird.mp4", (480, 270)
    clip = demo_clip(size=size)
    frames = [next(clip) for _ in range(30)]
    with VideoWriter(path, size, 30) as writer:
        for index, (image, _) in enumerate(frames):
            writer.write(image, index / 30)
    images, boxes = zip(*frames, strict=True)
    box = ",".join(f"{value:.2f}" for value in boxes[0])
    return SimpleNamespace(path=path, images=images, boxes=boxes, box=box)
