import pytest

from siamtrack.media.demo import demo_clip, write_demo
from tests.gui.user import CLIP, User
from tests.projects.scenes import use_script, write_clip


@pytest.fixture
def script(monkeypatch):
    return use_script(monkeypatch)


@pytest.fixture
def squares(tmp_path):
    return write_clip(tmp_path / "squares.mp4")


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "clip.mp4"
    write_demo(path, *CLIP)
    return path.read_bytes(), list(demo_clip(*CLIP))


@pytest.fixture
def truth(scene):
    return [box for _, box in scene[1]]


@pytest.fixture
def video(scene, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(scene[0])
    return tmp_path / "clip.mp4"


@pytest.fixture
def user(qtbot, tmp_path):
    user = User(qtbot, tmp_path / "home")
    yield user
    user.leave()


@pytest.fixture
def tracked(user, video, truth):
    """The clip is open on its last frame, with its target tracked throughout."""
    user.drop(video)
    user.draw(truth[0])
    user.play()
    return user
