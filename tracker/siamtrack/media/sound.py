"""Carrying a video's sound over to the video made from it."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer

from siamtrack.errors import InputError
from siamtrack.media.containers import open_file
from siamtrack.media.video.file import VideoFile

SAMPLE_RATE = 48000
BIT_RATE = 192_000


class Sound:
    """The first audio track: copied if it is AAC, which browsers play, else encoded as AAC."""

    @classmethod
    def of(cls, path: Path, output: OutputContainer) -> "Sound | None":
        """None for images and for a silent video."""
        if not path.is_file():
            return None
        with open_file(path) as container:
            audible = any(stream.codec_context for stream in container.streams.audio)
        return cls(path, output) if audible else None

    def __init__(self, path: Path, output: OutputContainer) -> None:
        with VideoFile(path) as video:
            self._origin = video.origin
        self._path, self._output = path, output
        self._container = open_file(path)
        self._track = next(s for s in self._container.streams.audio if s.codec_context)
        self._copied = (
            self._track.codec_context.name == "aac" and self._track.codec_context.extradata
        )
        if self._copied:
            self._stream = output.add_stream_from_template(self._track)
        else:
            layout = "mono" if self._track.channels == 1 else "stereo"
            self._stream = output.add_stream("aac", SAMPLE_RATE, layout=layout, bit_rate=BIT_RATE)
        self._pieces: Iterator[tuple[float, av.Packet | av.AudioFrame]] = iter(())
        self._next: tuple[float, av.Packet | av.AudioFrame] | None = None

    def start_at(self, time: float) -> None:
        """`time` is the source's time of the output's first frame."""
        start = self._origin + time
        if time > 2:
            with suppress(av.FFmpegError):  # reading from the file's start gets there too
                self._container.seek(round((start - 1) * av.time_base))
        self._pieces = self._read(start)
        self._next = next(self._pieces, None)

    def write_until(self, time: float) -> None:
        """`time` is on the output's clock."""
        while self._next and self._next[0] < time:
            piece = self._next[1]
            self._output.mux(piece if isinstance(piece, av.Packet) else self._stream.encode(piece))
            self._next = next(self._pieces, None)

    def flush(self) -> None:
        if not self._copied:
            self._output.mux(self._stream.encode(None))

    def close(self) -> None:
        self._container.close()

    def _read(self, start: float) -> Iterator[tuple[float, av.Packet | av.AudioFrame]]:
        latest = -1e-9
        for piece in self._source_pieces():
            if piece.pts is None or not (tick := piece.time_base):
                continue
            piece.pts -= round(Fraction(start) / tick)
            if (time := float(piece.pts * tick)) > latest:
                latest = time
                if isinstance(piece, av.Packet):
                    piece.dts, piece.stream = piece.pts, self._stream
                yield time, piece

    def _source_pieces(self) -> Iterator[av.Packet | av.AudioFrame]:
        resampler = av.AudioResampler("fltp", self._stream.layout, SAMPLE_RATE, 1024)
        try:
            for packet in self._container.demux(self._track):
                if self._copied:
                    yield packet
                    continue
                try:
                    decoded = packet.decode()
                except av.InvalidDataError:  # one bad packet is a click, not the end
                    continue
                for samples in decoded:
                    yield from resampler.resample(samples)
        except (av.FFmpegError, ValueError) as error:
            raise InputError(f"the sound of {self._path} is damaged: {error}") from None
