"""Which packet of a video file holds which frame, and when each frame is shown."""

import heapq
import math
import re
import threading
from array import array
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import av

from siamtrack.media.containers import check_memory, demux, open_file, video_stream
from siamtrack.media.frames import DEFAULT_FPS
from siamtrack.media.video.clock import Clock
from siamtrack.media.video.damage import ends_early
from siamtrack.media.video.fields import frameless_test

MOST_REORDERED = 16  # frames, in H.264 and HEVC
REORDER_WINDOW = 2 * MOST_REORDERED
HIDDEN = -1  # a packet that is decoded but never shown
PENDING = 2**62  # not placed yet, so later than any frame
CUT_OFF = PENDING - 1
LONGEST_REORDER = 60.0  # seconds
LONGEST_PAUSE = 10.0  # seconds; FFmpeg takes a longer one in a transport stream for a new clock
BYTE_FORMATS = ("mpegts", "mpeg", "h264", "hevc")  # they have no index
ALLOWED_SHORTFALL = 0.25  # seconds by which a whole file may fall short of its stated duration
MOST_RATE_RATIO = 10  # of a believable mean frame rate to FFmpeg's guess
LEAST_DURATION = 1e-4  # seconds; a last frame that states less states nothing
PACKET_OVERHEAD = 16  # bytes of index that a packet may have at the file's end
MOST_UNREAD = 1024  # bytes between packets, beyond which some were passed over
UNKNOWN_FRAMES = 1 << 30  # what an AVI that was written to a pipe states
NEAR_DAMAGE = 1.0  # seconds within which a gap in time is put down to lost bytes


