"""Decoding a video file from any frame, exactly."""

from collections.abc import Generator, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
from av.container import InputContainer

from siamtrack.errors import InputError
from siamtrack.media.containers import open_file, video_stream
from siamtrack.media.video.index import HIDDEN, MOST_REORDERED, Catalogue

REFRESH_RUN_UP = 3  # keyframes

Packets = Iterator[tuple[int, av.Packet]]
Pictures = Generator[tuple[int, av.VideoFrame], None, None]


def first_picture(container: InputContainer, stream: av.VideoStream, name: str) -> av.VideoFrame:
    """Its `pts` is its packet's number. A recording may start with packets that cannot be used."""
    stream.thread_count = 1
    try:
        for picture in _decode(stream, enumerate(_packets(container, stream)), strict=False):
            return picture
    except av.FFmpegError:
        pass
    raise InputError(f"{name} holds no frame that can be decoded")


class Decoder:
    """One reading position in a file. Not for several threads at once."""

    def __init__(self, path: Path, catalogue: Catalogue) -> None:
        self._path, self._catalogue = path, catalogue
        self._open()

    def close(self) -> None:
        self._container.close()

    def pictures(self, start: int) -> Pictures:
        """Numbered pictures from `start` to the end. Damage raises FFmpeg's error."""
        catalogue = self._catalogue
        key = catalogue.key_before(start)
        numbered = self._numbered(key, start)
        head = list(islice(numbered, 1))
        if key and not (head and head[0][0] <= max(catalogue.frame_of(key), 0)):
            # This "keyframe" only begins a gradual refresh, which needs a longer run-up.
            for _ in range(REFRESH_RUN_UP):
                key = catalogue.key_before(catalogue.frame_of(key) - 1)
            numbered, head = self._numbered(key, start), []
        wanted, previous = start, None
        for index, picture in chain(head, numbered):
            while wanted <= index and catalogue.has(wanted):
                # A packet that gives no picture still takes its turn, as in a player.
                yield wanted, picture if wanted == index else previous or picture
                wanted += 1
            previous = picture

    def _open(self) -> None:
        self._container = open_file(self._path)
        self._stream = video_stream(self._container, str(self._path))
        self._at_start = True

    def _decode(self, packets: Packets) -> Iterator[av.VideoFrame]:
        return _decode(self._stream, packets, strict=True)

    def _numbered(self, key: int, start: int) -> Iterator[tuple[int, av.VideoFrame]]:
        if self._catalogue.order_unknown:
            return self._counted(key)
        pictures = self._decode(self._skimmed(self._packets_from(key), start))
        return ((self._catalogue.frame_of(picture.pts or 0), picture) for picture in pictures)

    def _counted(self, key: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Numbers the pictures of a file without presentation times by counting from a keyframe."""
        catalogue = self._catalogue
        pictures = self._decode(self._packets_from(key))
        if not key or catalogue.frame_of(key) <= 0:
            return enumerate(pictures)
        pictures = dropwhile(lambda picture: picture.pts != key, pictures)
        head = list(islice(pictures, MOST_REORDERED + 1))
        # Packets that follow the keyframe but are shown before it push its number up.
        following = min((picture.pts or 0 for picture in head[1:]), default=key + 1)
        return enumerate(chain(head, pictures), catalogue.frame_of(following) - 1)

    def _skimmed(self, packets: Packets, start: int) -> Packets:
        """On the way to `start`, skips the H.264 pictures that no other depends on."""
        context = self._stream.codec_context
        for number, packet in packets:
            if context.name == "h264":
                frame = self._catalogue.frame_of(number)
                context.skip_frame = "NONREF" if HIDDEN < frame < start - 1 else "DEFAULT"
            yield number, packet

    def _packets_from(self, key: int) -> Packets:
        """Trusts a seek only if it lands on a known keyframe; else reads from the file's start."""
        packets = self._seek(key) if key or not self._at_start else None
        if packets is None:
            if not self._at_start:
                self.close()
                self._open()
            packets = enumerate(_packets(self._container, self._stream))
        self._at_start = False
        return dropwhile(lambda numbered: numbered[0] < key, packets)

    def _seek(self, key: int) -> Packets | None:
        by_bytes = self._catalogue.seeks_bytes
        for place in self._catalogue.seek_places(key):
            self._at_start = False
            try:
                self._container.seek(place, stream=self._stream, unsupported_byte_offset=by_bytes)
                packets = _packets(self._container, self._stream)
                landed = next(packet for packet in packets if packet.is_keyframe)
            except (av.FFmpegError, StopIteration):
                continue
            number = self._catalogue.number_of_key(landed)
            if number is not None and number <= key:
                return enumerate(chain([landed], packets), number)
        return None


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    return (packet for packet in container.demux(stream) if packet.size)


def _decode(stream: av.VideoStream, packets: Packets, strict: bool) -> Iterator[av.VideoFrame]:
    """Each picture comes out with its packet's number as its `pts`.

    Packets that fail before the first picture are passed over; later ones raise if `strict`.
    """
    started = False
    for number, packet in packets:
        packet.pts = packet.dts = number
        try:
            pictures = stream.decode(packet)
        except av.FFmpegError:
            if strict and started:
                raise
            continue
        started = started or bool(pictures)
        yield from pictures
    yield from stream.decode(None)
