import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from siamtrack.errors import InputError
from siamtrack.formats.boxes import Start, parse_box, read_box_file
from siamtrack.formats.mask_image import read_objects
from siamtrack.formats.masks import decode_mask, encode_mask, polygons_of
from siamtrack.formats.moments import Moment, parse_moment
from siamtrack.formats.text import parse_numbers, read_rows

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
BOX = (236.5, 141, 400, 350)


def mask_boxes(path, size):
    return [mask.box for mask in read_objects(path, size)]


def read_starts(path):
    return read_box_file(path).starts


def read(tmp_path, text):
    (tmp_path / "b.csv").write_text(text, encoding="utf-8")
    return read_box_file(tmp_path / "b.csv")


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
        "x0,y0,x1,y1\n236.5,141,636.5,491",
        "filename,width,height,xmin,ymin,xmax,ymax\na.jpg,1920,1080,236.5,141,636.5,491",
        "x (centre),y (centre),w (px),h (px)\n436.5,316,400,350",
        "centerX;centerY;Box width;Box height\n436,5;316;400;350",
        "x_center y_center width height\n436.5 316 400 350",
        "bbox_left,bbox_top,right,bottom\n236.5,141,636.5,491",
        "left,bottom,w,h\n236.5,491,400,350",
        "x, y, box width, box height\n236.5, 141, 400, 350",
        "The box x y w h at start time\nbox,notes,name\n236.5 141 400 350",
        "# x1,y1,x2,y2\n236.5,141,636.5,491",
        "# xmin ymin xmax ymax\n236.5 141 636.5 491",
        "#,x1,y1,x2,y2\n1,236.5,141,636.5,491",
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
        (b"x;y;w;h\n80,5;2;3;4\n1.212;2;3;4\n", "line 3: write 1.212 with no thousands"),
        (b"80.5\t2\t3\t4\n1,212\t2\t3\t4\n", "line 2: write 1,212 with no thousands"),
        (b"x,y,w,h\n1,,3,4\n", "line 2: y is empty"),
        (b"x,y,w,h,fram\n1,2,3,4,5\n", "did you mean 'frame'"),
        (b"u,v,w,h\n1,2,3,4\n", "needs x and w.*'u', 'v' may be misnamed"),
        (b"row,col,rows,cols\n1,2,3,4\n", "cannot tell what the columns 'row', 'col'"),
        (b"x (%),y (%),w (%),h (%)\n1,2,3,4\n", r"cannot tell what the column 'x \(%\)'"),
        (b"x;y;w;h\n80,5;2;3;4\n1.212;2;3;4\n", "line 3: write 1.212 with no thousands"),
        (b"80.5\t2\t3\t4\n1,212\t2\t3\t4\n", "line 2: write 1,212 with no thousands"),
        (b"x,y,w,h\n1,,3,4\n", "line 2: y is empty"),
        (b"x,y,w,h,frame (from 1)\n1,2,3,4,5\n", "cannot tell what the column 'frame"),
        (b"box (x1 y1 x2 y2);name\n1,2,3,4;a\n", "cannot tell what the column 'box"),
        (b"box,x,y,w,h\n1 2 3 4,5,6,7,8\n", "both 'box' and other columns"),
        (b"x;y;w;h\n80,5;2;3;4\n1.212;2;3;4\n", "line 3: write 1.212 with no thousands"),
        (b"80.5\t2\t3\t4\n1,212\t2\t3\t4\n", "line 2: write 1,212 with no thousands"),
        (b"x,y,w,h\n1,,3,4\n", "line 2: y is empty"),
        (b"x,y,w,h,frame,start\n1,2,3,4,5,6\n", "'frame' and 'start' both give frame"),
        (b"name,x,y,w,h\na,1,2,3,4\nb,1,2,3,4\nTotal,2,4,6,8\n", "line 4: 'Total' looks like"),
        (b"no,x,y,w,h\n1,1,2,3,4\nSUM:,1,2,3,4\n", "line 3: 'SUM:' looks like a row of totals"),
        (b"\0\0\0\x18ftypmp42", "not UTF-8"),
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
    ("heading", "cell", "moment"),
    [
        *((name, "12", (12, None)) for name in ("frame_number", "Frame No.", "Frame #", "start")),
        *((name, "12", (12, None)) for name in ("frameIdx", "keyframe", "Frame (0-based)")),
        *((name, "12", (0, 12)) for name in ("time", "Start time", "t (s)", "seconds", "start_s")),
        ("Timestamp [ms]", "1500", (0, 1.5)),
        ("time", '"2,5"', (0, 2.5)),
        ("Time (mm:ss)", "1:02", (0, 62)),
    ],
)
def test_usual_names_for_the_frame_work(tmp_path, heading, cell, moment):
    assert read(tmp_path, f"x,y,w,h,{heading}\n1,2,3,4,{cell}") == (
        [Start((1, 2, 3, 4), at=Moment(*moment))],
        [],
    )


