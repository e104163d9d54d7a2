import numpy as np
import pytest
import tifffile
from PIL import Image

from siamtrack.errors import InputError
from siamtrack.media.images import read_image
from siamtrack.media.sources import open_source
from tests.media.clips import assert_looks_like, number_of, numbered, quadrants


def greys(numbers):
    return np.array([numbered(number)[..., 0] for number in numbers])


def numbers_in(path):
    with open_source(path) as source:
        return [number_of(frame.image) for frame in source.frames()]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metadata": None},
        {"bigtiff": True, "compression": "lzw", "byteorder": ">"},
        {"imagej": True},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "truncate": True, "byteorder": ">", "metadata": {"axes": "TYX"}},
        {"truncate": True},
        {"ome": True, "metadata": {"axes": "TYX"}},
    ],
)
def test_each_picture_of_a_stack_is_a_frame(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", greys(range(12)).astype("u2") * 16, **options)
    assert numbers_in(tmp_path / "a.tif") == list(range(12))


def test_pages_added_one_by_one_are_frames_but_a_thumbnail_is_not(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for picture in greys(range(3)):
            file.write(picture, metadata={"axes": "YX"})
            file.write(picture[::4, ::4], subfiletype=1)
    assert numbers_in(tmp_path / "a.tif") == [0, 1, 2]


def test_a_stack_split_over_files_is_read_whole(tmp_path):
    for part in (0, 1, 2):
        stack = greys(range(3 * part, 3 * part + 3))
        tifffile.imwrite(tmp_path / f"run_{9 + part}.tif", stack, photometric="minisblack")
    assert numbers_in(tmp_path) == list(range(9))


@pytest.mark.parametrize(
    ("axes", "kind"), [("TZCYX", "imagej"), ("CTZYX", "ome"), ("ZTCYX", "ome"), ("TCZYX", "shaped")]
)
def test_channels_and_slices_make_one_frame_for_each_moment(tmp_path, axes, kind):
    stack = np.zeros((5, 2, 2, 64, 96), np.uint16)
    stack[:, 0, 0, 40:, :48] = 3000  # the first channel, in the first slice
    stack[:, 1, 1] = greys(range(5)).astype("u2") * 4
    stack = stack.transpose(["TZCYX".index(axis) for axis in axes])
    options = {} if kind == "shaped" else {kind: True}
    tifffile.imwrite(
        tmp_path / "a.tif", stack, photometric="minisblack", metadata={"axes": axes}, **options
    )
    assert numbers_in(tmp_path / "a.tif") == list(range(5))
    image = read_image(tmp_path / "a.tif")
    assert image[50, 10, 0] == image[50, 10, 2] > 150 and image[50, 90, 2] == 0


def test_reading_a_late_page_does_not_walk_the_pages_before_it(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((500, 8, 8), "u1"), metadata=None)
    seeks, seek = [], tifffile.FileHandle.seek
    with open_source(tmp_path / "a.tif") as source:
        monkeypatch.setattr(tifffile.FileHandle, "seek", lambda *a: seeks.append(1) or seek(*a))
        source.frame(499)
    assert 0 < len(seeks) < 30


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "CMYK", "YCbCr", "L", "LA", "1"])
@pytest.mark.parametrize("orientation", [1, 6, 7])
def test_a_photo_looks_as_it_does_to_pillow(tmp_path, mode, orientation):
    picture = Image.fromarray(quadrants()[..., ::-1]).convert(mode)
    picture.save(tmp_path / "a.tif", tiffinfo={274: orientation})
    turn = {6: Image.Transpose.ROTATE_270, 7: Image.Transpose.TRANSVERSE}.get(orientation)
    expected = np.asarray((picture.transpose(turn) if turn else picture).convert("RGB"))
    assert_looks_like(read_image(tmp_path / "a.tif"), expected[..., ::-1], tolerance=1)


@pytest.mark.parametrize("options", [{"compression": "jpeg"}, {"planarconfig": "separate"}])
def test_colour_is_read_however_it_is_laid_out(tmp_path, options):
    rgb = quadrants()[..., ::-1]
    stored = np.moveaxis(rgb, 2, 0) if "planarconfig" in options else rgb
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", **options)
    assert_looks_like(read_image(tmp_path / "a.tif"), quadrants())


def test_a_damaged_tiff_gets_one_line(tmp_path, caplog):
    tifffile.imwrite(tmp_path / "whole.tif", greys([1]), compression="lzw")
    data = (tmp_path / "whole.tif").read_bytes()
    for length in (4, 8, 30, 150):
        (tmp_path / "a.tif").write_bytes(data[:length])
        with pytest.raises(InputError, match=r"cannot read .*a\.tif"):
            open_source(tmp_path / "a.tif")
    assert not caplog.text