class FrameIndex:
    """Built from the packets without decoding them, and only as far as it is asked about.

    Packets are numbered in the file's order, frames in the order shown. Safe from any thread.
    """

    def __init__(self, path: Path, first_shown: int, every_packet_of: int | None = None) -> None:
        """`first_shown` is the packet of the first picture that the decoder gives.

        `every_packet_of` names a stream whose packets all count as frames, as they did in 0.1.0.
        """
        self._path, self._container = path, open_file(path)
        stream = video_stream(self._container, str(path))
        videos = self._container.streams.video
        self._stream = stream = next((s for s in videos if s.index == every_packet_of), stream)
        self._tick = float(stream.time_base or 1)
        formats = self._container.format.name.split(",")
        self._kind = formats[0]
        bare = formats[0] in ("h264", "hevc")
        rate = stream.guessed_rate if bare else stream.average_rate or stream.guessed_rate
        if rate and stream.guessed_rate and rate > MOST_RATE_RATIO * stream.guessed_rate:
            rate = stream.guessed_rate  # DV states its clock's rate as its mean
        self.fps = float(rate or DEFAULT_FPS)
        # These store no presentation times, so only the decoder knows the frames' order.
        self._untimed = bare or (
            formats == ["avi"] and stream.codec_context.name in ("h264", "hevc")
        )
        self.order_unknown = self._untimed and stream.codec_context.has_b_frames
        self._indexed = "mp4" in formats and stream.frames > 0
        self.seeks_bytes = formats[0] in BYTE_FORMATS
        self.states_length = formats[0] in ("mov", "matroska", "avi", "flv")
        self._first_shown = first_shown
        self._frameless = frameless_test(stream) if every_packet_of is None else None
        self.packet_per_frame = self._frameless is None
        self._clock = Clock()

        self.origin = 0.0  # the first frame's time on the file's own clock
        self._times = array("d")  # by frame
        self._frame_of = array("q")  # by packet
        self._keys: list[int] = []  # packets that decoding can start from
        self._key_places: list[int] = []
        self._key_at: dict[tuple[int | None, int], int] = {}
        self._waiting: list[tuple[float, int]] = []
        self._end = 0.0  # of the last frame, on the file's own clock
        self._place = -1  # the byte at which the latest packet starts
        self._breaks: list[float] = []  # times at which bytes were lost
        self.skipped = 0  # frames that the file lists, but that reading did not find
        self._undecodable = 0
        self._missing = 0
        self._lock = threading.RLock()
        self._scan = self._read_packets()
        self._scan_until(lambda: len(self._times) > REORDER_WINDOW)
        self._stated_length = self._length_in_header()
        if self._frameless and len(self._times) > 1:
            steps = sorted(later - earlier for earlier, later in pairwise(self._times))
            if round(steps[len(steps) // 2] * self.fps) == 2:  # the header counts fields
                self.fps /= 2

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

    def duration_of(self, frame: int) -> float:
        time = self._times[frame]
        if self.has(frame + 1):
            return self._times[frame + 1] - time
        duration = self._end - self.origin - time
        return duration if duration > LEAST_DURATION else 1 / self.fps

    def steady_time(self, seconds: float, place: int, previous: float) -> float:
        """Seconds since the first frame, for a time in another stream's packet at byte `place`."""
        if not self._indexed:
            self._scan_until(lambda: self._place > place)
        return self._clock.steady(seconds, place, previous + self.origin) - self.origin

    def follows_gap(self, frame: int) -> bool:
        """Whether frames were lost just before this one. A slower rate alone is no loss."""
        if not self._breaks or not frame:
            return False
        start, end = (self.origin + self._times[n] for n in (frame - 1, frame))
        later = self._breaks[bisect_left(self._breaks, start - NEAR_DAMAGE) :][:1]
        return end - start > 1.5 / self.fps and any(time < end + NEAR_DAMAGE for time in later)

    def is_last_packet(self, packet: int) -> bool:
        self._scan_until(lambda: len(self._frame_of) > packet + 1)
        return len(self._frame_of) == packet + 1

    def frame_at(self, seconds: float) -> int:
        self._scan_until(lambda: self._times[-1] > seconds)
        beyond = max(0, math.floor((seconds - self._times[-1]) * self.fps))
        return bisect_right(self._times, seconds) - 1 + beyond

    def frame_of(self, packet: int) -> int:
        table = self._frame_of
        self._scan_until(lambda: packet < len(table) and table[packet] != PENDING)
        return table[packet] if packet < len(table) else HIDDEN

    def frames_by_packet(self) -> Sequence[int]:
        self._scan_until(lambda: False)
        return self._frame_of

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
        if self._frameless and HIDDEN in self._frame_of[self._first_shown :]:
            return None
        return sum(e.size > 0 and not e.is_discard for e in entries) - self._undecodable

    def _read_packets(self) -> Iterator[bool]:
        latest = whole_to = -math.inf
        end, read_to, broken = 0.0, 0, False
        try:
            for packet in demux(self._container):
                stamp = packet.dts if self._untimed or packet.pts is None else packet.pts
                if stamp is not None:
                    end = max(end, (stamp + (packet.duration or 0)) * float(packet.time_base))
                place = packet.pos or 0
                skipped = self._kind in ("matroska", "flv") and 0 < read_to < place - MOST_UNREAD
                # The frames of one block share its place.
                read_to = (read_to if 0 < place < read_to else max(read_to, place)) + packet.size
                if self._kind == "matroska":  # such as a picture's alpha
                    read_to += sum(extra.data_size for extra in packet.iter_sidedata())
                if skipped or packet.is_corrupt:
                    insort(self._breaks, latest)
                if packet.stream_index != self._stream.index or not packet.size:
                    continue
                hidden = bool(self._frameless and self._frameless(packet)) or packet.is_discard
                following = max(latest + 1 / self.fps, 0)
                time = following if stamp is None else stamp * self._tick + self._clock.shift
                if not hidden and self._restarts_clock(packet, latest - time):
                    self._clock.restart(self._place, place, following, following - time)
                    time = following
                if not (broken := packet.is_corrupt):
                    dts = packet.dts
                    whole_to = time if dts is None else dts * self._tick + self._clock.shift
                if time >= latest and not packet.is_discard:
                    self._end = time + (packet.duration or 0) * self._tick
                if not hidden:
                    latest = max(latest, time)
                self._place = max(self._place, place)
                self._add(packet, time, stamp, hidden)
                yield True
        except av.FFmpegError:
            check_memory()
            broken = True
        self._finish(whole_to, broken or self._is_cut(end, read_to))

    def _restarts_clock(self, packet: av.Packet, lag: float) -> bool:
        """As where recordings are joined end to end: no keyframe shows before earlier packets."""
        if len(self._frame_of) <= self._first_shown:
            return False
        if self.seeks_bytes and -lag > LONGEST_PAUSE + 1 / self.fps:
            return True
        return lag > (0 if packet.is_keyframe else LONGEST_REORDER)

    def _add(self, packet: av.Packet, time: float, stamp: int | None, hidden: bool) -> None:
        number = len(self._frame_of)
        if number == self._first_shown:
            self.origin = time
        self._frame_of.append(HIDDEN if hidden else PENDING)
        # A keyframe that an edit hides is of use only ahead of the first frame.
        if (
            packet.is_keyframe
            and packet.pos is not None
            and (number < self._first_shown or not hidden)
        ):
            self._key_places.append(packet.pos if self.seeks_bytes else stamp or 0)
            self._keys.append(number)
            self._key_at[packet.pos, packet.size] = number
        if not hidden:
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

    def _is_cut(self, end: float, read_to: int) -> bool:
        """`end` and `read_to` are the second and the byte at which the last packet ends."""
        packets, listed = len(self._frame_of), self._stream.index_entries
        if self._indexed:
            return packets < sum(entry.size > 0 for entry in listed)
        if not self.states_length:
            return ends_early(self._path, self._kind)
        if self._stated_end() - end > max(ALLOWED_SHORTFALL, 2 / self.fps):
            # A whole file may state too long a duration, or end on dropped frames.
            unread = (self._container.size or 0) - read_to
            index_bytes = PACKET_OVERHEAD * sum(
                s.frames or packets for s in self._container.streams
            )
            if ends_early(self._path, self._kind) or unread > index_bytes + MOST_UNREAD:
                return True
        if self._kind == "avi":
            self.skipped = max(0, sum(entry.size > 0 for entry in listed) - packets)
        return False

    def _finish(self, whole_to: float, broken: bool) -> None:
        if (
            not self.states_length
        ):  # no header numbers their frames, so a gap at the cut does no harm
            whole_to = math.inf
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
        elif self._indexed and (stream := self._stream).duration:
            # A packet's own duration runs to the next one decoded, not the next one shown.
            end = ((stream.start_time or 0) + stream.duration) * self._tick
            self._end = end if end > self.origin + self._times[-1] + LEAST_DURATION else self._end
        elif self._kind == "avi" and self._stream.frames < UNKNOWN_FRAMES:
            self._end = max(self._end, self._stated_end())  # dropped frames have no packets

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
