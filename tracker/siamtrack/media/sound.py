"""Carrying a video's sound over to the video made from it."""

import math
from collections.abc import Iterator
from fractions import Fraction

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from siamtrack.media.containers import demux, open_file, passing_damage, sound_stream, video_stream
from siamtrack.media.encodings import QUANTISER_SCALE
from siamtrack.media.video.file import VideoFile
from siamtrack.media.video.index import LONGEST_PAUSE

SAMPLE_RATE = 48000
BIT_RATES = {"mono": 192_000, "stereo": 192_000, "5.1": 448_000}  # by layout
# Constant quality, at about those rates. FFmpeg 9 can hang on a beep while it seeks a bit rate.
AAC_OPTIONS = {"flags": "+qscale", "global_quality": str(4 * QUANTISER_SCALE)}
MOST_DRIFT = 0.015  # seconds off its timestamps, before sound is padded or trimmed
LEAST_LEAD = 0.05  # seconds; less sound than this before the first picture is a codec's padding
RUN_UP = 1.0  # seconds decoded ahead of the start

Piece = tuple[float, av.Packet | np.ndarray]  # its start on the output's clock, in seconds


class Sound:
    """The default audio track: copied if it is AAC and that is wanted, else encoded."""

    @classmethod
    def of(cls, video: VideoFile, output: OutputContainer, codec: str) -> Sound | None:
        """None for a silent video."""
        container = open_file(video.path)
        if track := sound_stream(container, video_stream(container, video.name)):
            return cls(video, container, track, output, codec)
        container.close()
        return None

    def __init__(
        self,
        video: VideoFile,
        container: InputContainer,
        track: av.AudioStream,
        output: OutputContainer,
        codec: str,
    ) -> None:
        self._video, self._container, self._track, self._output = video, container, track, output
        self._tick = float(track.time_base or 1)
        context = track.codec_context
        # A transport stream's sound can change its form and its clock on the way.
        self._copied = bool(
            context.name == codec and context.extradata and not video.frame_index.seeks_bytes
        )
        if self._copied:
            self._stream = output.add_stream_from_template(track)
        else:
            channels = context.channels
            layout = self._layout = "mono" if channels == 1 else "5.1" if channels > 5 else "stereo"
            options = AAC_OPTIONS if codec == "aac" else {}
            stream = output.add_stream(
                codec, SAMPLE_RATE, options, layout=layout, bit_rate=BIT_RATES[layout]
            )
            assert isinstance(stream, av.AudioStream)
            self._stream = stream
        self._pieces: Iterator[Piece] = iter(())
        self._next: Piece | None = None

    @property
    def lead(self) -> float:
        """Seconds of sound before the first picture."""
        start = self._track.start_time
        lead = 0 if start is None else self._video.origin - start * self._tick
        return lead if LEAST_LEAD < lead < LONGEST_PAUSE else 0.0

    def start_at(self, time: float) -> None:
        """`time` is the source's time at which the output begins."""
        self._pieces = self._copies(time) if self._copied else self._continuous(time)
        self._next = next(self._pieces, None)

    def write_until(self, time: float) -> None:
        """`time` is on the output's clock."""
        while self._next and self._next[0] < time:
            start, piece = self._next
            if isinstance(piece, av.Packet):
                self._output.mux(piece)
            else:
                samples = av.AudioFrame.from_ndarray(piece, "fltp", self._layout)
                samples.sample_rate, samples.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
                samples.pts = round(start * SAMPLE_RATE)
                self._output.mux(self._stream.encode(samples))
            self._next = next(self._pieces, None)

    def flush(self) -> None:
        if not self._copied:
            self._output.mux(self._stream.encode(None))

    def close(self) -> None:
        self._container.close()

    def _packets(self, start: float) -> Iterator[tuple[float | None, av.Packet]]:
        """Each with its time on the output's clock, if it has one."""
        place, steady = 0, -math.inf
        with passing_damage():  # reading the pictures reports the damage
            for packet in demux(self._container, self._track):
                place, time = packet.pos or place, None
                if packet.pts is not None:
                    seconds = packet.pts * self._tick
                    steady = self._video.frame_index.steady_time(seconds, place, steady)
                    time = steady - start
                if time is None or time > -RUN_UP - (packet.duration or 0) * self._tick:
                    yield time, packet

    def _copies(self, start: float) -> Iterator[Piece]:
        latest = -1
        for time, packet in self._packets(start):
            if time is not None and packet.size and (pts := round(time / self._tick)) > latest:
                packet.pts = packet.dts = latest = pts
                packet.stream = self._stream
                yield time, packet

    def _continuous(self, start: float) -> Iterator[Piece]:
        """Samples without gap or overlap, in short pieces: silence fills what the source lacks."""
        size = self._stream.codec_context.frame_size
        written, allowed = 0, 0.0
        for time, samples in self._decoded(start):
            late = 0 if time is None else round(time * SAMPLE_RATE) - written
            if abs(late) <= allowed:
                late = 0
            for count in range(late, 0, -size):
                yield written / SAMPLE_RATE, np.zeros((len(samples), min(count, size)), np.float32)
                written += min(count, size)
            for first in range(max(0, -late), samples.shape[1], size):
                piece = np.ascontiguousarray(samples[:, first : first + size])
                yield written / SAMPLE_RATE, piece
                written, allowed = written + piece.shape[1], MOST_DRIFT * SAMPLE_RATE

    def _decoded(self, start: float) -> Iterator[tuple[float | None, np.ndarray]]:
        form = None
        for time, packet in self._packets(start):
            with passing_damage():  # one bad packet is a click, not the end
                for samples in packet.decode():
                    if time is not None and samples.pts is not None and packet.pts is not None:
                        time += (samples.pts - packet.pts) * self._tick  # past a codec's padding
                    if form != (form := (samples.format.name, samples.layout.name, samples.rate)):
                        resampler = av.AudioResampler("fltp", self._layout, SAMPLE_RATE)
                    samples.pts = None
                    for resampled in resampler.resample(samples):
                        yield time, resampled.to_ndarray()
                        time = None
