import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siamtrack.errors import InputError
from siamtrack.evaluation.pixels import boundary_f, pixel_overlap, rasterise
from siamtrack.formats.vot import (
    Mask,
    Polygon,
    bounding_box,
    format_region,
    parse_region,
    read_regions,
)
from siamtrack.geometry import Box

PICTURE = (0, 0, 40, 30)


def test_masks_run_row_by_row_from_the_background():
    mask = parse_region("m5,7,2,2,0,3,1")
    assert (mask.x, mask.y, mask.window().tolist()) == (5, 7, [[True, True], [True, False]])
    assert parse_region("m0,0,3,2,1,2,2,1").window().tolist() == [[True, True], [False, True]]


def test_masks_survive_text():
    random = np.random.default_rng(0)
    for share in np.linspace(0, 1, 60):
        pixels = np.zeros((30, 40), bool)
        pixels[3:20, 7:33] = random.random((17, 26)) < share
        again = parse_region(format_region(Mask.of(pixels)))
        assert np.array_equal(rasterise(again, PICTURE), pixels)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.text("m0129,.-e nainf", max_size=24))
def test_any_line_is_a_region_or_a_clear_error(line):
    try:
        region = parse_region(line)
    except InputError:
        return
    assert 0 <= pixel_overlap(region, Box(1, 1, 9, 9), (40, 30)) <= 1


@pytest.mark.parametrize(
    "line",
    ["1,2,3", "7", "1,2,inf,4", "m0,0,2,2,9", "m0,0,99999,99999,1", "m0,0,2,2,1.5", "1,2,x,4"],
)
def test_a_bad_line_is_named(tmp_path, line):
    (path := tmp_path / "truth.txt").write_text(f"1,2,3,4\n{line}\n")
    with pytest.raises(InputError, match=r"truth\.txt, line 2"):
        read_regions(path)


@pytest.mark.parametrize(
    "line", ['"1,152","1,003",45,17', "1.152,5;1.003,5;45;17", "1\xa0152\t1\xa0003\t45\t17"]
)
def test_thousands_separators_do_not_make_a_polygon(line):
    with pytest.raises(InputError, match="thousands"):
        parse_region(line)


def test_files_are_read_as_people_save_them(tmp_path):
    text = "\ufeffBolt\r\nx;y;w;h\r\n1,5;2;3;4\r\n\r\n5\t6\t7\t8\r\nNaN NaN NaN NaN\r\n1"
    (path := tmp_path / "truth.txt").write_bytes(text.encode())
    assert read_regions(path) == [(1.5, 2, 3, 4), (5, 6, 7, 8), 0, 1]


def test_binary_results(tmp_path):
    data = struct.pack("<hI", 1, 4) + struct.pack("<BI", 0, 1) + struct.pack("<B4f", 1, 1, 2, 3, 4)
    data += struct.pack("<BH6f", 2, 3, 0, 0, 4, 0, 0, 4) + struct.pack(
        "<B8H", 3, 5, 7, 2, 2, 3, 0, 3, 1
    )
    (path := tmp_path / "run.bin").write_bytes(data)
    code, box, polygon, mask = read_regions(path)
    assert (code, box, polygon.points[1].tolist()) == (1, (1, 2, 3, 4), [4, 0])
    assert format_region(mask) == "m5,7,2,2,0,3,1"
    path.write_bytes(data[:-1])
    with pytest.raises(InputError, match="cut short"):
        read_regions(path)


def test_overlap_counts_whole_pixels_inside_the_picture():
    assert pixel_overlap(Box(0.4, 0, 10, 10), Box(5, 0, 9.6, 10), (40, 30)) == 50 / 150
    assert pixel_overlap(Box(-10, 0, 20, 10), Box(0, 0, 10, 10), (40, 30)) == 1
    assert pixel_overlap(0, 1, (40, 30)) == 1
    assert pixel_overlap(0, Box(0, 0, 5, 5), (40, 30)) == 0


def test_a_polygon_includes_its_outline():
    square = Polygon(np.array([(2, 2), (6, 2), (6, 6), (2, 6)]))
    diamond = Polygon(np.array([(5, 3), (7, 5), (5, 7), (3, 5)]))
    notched = Polygon(np.array([(0, 0), (2, 0), (2, 4), (6, 4), (6, 0), (8, 0), (8, 6), (0, 6)]))
    assert pixel_overlap(square, Box(2, 2, 5, 5), (40, 30)) == 1
    assert rasterise(diamond, PICTURE).sum(1)[3:8].tolist() == [1, 3, 5, 3, 1]
    assert rasterise(notched, PICTURE).sum(1)[:8].tolist() == [6, 6, 6, 6, 9, 9, 9, 0]


def test_a_box_overlaps_as_its_mask_does():
    random = np.random.default_rng(1)
    for a, b in random.uniform((-5, -5, 8, 8), (30, 20, 30, 30), (200, 2, 4)):
        a, b = Box(*a), Box(*b)
        mask = Mask.of(rasterise(a, PICTURE))
        assert pixel_overlap(a, b, (40, 30)) == pixel_overlap(b, mask, (40, 30))


def test_outlines_agree_within_the_tolerance():
    def square(x):
        return rasterise(Box(x, 100, 100, 100), (0, 0, 400, 300))  # a tolerance of 4 px

    assert boundary_f(square(100), square(104)) == 1
    assert 0.4 < boundary_f(square(100), square(105)) < 0.6
    assert boundary_f(square(100), square(500)) == 0
    assert boundary_f(square(500), square(500)) == 1


@pytest.mark.parametrize("line", ["m0,0,0,0,0", "m0,0,0,0,0,1", "m5,5,0,3,1"])
def test_a_mask_with_an_empty_window_is_absent(line):
    assert bounding_box(parse_region(line)) is None
