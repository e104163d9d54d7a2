"""Fetching the parts of an HLS stream. Left to itself, FFmpeg drops the TLS options for them."""

import io
import re
from contextlib import suppress
from functools import cache
from http.client import HTTPException
from urllib.parse import urljoin
from urllib.request import urlopen

import av

from siamtrack.media.containers import demux
from siamtrack.media.trust import Trust

ADDRESS = re.compile(r"https?://[^?#]*\.m3u8?($|[?#])", re.IGNORECASE)
# A kept connection could be reused only if it were FFmpeg's own.
OPTIONS = {"http_persistent": "0", "http_multiple": "0"}
REFERENCE = re.compile(r'^[^#\s].*?(?=\s*$)|(?<=URI=")[^"]+', re.MULTILINE)
MOST_PART_BYTES = 1 << 29
PROTOCOLS = "http,https,httpproxy,tls,tcp,crypto,data"  # a playlist may not name a local file


class Fetcher:
    """PyAV's `io_open`. It never raises, because PyAV may print the error with its address."""

    def __init__(self, trust: Trust, options: dict[str, str], timeout: float) -> None:
        self._trust, self._timeout = trust, timeout
        self._options = {**options, "protocol_whitelist": PROTOCOLS}
        self._location = cache(self._find_location)
        self.failure: tuple[av.FFmpegError, str] | None = None  # the latest, and its address

    def __call__(self, address: str, _flags: int, options: dict[str, str]) -> io.BytesIO:
        data = bytearray()
        try:
            with av.open(
                address,
                "r",
                format="data",
                container_options=options | self._options,
                timeout=self._timeout,
            ) as part:
                for packet in demux(part):
                    data += bytes(packet)
                    if len(data) > MOST_PART_BYTES:
                        raise av.InvalidDataError(0, "a part of the playlist is too large")
        except av.FFmpegError as error:
            self.failure = error, address
        if data.startswith(b"#EXTM3U") and (location := self._location(address)) != address:
            text = data.decode(errors="replace")
            return io.BytesIO(REFERENCE.sub(lambda name: urljoin(location, name[0]), text).encode())
        return io.BytesIO(data)

    def _find_location(self, address: str) -> str:
        """Where a playlist is after any redirection, since it names its parts from there."""
        context = self._trust.context()
        with suppress(OSError, ValueError, HTTPException):
            if re.match(r"https?://[^/@]*(/|$)", address):  # urllib takes no login in the address
                with urlopen(address, timeout=self._timeout, context=context) as response:
                    return str(response.url)
        return address
