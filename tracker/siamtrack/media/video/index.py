"""Which packet of a video file holds which frame, and when each frame is shown."""

import heapq
import math
import re
import threading
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator
from pathlib import Path

import av

from siamtrack.media.containers import open_file, video_stream
from siamtrack.media.frames import DEFAULT_FPS

MOST_REORDERED = 16  # frames, in H.264 and HEVC
REORDER_WINDOW = 2 * MOST_REORDERED
HIDDEN = -1  # a packet that is decoded but never shown
PENDING = 2**62  # not placed yet, so later than any frame
CUT_OFF = PENDING - 1
LONGEST_REORDER = 60.0  # seconds
BYTE_FORMATS = ("mpegts", "mpeg", "h264", "hevc")  # they have no index
ALLOWED_SHORTFALL = 0.25  # seconds by which a whole file may fall short of its stated duration


class Catalogue:
    """Built from the packets without decoding them, and only as far as it is asked about.

    Packets are numbered in the file's order, frames in the order shown. Safe from any thread.
    """

    def __init__(self, path: Path, first_shown: int) -> None:
        """`first_shown` is the packet of the first picture that the decoder gives."""
        self._container = open_file(path)
        self._stream = stream = video_stream(self._container, str(path))
        self._tick = float(stream.time_base or 1)
        formats = self._container.format.name.split(",")
        bare = formats[0] in ("h264", "hevc")
        rate = stream.guessed_rate if bare else stream.average_rate or stream.guessed_rate
        self.fps = float(rate or DEFAULT_FPS)
        # These store no presentation times, so only the decoder knows the frames' order.
        self._untimed = bare or (formats == ["avi"] and stream.name in ("h264", "hevc"))
        self.order_unknown = self._untimed and stream.codec_context.has_b_frames
        self._indexed = "mp4" in formats and stream.frames > 0
        self.seeks_bytes = formats[0] in BYTE_FORMATS
        self._first_shown = first_shown

        self.origin = 0.0  # the first frame's time on the file's own clock
        self._times = array("d")  # by frame
        self._frame_of = array("q")  # by packet
        self._keys: list[int] = []  # packets that decoding can start from
        self._key_places: list[int] = []
        self._key_at: dict[tuple[int | None, int], int] = {}
        self._waiting: list[tuple[float, int]] = []
        self._undecodable = 0
        self._missing = 0
        self._lock = threading.RLock()
        self._scan = self._read_packets()
        self._scan_until(lambda: len(self._times) > REORDER_WINDOW)
        self._stated_length = self._length_in_header()

    def close(self) -> None:
        with self._lock:
            self._scan = iter(())
            self._container.close()

    @property
    def length(self) -> int:
        """How many frames the file should hold, which is more than it does if it was cut short."""
        if self._stated_length is not None:
            return self._stated_length
        return self.readable + self._missing

    @property
    def readable(self) -> int:
        self._scan_until(lambda: False)
        return len(self._times)

    def has(self, frame: int) -> bool:
        self._scan_until(lambda: len(self._times) > frame)
        return 0 <= frame < len(self._times)

    def time_of(self, frame: int) -> float:
        """Frames that a damaged file has lost continue at the mean rate."""
        if self.has(frame):
            return self._times[frame]
        return self._times[-1] + (frame + 1 - len(self._times)) / self.fps

    def frame_at(self, seconds: float) -> int:
        self._scan_until(lambda: self._times[-1] > seconds)
        beyond = max(0, math.floor((seconds - self._times[-1]) * self.fps))
        return bisect_right(self._times, seconds) - 1 + beyond

    def frame_of(self, packet: int) -> int:
        table = self._frame_of
        self._scan_until(lambda: packet < len(table) and table[packet] != PENDING)
        return table[packet] if packet < len(table) else HIDDEN

    def key_before(self, frame: int) -> int:
        """The last keyframe packet that is shown no later than this frame, or else packet 0."""
        self.has(frame)
        place = bisect_right(self._keys, frame, key=self._frame_of.__getitem__)
        return self._keys[place - 1] if place else 0

    def seek_places(self, key: int) -> list[int]:
        """Timestamps or bytes to seek to, best first: some formats land after the place asked."""
        place = bisect_right(self._keys, key)
        return self._key_places[max(0, place - 3) : place][::-1]

    def number_of_key(self, packet: av.Packet) -> int | None:
        return self._key_at.get((packet.pos, packet.size))

    def _scan_until(self, enough: Callable[[], bool]) -> None:
        while not enough():
            with self._lock:
                if not next(self._scan, False):
                    return

    def _length_in_header(self) -> int | None:
        """MP4 lists its packets up front, which spares reading a long file to count them."""
        entries = self._stream.index_entries
        if not self._indexed or len(entries) > 1.01 * self._stream.frames:  # more fragments follow
            return None
        return sum(e.size > 0 and not e.is_discard for e in entries) - self._undecodable

    def _read_packets(self) -> Iterator[bool]:
        latest = decoded_to = whole_to = -math.inf
        shift, end, broken = 0.0, 0.0, False
        try:
            for packet in self._container.demux():
                stamp = packet.dts if self._untimed or packet.pts is None else packet.pts
                if stamp is not None:
                    end = max(end, (stamp + (packet.duration or 0)) * float(packet.time_base))
                if packet.stream_index != self._stream.index or not packet.size:
                    continue
                following = max(latest + 1 / self.fps, 0)
                time = following if stamp is None else stamp * self._tick + shift
                if self._restarts_clock(packet, latest - time):
                    shift, time = shift + following - time, following
                decoded_to = time if packet.dts is None else packet.dts * self._tick + shift
                if not (broken := packet.is_corrupt):
                    whole_to = decoded_to
                if not packet.is_discard:
                    latest = max(latest, time)
                self._add(packet, time, stamp)
                yield True
        except av.FFmpegError:
            broken = True
        self._finish(end, whole_to, broken)

    def _restarts_clock(self, packet: av.Packet, lag: float) -> bool:
        """As where recordings are joined end to end: no keyframe shows before earlier packets."""
        if packet.is_discard or len(self._frame_of) <= self._first_shown:
            return False
        return lag > (0 if packet.is_keyframe else LONGEST_REORDER)

    def _add(self, packet: av.Packet, time: float, stamp: int | None) -> None:
        number = len(self._frame_of)
        if number == self._first_shown:
            self.origin = time
        self._frame_of.append(HIDDEN if packet.is_discard else PENDING)
        # A keyframe that an edit hides is of use only ahead of the first frame.
        if (
            packet.is_keyframe
            and packet.pos is not None
            and (number < self._first_shown or not packet.is_discard)
        ):
            self._key_places.append(packet.pos if self.seeks_bytes else stamp or 0)
            self._keys.append(number)
            self._key_at[packet.pos, packet.size] = number
        if not packet.is_discard:
            heapq.heappush(self._waiting, (time, number))
        while number >= self._first_shown and len(self._waiting) > REORDER_WINDOW:
            self._place_next()

    def _place_next(self) -> None:
        time, number = heapq.heappop(self._waiting)
        if time < self.origin:  # it needs pictures from before the file's start
            self._frame_of[number] = HIDDEN
            self._undecodable += 1
        else:
            self._times.append(
                max(round(time - self.origin, 9), self._times[-1] if self._times else 0)
            )
            self._frame_of[number] = len(self._times) - 1

    def _finish(self, end: float, whole_to: float, broken: bool) -> None:
        shortfall = self._stated_end() - end
        if self._indexed:
            broken |= len(self._frame_of) < sum(e.size > 0 for e in self._stream.index_entries)
        else:
            broken |= shortfall > max(ALLOWED_SHORTFALL, 2 / self.fps)
        if self.order_unknown:
            whole_to -= MOST_REORDERED / self.fps
        # Near a cut, frames may be missing between the last ones that arrived.
        while self._waiting and not (broken and self._times and self._waiting[0][0] > whole_to):
            self._place_next()
        if broken:
            for _, number in self._waiting:
                self._frame_of[number] = CUT_OFF
            stated = round((self._stated_video_end() - self.origin) * self.fps)
            self._missing = max(1, stated - len(self._times))

    def _stated_video_end(self) -> float:
        """The sound may go on for longer. Matroska can give each track's own duration."""
        if tag := re.fullmatch(
            r"(\d+):(\d+):(\d+\.\d+)", self._stream.metadata.get("DURATION", "")
        ):
            return int(tag[1]) * 3600 + int(tag[2]) * 60 + float(tag[3])
        return self._stated_end()

    def _stated_end(self) -> float:
        container, stream = self._container, self._stream
        if container.format.name == "avi":
            return stream.frames * self._tick
        if container.format.name in ("matroska,webm", "flv"):  # others estimate it, or have none
            return (container.duration or 0) / av.time_base
        return 0.0
