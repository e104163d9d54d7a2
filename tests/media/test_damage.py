"""Reading goes on past damage and says what is lost. A whole file is never called damaged."""

import io
import struct

import av
import numpy as np
import pytest

from siamtrack.errors import InputError
from siamtrack.media.sources import open_source
from tests.media.clips import number_of, numbered, write_clip
from tests.media.player import copy


def packets_of(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def zeroed(path, start, size):
    data = path.read_bytes()
    path.write_bytes(data[:start] + bytes(size) + data[start + size :])
    return path


def grainy(count):
    images = np.array([numbered(number) for number in range(count)])
    images[:, 48:] = np.random.default_rng(0).integers(0, 256, images[:, 48:].shape)
    return list(images)


def numbers_in(path):
    with open_source(path) as source:
        return [number_of(frame.image) for frame in source.frames()]


@pytest.mark.parametrize("lost", [22, 58])
def test_a_frame_that_cannot_be_decoded_repeats_the_one_before(tmp_path, caplog, lost):
    path = write_clip(tmp_path / "a.mp4", 60, options={"g": "1"})
    numbers = numbers_in(zeroed(path, *packets_of(path)[lost]))
    assert numbers == [*range(lost), lost - 1, *range(lost + 1, 60)]
    with open_source(path) as source:
        assert number_of(source.frame(lost + 1).image) == lost + 1
    caplog.clear()
    copy(path, tmp_path / "out.mp4")
    assert caplog.messages == [f"{path} is damaged: the picture before stands in for frame {lost}"]


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.avi"])
def test_a_hole_that_swallows_frames_is_named(tmp_path, caplog, name):
    muxing = {"cluster_time_limit": "200"} if name.endswith("mkv") else None
    path = write_clip(tmp_path / name, 100, options={"g": "1", "qp": "1"}, muxing=muxing)
    packets = packets_of(path)
    start = packets[40][0] - 4
    numbers = numbers_in(zeroed(path, start, packets[49][0] - start - 20))
    assert numbers[:39] == list(range(39)) and numbers[-1] == 99 and len(numbers) < 100
    assert ("cannot be found" if name == "a.avi" else "frames are missing") in caplog.text


@pytest.mark.parametrize("name", ["a.ts", "a.m2ts", "a.h264"])
@pytest.mark.parametrize("between_packets", [False, True])
def test_a_cut_stream_gives_its_frames_then_an_error(tmp_path, name, between_packets):
    path = write_clip(tmp_path / name, grainy(42), options={"g": "1", "qp": "10"})
    stride = 192 if name == "a.m2ts" else 188
    start, size = packets_of(path)[40]
    cut = start + size // 2 // stride * stride + (0 if between_packets else 9)
    path.write_bytes(path.read_bytes()[:cut])
    numbers = []
    with open_source(path) as source, pytest.raises(InputError, match=r"cut short at frame 4[01]$"):
        numbers.extend(number_of(frame.image) for frame in source.frames())
    assert numbers[:40] == list(range(40))


def test_a_transport_stream_cut_just_after_a_whole_picture_is_still_cut(tmp_path):
    path = write_clip(tmp_path / "a.ts", 30, options={"g": "1"})
    path.write_bytes(path.read_bytes()[: packets_of(path)[20][0] + 100])
    with pytest.raises(InputError, match="cut short at frame 20"):
        numbers_in(path)


@pytest.mark.parametrize(("name", "codec"), [("a.wmv", "wmv2"), ("a.ogv", "libvpx")])
def test_other_containers_are_known_to_be_whole_or_cut(tmp_path, name, codec):
    path = write_clip(tmp_path / name, grainy(60), codec=codec)
    assert numbers_in(path) == list(range(60))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="cut short"):
        numbers_in(path)


def test_a_download_that_ends_in_zeros_is_cut_short(tmp_path):
    path = write_clip(tmp_path / "a.mkv", 100, options={"g": "1"})
    start = packets_of(path)[50][0]
    with pytest.raises(InputError, match="cut short"):
        numbers_in(zeroed(path, start, path.stat().st_size - start))


def padded(path):
    path.write_bytes(write_clip(path, 30).read_bytes() + bytes(1000))


def overstated(path):
    data = write_clip(path, 30).read_bytes()
    stated = 1200.0 if path.suffix == ".mkv" else 1.2 + 2 / 25
    assert struct.pack(">d", stated) in data
    path.write_bytes(data.replace(struct.pack(">d", stated), struct.pack(">d", 3 * stated)))


def piped(path):
    class Pipe(io.BytesIO):
        name = path.name

        def seekable(self):
            return False

    write_clip(path, 30, codec="mpeg4")
    with av.open(path) as video, av.open(pipe := Pipe(), "w") as output:
        stream = output.add_stream_from_template(video.streams.video[0])
        for packet in filter(lambda packet: packet.size, video.demux()):
            packet.stream = stream
            output.mux(packet)
    path.write_bytes(pipe.getvalue())


def pausing(path):
    write_clip(path, 30, times=[n / 25 + 2 * (n > 9) for n in range(30)])


def gaining_sound(path):
    silent = write_clip(path, 30).read_bytes()
    data = write_clip(path, 30, sound="mp2", options={"g": "1"}).read_bytes()
    # Only the second recording's tables and sound, well after what FFmpeg probes.
    rest = [data[n : n + 188] for n in range(0, len(data), 188) if data[n + 2]]
    path.write_bytes(silent + (b"\x47\x1f\xff\x10" + bytes(184)) * 30000 + b"".join(rest))


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.ts", padded),
        ("a.mkv", overstated),
        ("a.flv", overstated),
        ("a.avi", piped),
        ("a.ts", pausing),
        ("a.mkv", pausing),
        ("a.ts", gaining_sound),
    ],
)
def test_an_odd_but_whole_file_is_read_without_complaint(tmp_path, caplog, name, make):
    make(tmp_path / name)
    assert numbers_in(tmp_path / name) == list(range(30))
    assert not caplog.text
