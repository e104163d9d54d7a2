import pytest

from siamtrack.formats.registry import read
from siamtrack.media.sources import open_source
from tests.projects.scenes import write_clip


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """60 frames of 192x128."""
    return write_clip(tmp_path_factory.mktemp("video") / "clip.mp4")


@pytest.fixture(scope="session")
def source(video):
    with open_source(video) as opened:
        yield opened


@pytest.fixture
def imported(source, tmp_path):
    """Writes files, given by name, and imports `path`: the only file, or else their folder."""

    def run(files, path=None, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        path = next(iter(files)) if path is None and len(files) == 1 else path or ""
        return read(tmp_path / path, options.pop("source", source), **options)

    return run