@pytest.mark.parametrize(
    ("text", "unused"),
    [
        ("x,y,w,h,seen at,empty\n1,2,3,4,9,", ["seen at"]),
        ("x,y,w,h,End frame\n1,2,3,4,9", ["End frame"]),
        (",x,y,w,h\n0,1,2,3,4", ["number 1"]),
        ("frame,time,x,y,w,h\n5,0.2,1,2,3,4", ["time"]),
        ("Width,Height,x1,y1,x2,y2\n640,360,1,2,4,6", ["Width", "Height"]),
        ("Width,Height,x1,y1,x2,y2\n3,4,1,2,4,6", []),
    ],
)
def test_every_filled_column_is_used_or_named(tmp_path, text, unused):
    found = read(tmp_path, text)
    assert (found.starts[0].box, found.unused) == ((1, 2, 3, 4), unused)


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
    np.testing.assert_equal(decode_mask(encode_mask(mask)), mask)


@seeded
@given(st.integers(0, 10**6), st.integers(1, 40), st.floats(0.05, 0.95))
def test_pycocotools_fills_polygons_back_to_the_mask_with_its_holes(seed, side, share):
    coco = pytest.importorskip("pycocotools.mask")
    mask = np.random.default_rng(seed).random((side, side + 3)) < share
    mask[0, 0] = True
    filled = coco.decode(coco.merge(coco.frPyObjects(polygons_of(mask), *mask.shape)))
    np.testing.assert_equal(filled, mask)


def test_a_mask_gives_a_box_for_each_object_and_none_for_soft_edges(tmp_path):
    def boxes(pixels):
        Image.fromarray(pixels).save(tmp_path / "mask.png")
        return mask_boxes(tmp_path / "mask.png", (40, 30))

    pixels = np.zeros((30, 40), np.uint8)
    with pytest.raises(InputError, match="is empty"):
        boxes(pixels)
    pixels[4:16, 4:16], pixels[5:15, 5:15] = 90, 255
    assert boxes(pixels) == [(5, 5, 10, 10)]
    pixels[20:25, 1:9], pixels[20:28, 30:35] = 1, 2
    assert boxes(pixels) == [(1, 20, 8, 5), (30, 20, 5, 8)]
    with pytest.raises(InputError, match="is 40x20, but the frames are 40x30"):
        boxes(pixels[:20])


@pytest.mark.parametrize("feather", [0.8, 2, 5])
@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize(
    ("colours", "second_x"),
    [
        ([(255, 0, 0), (0, 255, 0)], 150),
        ([(255, 0, 0), (0, 0, 255)], 90),  # they touch
        ([(128, 0, 0), (128, 128, 0)], 150),
        ([(255, 255, 255), (128, 128, 128)], 150),
    ],
)
def test_soft_edged_objects_stay_apart(tmp_path, feather, suffix, colours, second_x):
    pixels, expected = np.zeros((120, 240, 3), np.uint8), [(30, 30, 60, 60), (second_x, 30, 60, 60)]
    for colour, (x, y, w, h) in zip(colours, expected, strict=True):
        pixels[y : y + h, x : x + w] = colour
    path = tmp_path / f"mask{suffix}"
    Image.fromarray(cv2.GaussianBlur(pixels, None, feather)).save(path, quality=90)
    np.testing.assert_allclose(sorted(mask_boxes(path, (240, 120))), expected, atol=4)


def test_a_label_image_keeps_each_of_many_objects_and_a_white_background_is_refused(tmp_path):
    pixels = np.zeros((100, 100), np.uint8)
    expected = [(2 + n % 10 * 9, 2 + n // 10 * 9, 6, 2 if n == 7 else 6) for n in range(60)]
    for value, (x, y, w, h) in enumerate(expected, 1):
        pixels[y : y + h, x : x + w] = value
    Image.fromarray(pixels).save(tmp_path / "mask.png")
    assert mask_boxes(tmp_path / "mask.png", (100, 100)) == expected
    Image.fromarray(np.uint8(pixels == 0) * 255).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match="make the background black"):
        mask_boxes(tmp_path / "mask.png", (100, 100))
