"""What cameras and phones really write is read as a player reads it."""

import struct

import av
import numpy as np
import pytest
from av.stream import Disposition

from siamtrack.errors import InputError
from siamtrack.media.images import read_image, write_image
from siamtrack.media.sources import open_source
from tests.media.clips import (
    assert_looks_like,
    encode_yuv,
    flat_planes,
    number_of,
    numbered,
    quadrants,
    with_aperture,
    write_clip,
    write_planes,
)
from tests.media.fields import field_coded, remux
from tests.media.player import copy, seen

RED = np.array([208, 48, 40])
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])


def pq(nits):
    power = (nits / 10000) ** (1305 / 8192)
    return ((107 / 128 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def hlg(nits):
    scene = (nits / 1000) ** (1 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def write_hdr(path, nits, curve):
    """A column of 16 pixels for each linear BT.709 colour."""
    signal = np.tile(np.repeat(curve(nits @ TO_BT2020.T), 16, 0), (16, 1, 1))
    tags = 9, 9, 16 if curve is pq else 18, 1
    return write_planes(path, [encode_yuv(255 * signal, 9)] * 2, pixels="yuv420p10le", tags=tags)


@pytest.mark.parametrize("curve", [pq, hlg])
def test_hdr_shows_and_is_written_in_its_true_colours(tmp_path, curve):
    colours = np.array([RED, (40, 160, 60), (50, 60, 200), (128, 128, 128), (12, 12, 12)])
    path = write_hdr(tmp_path / "a.mp4", 203 * (colours / 255) ** 2.4, curve)
    with open_source(path) as source:
        assert np.abs(source.frame(1).image[8, 8::16, ::-1] - colours).max() <= 3
    _, _, rgb, tags = seen(copy(path, tmp_path / "out.mp4"))[1]
    assert np.abs(rgb[8, 8::16] - colours).max() <= 4 and tags == (1, 1)


@pytest.mark.parametrize("curve", [pq, hlg])
def test_hdr_highlights_keep_their_detail(tmp_path, curve):
    nits = np.outer([0, 100, 203, 400, 1000], [1, 1, 1])
    with open_source(write_hdr(tmp_path / "a.mp4", nits, curve)) as source:
        greys = source.frame(0).image[8, 8::16, 1].astype(int)
    assert greys[0] == 0 and greys[2] > 230 and (np.diff(greys) >= 3).all()


def test_ictcp_and_ycgco_have_their_own_matrices(tmp_path):
    lms = np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
    mixing = np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096
    ictcp = mixing @ pq(lms @ TO_BT2020 @ (203 * (RED / 255) ** 2.4))
    ycgco = np.array([[1, 2, 1], [-1, 2, -1], [2, 0, -2]]) / 4 @ RED / 255
    for values, tags in ((ictcp, (14, 9, 16, 1)), (ycgco, (8, 2, 2, 1))):
        planes = [np.full((16, 16), value) for value in values * (219, 224, 224) + (16, 128, 128)]
        path = write_planes(tmp_path / "a.mp4", [planes], pixels="yuv420p10le", tags=tags)
        with open_source(path) as source:
            assert np.abs(source.frame(0).image[8, 8, ::-1] - RED).max() <= 4


@pytest.mark.parametrize("matrix", range(15))
def test_every_matrix_tag_can_be_read_and_written(tmp_path, matrix):
    grey = flat_planes((100, 100, 100))
    pixels = "yuv420p" if matrix else "yuv444p"
    path = write_planes(tmp_path / "a.mp4", [grey] * 3, pixels=pixels, tags=(matrix, 2, 2, 1))
    with open_source(path) as before, open_source(copy(path, tmp_path / "out.mp4")) as after:
        assert after.length == 3
        assert_looks_like(after.frame(2).image, before.frame(2).image, tolerance=2)


@pytest.mark.parametrize("suffix", [".mov", ".mkv"])
@pytest.mark.parametrize("turns", [0, 1])
def test_the_borders_outside_the_aperture_are_hidden(tmp_path, suffix, turns):
    image = np.full((80, 96, 3), 255, np.uint8)
    image[10:58, 20:84] = quadrants()
    path = write_clip(
        tmp_path / "a.mov", [image] * 2, prepare=lambda s: s.set_display_rotation(90 * turns)
    )
    path = remux(with_aperture(path, 64, 48, 4, -6), tmp_path / f"b{suffix}")
    for played in (path, copy(path, tmp_path / "out.mp4")):
        with open_source(played) as source:
            shown = source.frame(1).image
            assert_looks_like(shown, np.rot90(quadrants(), turns))
            assert shown.min(2).max() < 200


def test_the_default_video_stream_is_the_one_read(tmp_path):
    def add_preview(output):
        stream = output.add_stream("ffv1", 25, width=32, height=32)
        stream.disposition = Disposition(0)
        return lambda: output.mux(stream.encode(av.VideoFrame(32, 32)) + stream.encode(None))

    path = write_planes(tmp_path / "a.mkv", [flat_planes(RED)] * 4, extra=add_preview)
    with open_source(path) as source:
        assert (source.size, len(list(source.frames()))) == ((64, 48), 4)


@pytest.mark.parametrize("suffix", [".h264", ".mts", ".mp4", ".mkv"])
def test_two_fields_make_one_frame(tmp_path, caplog, suffix):
    levels = list(range(40, 220, 4))
    (tmp_path / "raw.h264").write_bytes(field_coded(levels))
    path = tmp_path / "raw.h264"
    path = path if suffix == ".h264" else remux(path, tmp_path / f"a{suffix}", rate=50)
    with open_source(path) as source:
        frames = list(source.frames())
        assert (source.length, source.fps) == (len(levels), 25)
        expected = (np.array(levels) - 16) * 255 / 219
        assert [frame.image.mean() for frame in frames] == pytest.approx(expected, abs=1.5)
        assert frames[25].time == pytest.approx(1)
        assert np.array_equal(source.frame(37).image, frames[37].image)
    assert not caplog.text


def test_interlaced_frames_in_one_packet_each_are_all_read(tmp_path):
    options = {"x264-params": "interlaced=1:cqm=jvt"}
    with open_source(write_clip(tmp_path / "a.ts", 30, options=options)) as source:
        assert [number_of(frame.image) for frame in source.frames()] == list(range(30))


def test_a_tag_in_an_old_encoding_does_not_stop_the_reading(tmp_path):
    def prepare(stream):
        stream.metadata["title"] = "cafe"

    path = write_clip(tmp_path / "a.avi", 3, prepare=prepare)
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    with open_source(path) as source:
        assert source.length == 3


def test_a_heic_photo_in_tiles_is_refused_by_name(tmp_path):
    def box(name, *parts):
        return (8 + sum(map(len, parts))).to_bytes(4) + name + b"".join(parts)

    options = {"x265-params": "log-level=none"}
    with av.open(write_clip(tmp_path / "a.mp4", 5, codec="libx265", options=options)) as video:
        header = video.streams.video[0].codec_context.extradata
        tile = bytes(next(video.demux()))
    grid = struct.pack(">4B2H", 0, 0, 0, 1, 192, 64)
    kinds = {1: b"hvc1", 2: b"hvc1", 3: b"grid"}
    start = box(b"ftyp", b"heic\0\0\0\0mif1heic") + box(b"mdat", tile)
    meta = box(
        b"meta",
        bytes(4),
        box(b"hdlr", bytes(8), b"pict", bytes(13)),
        box(b"pitm", struct.pack(">IH", 0, 3)),
        box(
            b"iloc",
            struct.pack(">I2BH", 1 << 24, 0x44, 0, 3),
            *(struct.pack(">4H2I", item, 0, 0, 1, 32, len(tile)) for item in (1, 2)),
            struct.pack(">4H2I", 3, 1, 0, 1, 0, len(grid)),
        ),
        box(
            b"iinf",
            struct.pack(">IH", 0, 3),
            *(box(b"infe", struct.pack(">I2H4sx", 2 << 24, n, 0, k)) for n, k in kinds.items()),
        ),
        box(b"iref", bytes(4), box(b"dimg", struct.pack(">4H", 3, 2, 1, 2))),
        box(
            b"iprp",
            box(b"ipco", box(b"hvcC", header), box(b"ispe", struct.pack(">3I", 0, 96, 64))),
            box(b"ipma", struct.pack(">2IH3BH3B", 0, 2, 1, 2, 1, 2, 2, 2, 1, 2)),
        ),
        box(b"idat", grid),
    )
    (folder := tmp_path / "photos").mkdir()
    (folder / "2.HEIC").write_bytes(start + meta)
    write_image(folder / "1.jpg", numbered(1))
    for read in (open_source, read_image, lambda path: open_source(path.parent)):
        with pytest.raises(InputError, match=r"convert .*to JPEG") as failure:
            read(folder / "2.HEIC")
        assert "HEIC photo" in str(failure.value)
