"""H.264 with a packet for each field, as camcorders write it. x264 cannot."""

from fractions import Fraction

import av


def code(number):
    return f"{number + 1:b}".zfill(2 * (number + 1).bit_length() - 1)


def unit(header, bits):
    bits += "1"
    bits += "0" * (-len(bits) % 8)
    data = int(bits, 2).to_bytes(len(bits) // 8)
    for last in range(3, -1, -1):
        data = data.replace(bytes([0, 0, last]), bytes([0, 0, 3, last]))
    return bytes([0, 0, 0, 1, header]) + data


def field_coded(levels):
    """A flat 16x32 frame of each luma, at 25 a second. Each field is one uncompressed block."""
    timing = f"00001{1:032b}{50:032b}10000"
    sps = f"{77:08b}{30:016b}" + code(0) * 2 + code(2) + code(1) + "0" + code(0) * 2 + "00101"
    pps = code(0) * 2 + "00" + code(0) * 3 + "000" + code(0) * 3 + "000"
    stream = b""
    for number, level in enumerate(levels):
        stream += unit(0x67, sps + timing) + unit(0x68, pps)
        for bottom in (0, 1):
            bits = code(0) + code(7) + code(0) + f"00001{bottom}"
            bits += ("0" if bottom else code(number % 2) + "00") + code(0) + code(25)
            bits += "0" * (-len(bits) % 8) + f"{level:08b}" * 256 + f"{128:08b}" * 128
            stream += unit(0x61 if bottom else 0x65, bits)
    return stream


def remux(source, path, rate=None):
    """Copies the video's packets, stamped at `rate` a second if that is given."""
    with av.open(source) as video, av.open(path, "w") as output:
        stream = output.add_stream_from_template(video.streams.video[0])
        for number, packet in enumerate(p for p in video.demux(video=0) if p.size):
            if rate:
                packet.time_base, packet.duration = Fraction(1, rate), 1
                packet.pts = packet.dts = number
            packet.stream = stream
            output.mux(packet)
    return path
