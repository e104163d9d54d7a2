import shutil

import pytest

from siamtrack.projects.project import Project
from tests.projects.scenes import RED, truth, use_script, write_clip


@pytest.fixture
def script(monkeypatch):
    return use_script(monkeypatch)


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    write_clip(folder / "plain.mp4")
    write_clip(folder / "hiding.mp4", hidden=range(20, 30))
    return folder


@pytest.fixture
def start(clips, tmp_path, script):
    """Makes a project with a keyframe on the red square."""

    def make(clip="plain", frame=0, **options):
        path = shutil.copy(clips / f"{clip}.mp4", tmp_path)
        project = Project.create(path).add_target("red", **options)
        return project.with_keyframe(1, frame, truth(RED, frame))

    return make
