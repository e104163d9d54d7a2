import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from siamtrack.errors import InputError
from siamtrack.formats.boxes import Start, mask_starts, parse_box, read_starts
from siamtrack.formats.coco import encode_mask
from siamtrack.formats.moments import Moment, parse_moment
from siamtrack.formats.text import parse_numbers, read_rows

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
BOX = (236.5, 141, 400, 350)


@pytest.mark.parametrize(
    "text",
    [
        "236.5,141,400,350",
        "236.5 141  400 350\n",
        "236.5\t141\t400\t350\t\r\n\r\n",
        "\ufeff236,5;141;400;350;\r\n;;;\r\n",
        '"236.5", "141", "400", "350"',
        "(236.5, 141, 400, 350)",
        "Boxes for clip 7\n# drawn on frame 0\n\n2.365e2,141,400,350",
        "X;Y;Width;Height\n236,5;141;400;350",
        "sep=;\nx;y;w;h\n236.5;141;400;350",
        "Title\nh,w,y,x,notes\n350,400,141,236.5,fine\n,,,,\n",
        "x1,y1,x2,y2\n236.5,141,636.5,491",
        "h w y x\n350 400 141 236.5",
        'box\n"236.5,141,400,350"',
        "box\n236.5,141,400,350",
    ],
)
def test_a_box_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "box.txt").write_bytes(text.encode())
    assert read_starts(tmp_path / "box.txt") == [Start(BOX)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1,2,3,4\n\n1,2,3\n", "line 3: expected 4 numbers, found 3"),
        (b"l0,20,30,40\n1,2,3,4\n", "line 1: 'l0' is not a number"),
        (b"#REF!,2,3,4\n1,2,3,4\n", "line 1: '#REF!' is not a number"),
        (b"1,2,,3,4\n", "line 1: a value is missing"),
        (b'x,y,w,h\n"1,234",2,3,4\n', "line 2: x is 1,234: write 1234 or 1.234"),
        (b"x,y,w,h\n1,2,3,4,5\n", "line 2: more cells than the header"),
        (b"x,y,w,h,fram\n1,2,3,4,5\n", "did you mean 'frame'"),
        (b"cx,cy,w,h\n1,2,3,4\n", "x must be one number"),
        (b"\n", "holds no box"),
        ("1,2,3,4".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_box_file_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "box.txt").write_bytes(content)
    with pytest.raises(InputError, match=rf"box\.txt.*{message}"):
        read_starts(tmp_path / "box.txt")


def test_a_table_of_boxes_may_give_names_labels_and_frames(tmp_path):
    (tmp_path / "b.csv").write_text("Name,Class,Frame,box\nAnn,person,12.0,1 2 3 4\n,,0:02,5 6 7 8")
    assert read_starts(tmp_path / "b.csv") == [
        Start((1, 2, 3, 4), "Ann", "person", Moment(12)),
        Start((5, 6, 7, 8), None, None, Moment(seconds=2)),
    ]


@pytest.mark.parametrize(
    ("last", "count"),
    [("Total,6,8,10,12", 2), ("TOTAL:,,,10,12", 2), ("Total,9,9,9,9", 3), ("Cy,6,8,10,12", 3)],
)
def test_a_row_of_sums_is_no_target(tmp_path, last, count):
    (tmp_path / "b.csv").write_text(f"name,x,y,w,h\nAnn,1,2,3,4\nBo,5,6,7,8\n{last}")
    assert len(read_starts(tmp_path / "b.csv")) == count


def test_rows_keep_their_not_a_numbers(tmp_path):
    (tmp_path / "truth.txt").write_text("NaN,NaN,NaN,NaN\n1,2,3,4\n")
    np.testing.assert_equal(read_rows(tmp_path / "truth.txt"), [[np.nan] * 4, [1, 2, 3, 4]])


@seeded
@given(
    st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from([",", ", ", "\t", " ", ";"])
)
def test_numbers_survive_any_separator(numbers, separator):
    assert parse_numbers(separator.join(map(repr, numbers))) == numbers


@seeded
@given(st.text('0123456789.,;:-+es \t"x²٣', max_size=16))
def test_typed_text_is_understood_or_refused_in_one_line(text):
    for parse in (parse_box, parse_moment):
        try:
            parse(text)
        except InputError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("text", "moment"),
    [("250", (250, None)), ("1:23.5", (0, 83.5)), ("83.5s", (0, 83.5)), ("1:00:02", (0, 3602))],
)
def test_moments(text, moment):
    assert parse_moment(text) == moment


@pytest.mark.parametrize("text", ["12.5", "-1", "1:75", "", "nan"])
def test_an_unclear_moment_is_refused(text):
    with pytest.raises(InputError, match="neither a frame number"):
        parse_moment(text)


@seeded
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=70)))
def test_masks_are_encoded_exactly_as_pycocotools_does(mask):
    theirs = pytest.importorskip("pycocotools.mask").encode(np.asfortranarray(mask, np.uint8))
    assert encode_mask(mask) == {"size": theirs["size"], "counts": theirs["counts"].decode()}


def test_a_mask_gives_a_box_for_each_object_and_none_for_soft_edges(tmp_path):
    def boxes(pixels):
        Image.fromarray(pixels).save(tmp_path / "mask.png")
        return [start.box for start in mask_starts(tmp_path / "mask.png", (40, 30))]

    pixels = np.zeros((30, 40), np.uint8)
    with pytest.raises(InputError, match="is empty"):
        boxes(pixels)
    pixels[4:16, 4:16], pixels[5:15, 5:15] = 90, 255
    assert boxes(pixels) == [(5, 5, 10, 10)]
    pixels[20:25, 1:9], pixels[20:28, 30:35] = 1, 2
    assert boxes(pixels) == [(1, 20, 8, 5), (30, 20, 5, 8)]
    with pytest.raises(InputError, match="is 40x20, but the frames are 40x30"):
        boxes(pixels[:20])
