import wave

import numpy as np
import pytest

from siamtrack.errors import InputError
from siamtrack.media.sources import open_source
from tests.media.clips import write_clip

NOISE = np.random.default_rng(0).bytes(5000)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", None, "does not exist"),
        ("a.mp4", b"", "is empty"),
        ("a.mp4", NOISE, "not a video"),
        ("a.png", NOISE, "not an image"),
        ("a.txt", b"335,164,26,61\n" * 500, "not a video"),
        ("a" * 300, None, "cannot read"),
    ],
    ids=range(6),
)
def test_an_unusable_file_gets_one_line(tmp_path, capfd, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as failure:
        open_source(tmp_path / name)
    assert name in str(failure.value)
    assert capfd.readouterr().err == ""


def test_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        open_source(tmp_path)


def test_sound_alone(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(NOISE)
    with pytest.raises(InputError, match="holds no video"):
        open_source(tmp_path / "a.wav")


def test_a_frame_out_of_range_is_refused_before_reading(tmp_path):
    with open_source(write_clip(tmp_path / "a.mp4", 10)) as source:
        for read in (source.frame, source.frames, source.frames_backward):
            with pytest.raises(InputError, match=r"past the end .* last is 9"):
                read(10)
        with pytest.raises(InputError, match="count from 0"):
            source.frame(-1)
        with pytest.raises(InputError, match="zero or more"):
            source.index_at(float("nan"))


@pytest.mark.parametrize("option", ["fps", "timeout"])
@pytest.mark.parametrize("value", [0, -1, float("nan"), float("inf")])
def test_rates_and_time_outs_must_be_positive(tmp_path, option, value):
    with pytest.raises(InputError, match="must be"):
        open_source(tmp_path, **{option: value})
