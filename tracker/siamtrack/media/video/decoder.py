"""Decoding a video file from any frame, exactly."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
from av.container import InputContainer

from siamtrack.errors import InputError
from siamtrack.media.containers import check_memory, demux, open_file, video_stream
from siamtrack.media.video.damage import Losses
from siamtrack.media.video.index import HIDDEN, MOST_REORDERED, FrameIndex

REFRESH_RUN_UP = 3  # keyframes

Packets = Iterator[tuple[int, av.Packet]]
Pictures = Generator[tuple[int, av.VideoFrame]]


@dataclass
class Progress:
    packet: int = -1  # the last one given to the decoder
    failed: bool = False  # some packet could not be read or decoded
    ended_badly: bool = False  # the latest packet's picture is incomplete


def first_picture(container: InputContainer, stream: av.VideoStream, name: str) -> av.VideoFrame:
    """Its `pts` is its packet's number. A recording may start with packets that cannot be used."""
    stream.codec_context.thread_count = 1
    for picture in _decode(stream, enumerate(_packets(container, stream)), Progress()):
        return picture
    check_memory()
    raise InputError(f"{name} holds no frame that can be decoded")


class Decoder:
    """One reading position in a file. Not for several threads at once."""

    def __init__(self, path: Path, frame_index: FrameIndex, losses: Losses) -> None:
        self._path, self._index, self._losses = path, frame_index, losses
        self.progress = Progress()
        self._threaded = True
        self._open()

    def close(self) -> None:
        self._container.close()

    def pictures(self, start: int) -> Pictures:
        """Numbered pictures from `start` to the end. They stop early only at damage."""
        frame_index = self._index
        key = frame_index.key_before(start)
        numbered = self._numbered(key, start)
        head = list(islice(numbered, 1))
        if key and not (head and head[0][0] <= max(frame_index.frame_of(key), 0)):
            # This "keyframe" only begins a gradual refresh, which needs a longer run-up.
            for _ in range(REFRESH_RUN_UP):
                key = frame_index.key_before(frame_index.frame_of(key) - 1)
            numbered, head = self._numbered(key, start), []
        wanted, previous = start, None
        for index, picture in chain(head, numbered):
            while wanted <= index and frame_index.has(wanted):
                # A packet that gives no picture still takes its turn, as in a player.
                self._note_loss(wanted, picture if wanted == index else None)
                yield wanted, picture if wanted == index else previous or picture
                wanted += 1
            previous = picture
        if not frame_index.has(wanted):
            return
        if self._threaded:  # an error while flushing loses the pictures that other threads hold
            self._threaded = False
            self._reopen()
            yield from self.pictures(wanted)
        elif previous and not self.progress.failed and self._fed_everything():
            yield from ((index, previous) for index in range(wanted, frame_index.readable))

    def _fed_everything(self) -> bool:
        return self._index.is_last_packet(self.progress.packet)

    def _note_loss(self, index: int, picture: av.VideoFrame | None) -> None:
        if picture is None and self.progress.failed:
            self._losses.undecodable(index)
        elif picture and picture.is_corrupt:
            self._losses.concealed(index)
        if self._index.follows_gap(index):
            self._losses.gap_before(index)

    def _open(self) -> None:
        self._container = open_file(self._path)
        self._stream = video_stream(self._container, str(self._path))
        if not self._threaded:
            self._stream.codec_context.thread_count = 1
        self._at_start = True

    def _reopen(self) -> None:
        self.close()
        self._open()

    def _decode(self, packets: Packets) -> Iterator[av.VideoFrame]:
        self.progress = Progress()
        return _decode(self._stream, packets, self.progress)

    def _numbered(self, key: int, start: int) -> Iterator[tuple[int, av.VideoFrame]]:
        if self._index.order_unknown:
            return self._counted(key)
        pictures = self._decode(self._skimmed(self._packets_from(key), start))
        return ((self._index.frame_of(picture.pts or 0), picture) for picture in pictures)

    def _counted(self, key: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Numbers the pictures of a file without presentation times by counting from a keyframe."""
        frame_index = self._index
        pictures = self._decode(self._packets_from(key))
        if not key or frame_index.frame_of(key) <= 0:
            return enumerate(pictures)
        pictures = dropwhile(lambda picture: picture.pts != key, pictures)
        head = list(islice(pictures, MOST_REORDERED + 1))
        # Packets that follow the keyframe but are shown before it push its number up.
        following = min((picture.pts or 0 for picture in head[1:]), default=key + 1)
        return enumerate(chain(head, pictures), frame_index.frame_of(following) - 1)

    def _skimmed(self, packets: Packets, start: int) -> Packets:
        """On the way to `start`, skips the H.264 pictures that no other depends on."""
        context = self._stream.codec_context
        for number, packet in packets:
            if context.name == "h264" and self._index.packet_per_frame:
                frame = self._index.frame_of(number)
                context.skip_frame = "NONREF" if HIDDEN < frame < start - 1 else "DEFAULT"
            yield number, packet

    def _packets_from(self, key: int) -> Packets:
        """Trusts a seek only if it lands on a known keyframe; else reads from the file's start."""
        packets = self._seek(key) if key or not self._at_start else None
        if packets is None:
            if not self._at_start:
                self._reopen()
            packets = enumerate(_packets(self._container, self._stream))
        self._at_start = False
        return dropwhile(lambda numbered: numbered[0] < key, packets)

    def _seek(self, key: int) -> Packets | None:
        by_bytes = self._index.seeks_bytes
        for place in self._index.seek_places(key):
            self._at_start = False
            try:
                self._container.seek(place, stream=self._stream, unsupported_byte_offset=by_bytes)
                packets = _packets(self._container, self._stream)
                landed = next(packet for packet in packets if packet.is_keyframe)
            except av.FFmpegError, StopIteration:
                continue
            number = self._index.number_of_key(landed)
            if number is not None and number <= key:
                return enumerate(chain([landed], packets), number)
        return None


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    return (packet for packet in demux(container, stream) if packet.size)


def _decode(
    stream: av.VideoStream, packets: Packets, progress: Progress
) -> Iterator[av.VideoFrame]:
    """Each picture comes out with its packet's number as its `pts`. Bad packets are passed over."""

    def pictures_from(packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            pictures = stream.decode(packet)
        except av.FFmpegError:
            check_memory()
            progress.failed = True
            return []
        for picture in pictures:
            if picture.is_corrupt:
                check_memory()
            if picture.pts == progress.packet:
                progress.ended_badly = picture.is_corrupt
        return pictures

    try:
        for progress.packet, packet in packets:
            packet.pts = packet.dts = progress.packet
            progress.ended_badly = False
            yield from pictures_from(packet)
    except av.FFmpegError:
        check_memory()
        progress.failed = True
    yield from pictures_from(None)
