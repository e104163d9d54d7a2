"""The two facts in a Matroska header that PyAV does not pass on."""

import io
from contextlib import suppress
from pathlib import Path

import av

SEGMENT, TRACKS, TRACK, VIDEO = 0x18538067, 0x1654AE6B, 0xAE, 0xE0
CROPS = (0x54BB, 0x54AA, 0x54CC, 0x54DD)  # top, bottom, left, right
HEAD_BYTES = 1024


def hidden_borders(stream: av.VideoStream) -> tuple[int, ...]:
    """Pixels outside the container's aperture: top, bottom, left and right.

    PyAV has no accessor for them, but FFmpeg states them in a header written for the stream.
    """
    header = io.BytesIO()
    with suppress(av.FFmpegError, ValueError), av.open(header, "w", format="matroska") as output:
        output.add_stream_from_template(stream, opaque=True)
        output.start_encoding()
    data = header.getvalue()
    for name in (SEGMENT, TRACKS, TRACK, VIDEO):
        data = data[_elements(data).get(name, slice(0))]
    found = _elements(data)
    return tuple(int.from_bytes(data[found.get(name, slice(0))]) for name in CROPS)


def stated_size(path: Path) -> int:
    """In bytes. A recording that was never closed states more than any file holds."""
    with path.open("rb") as file:
        return _elements(file.read(HEAD_BYTES)).get(SEGMENT, slice(0)).stop


def _elements(data: bytes) -> dict[int, slice]:
    """Where each element's content lies. A number's leading zeros give its length in bytes."""
    found, place = {}, 0
    while place + 1 < len(data):
        middle = place + 9 - data[place].bit_length()
        if middle >= len(data):
            break
        length = 9 - data[middle].bit_length()
        start = middle + length
        size = int.from_bytes(data[middle:start]) & ((1 << 7 * length) - 1)
        found[int.from_bytes(data[place:middle])] = slice(start, start + size)
        place = start + size
    return found
