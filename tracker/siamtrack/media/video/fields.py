"""Packets that hold no frame of their own, told from their headers without decoding them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

import av

SLICES, SPS = (1, 5), 7  # kinds of H.264 unit
HIGH_PROFILES = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
SLICE_HEADER_BYTES = 16  # as many as are read


def frameless_test(stream: av.VideoStream) -> Callable[[av.Packet], bool] | None:
    """To be given every packet in order. None if each packet holds a frame."""
    codec, extradata = stream.codec_context.name, stream.codec_context.extradata
    if codec == "vp8":  # it may store a reference picture that is never shown
        return lambda packet: not memoryview(packet)[0] & 0x10
    if codec == "h264" and extradata:
        with suppress(IndexError, ValueError, StopIteration):
            fields = SecondFields(extradata)
            return fields if fields.possible else None
    return None


class SecondFields:
    """Camcorders and broadcasts may code the two fields of an H.264 frame as a packet each."""

    def __init__(self, extradata: bytes) -> None:
        boxed = extradata[0] == 1  # as in MP4, where each unit follows its length
        self._length_bytes = (extradata[4] & 3) + 1 if boxed else 0
        units = [extradata[8:]] if boxed else extradata.split(b"\0\0\1")[1:]
        self._read_sps(_Bits(next(unit for unit in units if unit[0] & 31 == SPS)[1:]))
        self._unpaired: tuple[int, int] | None = None

    def __call__(self, packet: av.Packet) -> bool:
        first, self._unpaired = self._unpaired, None
        try:
            fields = {self._field(unit) for unit in self._slices(bytes(packet))}
        except ValueError:
            return False
        field = fields.pop() if len(fields) == 1 else None
        if first and field == (first[0], 1 - first[1]):
            return True
        self._unpaired = field
        return False

    def _slices(self, data: bytes) -> Iterator[bytes]:
        """The start of each slice."""
        for start in self._unit_starts(data):
            if start < len(data) and data[start] & 31 in SLICES:
                yield data[start + 1 : start + 1 + SLICE_HEADER_BYTES]

    def _unit_starts(self, data: bytes) -> Iterator[int]:
        if not (size := self._length_bytes):
            yield from (code.end() for code in re.finditer(b"\0\0\1", data))
            return
        place = 0
        while place < len(data):
            yield place + size
            place += size + int.from_bytes(data[place : place + size])

    def _field(self, header: bytes) -> tuple[int, int] | None:
        """Its frame's number, and 1 for a bottom field. None for a whole frame."""
        bits = _Bits(header)
        bits.skip_codes(3)
        bits.read(2 * self._separate_planes)
        frame = bits.read(self._frame_number_bits)
        return (frame, bits.read(1)) if bits.read(1) else None

    def _read_sps(self, bits: _Bits) -> None:
        """Follows section 7.3.2.1.1 of the standard as far as `frame_mbs_only_flag`."""
        profile, self._separate_planes = bits.read(24) >> 16, 0
        bits.skip_codes(1)
        if profile in HIGH_PROFILES:
            full_chroma = bits.code() == 3
            self._separate_planes = bits.read(full_chroma)
            bits.skip_codes(2)
            if bits.read(2) & 1:
                for matrix in range(12 if full_chroma else 8):
                    if bits.read(1):
                        _skip_scaling_list(bits, 16 if matrix < 6 else 64)
        self._frame_number_bits = bits.code() + 4
        if (ordering := bits.code()) == 0:
            bits.skip_codes(1)
        elif ordering == 1:
            bits.read(1)
            bits.skip_codes(2)
            bits.skip_codes(bits.code())
        bits.skip_codes(1)
        bits.read(1)
        bits.skip_codes(2)
        self.possible = not bits.read(1)


def _skip_scaling_list(bits: _Bits, length: int) -> None:
    scale = 8
    for _ in range(length):
        code = bits.code()
        if not (scale := (scale + (code + 1) // 2 * (1 if code % 2 else -1)) % 256):
            return


class _Bits:
    """Raises ValueError at the end."""

    def __init__(self, data: bytes) -> None:
        data = data.replace(b"\0\0\3", b"\0\0")
        self._bits, self._place = f"{int.from_bytes(data):0{8 * len(data)}b}", 0

    def read(self, count: int) -> int:
        self._place += count
        return int(self._bits[self._place - count : self._place], 2) if count else 0

    def code(self) -> int:
        """An Exp-Golomb number."""
        return self.read(2 * (self._bits.index("1", self._place) - self._place) + 1) - 1

    def skip_codes(self, count: int) -> None:
        for _ in range(count):
            self.code()
