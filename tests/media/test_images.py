import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from siamtrack.errors import InputError, OutputError
from siamtrack.media.images import natural_key, read_image, read_mask, write_image
from siamtrack.media.sources import open_source
from tests.media.clips import assert_looks_like, number_of, numbered, quadrants


@pytest.mark.parametrize(
    "names",
    [
        ["1.jpg", "2.jpg", "10.jpg"],
        ["clip_001.jpg", "clip_002.JPG", "Clip_010.png"],
        ["shot.png", "shot (2).png", "shot (10).png"],
        ["a9_100.png", "a10_1.png", "b².png"],
    ],
)
def test_a_folder_is_read_in_natural_order_without_strays(tmp_path, names):
    folder = tmp_path / "é 人"
    (folder / "more.png").mkdir(parents=True)
    for stray in ("._1.jpg", ".hidden.png", "Thumbs.db", "groundtruth.txt"):
        (folder / stray).write_text("not an image")
    for number, name in enumerate(names):
        write_image(folder / name, numbered(number))
    with open_source(folder, fps=10) as source:
        assert [(number_of(f.image), f.time) for f in source.frames()] == [
            (0, 0),
            (1, 0.1),
            (2, 0.2),
        ]
        assert [number_of(frame.image) for frame in source.frames_backward(2, 0)] == [2, 1]
        assert source.index_at(0.2) == 2


@settings(derandomize=True, max_examples=60, database=None)
@given(
    st.text("ab_ é", max_size=4), st.lists(st.integers(0, 10**12), unique=True), st.text(max_size=6)
)
def test_numbers_in_names_sort_as_numbers(prefix, numbers, other):
    names = [f"{prefix}{number}.png" for number in sorted(numbers)]
    ordered = sorted([*reversed(names), other], key=natural_key)
    ordered.remove(other)
    assert ordered == names


def test_a_folder_named_like_a_camera_is_a_folder(tmp_path, monkeypatch):
    (tmp_path / "0001").mkdir()
    write_image(tmp_path / "0001" / "a.png", quadrants())
    monkeypatch.chdir(tmp_path)
    with open_source("0001") as source:
        assert not source.live


def test_mixed_sizes_are_rescaled_with_a_warning(tmp_path, caplog):
    for number, size in enumerate([(96, 96), (128, 72), (96, 96)]):
        write_image(tmp_path / f"{number}.png", quadrants(*size))
    with open_source(tmp_path) as source:
        assert [frame.image.shape for frame in source.frames()] == [(96, 96, 3)] * 3
    assert "1.png is 128x72" in caplog.text


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_exif_rotation_is_applied(tmp_path, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(quadrants()[..., ::-1]).save(tmp_path / "a.jpg", exif=exif)
    with open_source(tmp_path / "a.jpg") as source:
        assert source.length == 1
        assert_looks_like(source.frame(0).image, np.rot90(quadrants(), turns))


def test_alpha_is_dropped_and_the_colours_kept(tmp_path):
    write_image(tmp_path / "a.png", np.dstack([quadrants(), np.full((48, 64), 9, np.uint8)]))
    assert np.array_equal(read_image(tmp_path / "a.png"), quadrants())


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(("channels", "white"), [(3, 65535), (1, 65535), (1, 4095), (1, 1023)])
def test_deep_images_fill_eight_bits(tmp_path, suffix, channels, white):
    expected = quadrants() if channels == 3 else quadrants()[..., [1, 1, 1]]
    deep = (expected[..., :channels] * (white / 255)).round().astype(np.uint16)
    write_image(tmp_path / f"a{suffix}", deep)
    assert_looks_like(read_image(tmp_path / f"a{suffix}"), expected, tolerance=1)


def test_a_deep_folder_has_one_brightness(tmp_path):
    for number, value in enumerate([0, 771, 65535]):
        write_image(tmp_path / f"{number}.png", np.full((8, 8), value, np.uint16))
    with open_source(tmp_path) as source:
        assert [frame.image.max() for frame in source.frames()] == [0, 3, 255]


def test_each_page_of_a_tiff_is_a_frame(tmp_path):
    cv2.imwritemulti(str(tmp_path / "stack.tif"), [numbered(n) for n in range(4)])
    with open_source(tmp_path / "stack.tif") as source:
        assert [number_of(frame.image) for frame in source.frames()] == [0, 1, 2, 3]


def test_a_damaged_image_is_named_after_the_good_ones(tmp_path):
    for number in range(3):
        write_image(tmp_path / f"{number}.jpg", numbered(number))
    (tmp_path / "2.jpg").write_bytes((tmp_path / "2.jpg").read_bytes()[:-200])
    seen = []
    with open_source(tmp_path) as source, pytest.raises(InputError, match=r"2\.jpg"):
        seen.extend(frame.index for frame in source.frames())
    assert seen == [0, 1]


def test_masks_are_read_however_they_were_saved(tmp_path):
    inside = np.zeros((12, 16), bool)
    inside[3:7, 4:9] = True
    palette = Image.fromarray(inside.astype(np.uint8) * 2)
    palette.putpalette([255, 255, 255, 9, 9, 9, 0, 0, 0])
    images = {
        "palette": palette,
        "bits": Image.fromarray(inside),
        "red": Image.fromarray(inside[..., None] * np.uint8([128, 0, 0])),
        "layer": Image.fromarray(inside[..., None] * np.uint8([0, 0, 0, 255])),
    }
    for name, image in images.items():
        image.save(tmp_path / f"{name}.png")
        assert np.array_equal(read_mask(tmp_path / f"{name}.png") > 0, inside), name
    assert read_mask(tmp_path / "palette.png").max() == 2


@pytest.mark.parametrize("name", ["a.xyz", "a", "missing/a.png"])
def test_an_image_that_cannot_be_written_is_an_error(tmp_path, name):
    with pytest.raises(OutputError, match="cannot write"):
        write_image(tmp_path / name, quadrants())
