"""Telling a damaged video file from an unusual one, and saying what it lacks."""

import logging
import os
import threading
from pathlib import Path

from siamtrack.media import matroska
from siamtrack.stretches import describe_stretches, runs_of

TS_PACKET, TS_SYNC = 188, 0x47
TS_STRIDES = (188, 192, 204)  # bare, after a time code, and before error correction
TS_SYNCS_CHECKED = 5
UNKNOWN_SIZE = 0xFFFFFFFF  # in an AVI that was written to a pipe
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")  # they hold the size
OGG_LAST_PAGE = 4  # a flag
END_BYTES = 1 << 16  # more than an Ogg page

log = logging.getLogger(__name__)


class Losses:
    """What reading has had to pass over. Each loss is reported once. Safe from any thread."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._frames: dict[str, set[int]] = {}
        self._reported: set[tuple[str, int]] = set()

    def undecodable(self, frame: int) -> None:
        self._add("the picture before stands in for {}", frame)

    def concealed(self, frame: int) -> None:
        self._add("parts of {} are filled in", frame)

    def gap_before(self, frame: int) -> None:
        self._add("frames are missing before {}", frame)

    def skipped(self, count: int) -> None:
        self._add(f"{count} of the frames that it lists cannot be found", 0)

    def report(self) -> None:
        with self._lock:
            found, self._frames = self._frames, {}
        if found:
            losses = "; ".join(text.format(_listed(frames)) for text, frames in found.items())
            log.warning("%s is damaged: %s", self._name, losses)

    def _add(self, text: str, frame: int) -> None:
        with self._lock:
            if (text, frame) not in self._reported:
                self._reported.add((text, frame))
                self._frames.setdefault(text, set()).add(frame)


def _listed(frames: set[int]) -> str:
    return f"frame{'s' * (len(frames) > 1)} {describe_stretches(runs_of(list(frames)))}"


def ends_early(path: Path, kind: str) -> bool:
    """Whether the file stops inside its own structure. `kind` is FFmpeg's name for its format."""
    try:
        size = path.stat().st_size
        if kind == "matroska":
            return size < matroska.stated_size(path)
        with path.open("rb") as file:
            if kind == "avi":  # one chunk, or several in a large file
                while (head := file.read(8)).startswith(b"RIFF"):
                    length = int.from_bytes(head[4:], "little")
                    if file.seek(length, os.SEEK_CUR) > size:
                        return length != UNKNOWN_SIZE
            elif kind == "flv":  # each tag is followed by its size
                file.seek(-4, os.SEEK_END)
                length = int.from_bytes(file.read())
                file.seek(max(0, size - 3 - length))
                return int.from_bytes(file.read(3)) != length - 11
            elif kind == "asf":
                properties = file.read(END_BYTES).partition(ASF_PROPERTIES)[2]
                return size < int.from_bytes(properties[24:32], "little")
            elif kind == "ogg":
                file.seek(max(0, size - END_BYTES))
                page = file.read().rpartition(b"OggS\0")[2]
                if len(page) < 22 or not page[0] & OGG_LAST_PAGE:
                    return True
                return len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])
            elif kind == "mpegts":
                file.seek(max(0, size - (TS_SYNCS_CHECKED + 1) * max(TS_STRIDES)))
                return _ends_inside_a_packet(file.read())
    except OSError:
        return True
    return False


def _ends_inside_a_packet(tail: bytes) -> bool:
    def in_step(last: int, stride: int) -> bool:
        return tail[-last::-stride][:TS_SYNCS_CHECKED] == bytes([TS_SYNC] * TS_SYNCS_CHECKED)

    if in_step(TS_PACKET, 192) or any(in_step(stride, stride) for stride in TS_STRIDES):
        return False
    return any(in_step(last, stride) for stride in TS_STRIDES for last in range(1, TS_PACKET))
