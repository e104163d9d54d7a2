"""One rule shows pictures of more than 8 bits, however they arrive."""

import cv2
import numpy as np
import pytest
import tifffile

from siamtrack import Tracker, update_all
from siamtrack.evaluation.footage import Images
from siamtrack.media.demo import demo_clip
from siamtrack.media.sources import open_source
from siamtrack.tracking.frames import Levels, as_bgr, steady_levels
from tests.media.clips import write_planes


@pytest.fixture(scope="module")
def clip():
    images, boxes = zip(*demo_clip(6, (480, 272)), strict=True)
    greys = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images]
    return [cv2.normalize(grey, None, 0, 255, cv2.NORM_MINMAX) for grey in greys], boxes


def counts(grey, low=6750, high=7080):
    return (low + grey * ((high - low) / 255)).round().astype(np.uint16)


def as_folder(suffix, convert=lambda picture: picture):
    def write(folder, pictures):
        for number, picture in enumerate(pictures):
            assert cv2.imwrite(str(folder / f"{number}{suffix}"), convert(picture))
        return folder

    return write


def as_stack(convert):
    def write(folder, pictures):
        stack = np.array([convert(picture) for picture in pictures])
        tifffile.imwrite(folder / "a.tif", stack, compression="zlib")
        return folder / "a.tif"

    return write


def as_video(pixels):
    def write(folder, pictures):
        planes = [[picture / 256] for picture in pictures]
        if pixels.startswith("gbr"):
            planes = [one * 3 for one in planes]
        if pixels.startswith("yuv"):
            planes = [[y, y * 0 + 128, y * 0 + 128] for [y] in planes]
        tags = (0 if pixels.startswith("gbr") else 2, 2, 2, 2)
        return write_planes(folder / "a.mkv", planes, pixels=pixels, codec="ffv1", tags=tags)

    return write


def in_colour(picture):
    return np.dstack([picture] * 3)


FORMS = {
    "png": as_folder(".png"),
    "pgm": as_folder(".pgm"),
    "tiff": as_folder(".tif"),
    "colour png": as_folder(".png", in_colour),
    "colour ppm": as_folder(".ppm", in_colour),
    "colour tiff": as_folder(".tif", in_colour),
    "png with alpha": as_folder(".png", lambda p: np.dstack([p, p, p, p * 0 + 65535])),
    "celsius": as_stack(lambda picture: (picture * 0.04 - 273.15).astype("f4")),
    "signed": as_stack(lambda picture: picture.astype("i2") - 7000),
    "32 bits": as_stack(lambda picture: picture.astype("u4") + 1_000_000),
    **{pixels: as_video(pixels) for pixels in ("gray16le", "gbrp16le", "yuv420p16le")},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_narrow_range_looks_as_its_eight_bit_form_does(tmp_path, clip, form):
    with open_source(FORMS[form](tmp_path, [counts(grey) for grey in clip[0]])) as source:
        for frame, grey in zip(source.frames(), clip[0], strict=True):
            assert cv2.absdiff(frame.image, in_colour(grey)).mean() < 8
        assert np.array_equal(source.frame(5).image, frame.image)


def test_ten_bit_video_is_stretched_only_if_it_would_be_invisible(tmp_path, clip):
    for high, stretched in ((22000, True), (30000, False)):
        path = as_video("yuv420p10le")(tmp_path, [counts(grey, 20000, high) for grey in clip[0]])
        with open_source(path) as source:
            assert (np.ptp(source.frame(0).image) > 200) == stretched


@pytest.mark.parametrize("span", [(0, 255), (0, 1023), (0, 4095), (6750, 7080), (30000, 31000)])
def test_the_api_tracks_deep_frames_as_it_does_eight_bits(clip, span):
    greys, boxes = clip
    plain, deep, beside = Tracker(), Tracker(), Tracker()
    plain.init(greys[0], boxes[0])
    for tracker in (deep, beside):
        tracker.init(counts(greys[0], *span), boxes[0])
    for grey in greys[1:]:
        expected, found = plain.update(grey), deep.update(counts(grey, *span))
        assert not found.lost and tuple(found.box) == pytest.approx(tuple(expected.box), abs=2)
        assert update_all([beside], counts(grey, *span))[0].box == found.box


def test_a_tracker_holds_the_levels_of_its_first_frame(clip):
    greys, boxes = clip
    first, second = counts(greys[0]), counts(greys[1])
    second[:60, 300:] = 20000
    levels = Levels.of([first])
    deep, plain = Tracker(), Tracker()
    deep.init(first, boxes[0])
    plain.init(as_bgr(first, levels), boxes[0])
    assert deep.update(second).box == plain.update(as_bgr(second, levels)).box


def test_levels_are_set_afresh_once_the_picture_has_left_them(clip):
    picture = counts(clip[0][0])
    held = steady_levels(picture)
    assert steady_levels(picture + 30, held) is held
    assert steady_levels(picture + 900, held) == pytest.approx(np.add(held, 900))


def test_dead_pixels_a_glare_and_a_blank_border_do_not_flatten_the_picture(clip):
    picture = counts(clip[0][0])
    picture[::20, ::20], picture[10::20, 10::20], picture[:12] = 16383, 1, 0
    picture[100:110, 100:110] = 30000
    black, white = Levels.of([picture])
    assert 6700 < black < white < 7400


def test_specks_on_a_noisy_ground_set_the_white():
    picture = np.random.default_rng(0).normal(7000, 3, (200, 200)).astype(np.uint16)
    picture[50:56, 50:56] = 7300
    assert Levels.of([picture]).white == 7300


@pytest.mark.parametrize("form", ["png", "gray16le"])
def test_a_clip_has_one_brightness_though_it_starts_blank_and_warms(tmp_path, clip, form):
    pictures = [counts(clip[0][0]) for _ in range(4)]
    pictures[0][:], pictures[3][:100] = 0, 7400
    path = FORMS[form](tmp_path, pictures)
    with open_source(path) as source:
        images = [frame.image for frame in source.frames()]
    assert np.array_equal(images[1][100:], images[3][100:])
    assert 100 < images[1].max() < 160
    if path.is_dir():
        assert np.array_equal(list(Images.at(path).read(0, 1)), images)
