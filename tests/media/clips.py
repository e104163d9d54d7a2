"""Generated videos whose frames say which they are."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np
from av.stream import Disposition

from siamtrack.media.sound import AAC_OPTIONS

BITS = 12
CELL = 8
SIZE = (BITS * CELL, 64)
RATE = 48000
MATRICES = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}  # red's and blue's shares


def numbered(number):
    """The number in binary along the top, over a moving ramp."""
    image = np.empty((SIZE[1], SIZE[0], 3), np.uint8)
    image[:] = ((np.arange(SIZE[0]) + number) * 2 % 256)[:, None]
    image[:16] = np.repeat([255 * (number >> bit & 1) for bit in range(BITS)], CELL)[:, None]
    return image


def number_of(image):
    return sum(int(image[8, bit * CELL + CELL // 2, 1] > 127) << bit for bit in range(BITS))


def write_clip(
    path,
    images=60,
    *,
    codec="libx264",
    pixels="yuv420p",
    times=None,
    options=None,
    muxing=None,
    prepare=None,
    sound=None,
    convert=None,
):
    """`sound` names a codec for a track that is silent but for a beep from 1.0 to 1.2 s."""
    images = [numbered(n) for n in range(images)] if isinstance(images, int) else images
    tick = Fraction(1, 600 if times else 25)
    with av.open(f"file:{path}", "w", container_options=muxing) as output:
        stream = output.add_stream(codec, 25, {"g": "12", **(options or {})}, time_base=tick)
        coder = stream.codec_context
        coder.height, coder.width = images[0].shape[:2]
        coder.pix_fmt, coder.thread_count = pixels, 1
        if prepare:
            prepare(stream)
        coding = AAC_OPTIONS if sound == "aac" else {}
        track = output.add_stream(sound, RATE, coding, layout="mono") if sound else None
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "bgra" if image.shape[2] == 4 else "bgr24")
            frame = frame.reformat(format=pixels, **(convert or {}))
            frame.pts, frame.time_base = round(times[index] / tick) if times else index, tick
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
        if track:
            clock = np.arange(len(images) * RATE // 25) / RATE
            beep = 0.5 * np.sin(2 * np.pi * 880 * clock) * ((clock >= 1) & (clock < 1.2))
            samples = av.AudioFrame.from_ndarray(beep[None].astype(np.float32), "flt", "mono")
            samples.sample_rate, samples.pts = RATE, 0
            output.mux(track.encode(samples) + track.encode(None))
    return path


def encode_yuv(rgb, matrix, full=False):
    """Y, U and V in floats on the scale of 8 bits, from RGB on that scale."""
    red, blue = MATRICES[matrix]
    y = rgb @ (red, 1 - red - blue, blue)
    u, v = (rgb[..., 2] - y) / (2 - 2 * blue), (rgb[..., 0] - y) / (2 - 2 * red)
    if full:
        return y, u + 128, v + 128
    return y * 219 / 255 + 16, u * 224 / 255 + 128, v * 224 / 255 + 128


def flat_planes(rgb, size=(64, 48), matrix=6):
    return encode_yuv(np.full((size[1], size[0], 3), rgb, float), matrix)


def write_planes(
    path,
    pictures,
    *,
    pixels="yuv420p",
    codec="libx264",
    tags=(2, 2, 2, 1),
    durations=None,
    start=0,
    sound=None,
    layout="mono",
    sound_span=None,
    extra=lambda output: lambda: None,
):
    """Stores the planes as given, on the scale of 8 bits, without a conversion of FFmpeg's.

    `tags` are the matrix, primaries, transfer and range. The sound beeps 0.5 s after it starts.
    """
    tick = Fraction(1, 25 if durations is None or path.suffix == ".avi" else 100)
    ticks = [1] * len(pictures) if durations is None else [round(d / tick) for d in durations]
    stamps = (round(start / tick) + np.cumsum([0, *ticks])).tolist()
    options = {"crf": "8", "preset": "ultrafast"} if codec == "libx264" else {}
    with av.open(f"file:{path}", "w") as output:
        finish_extra = extra(output)
        stream = output.add_stream(codec, 25, options, time_base=tick)
        coder = stream.codec_context
        coder.height, coder.width = pictures[0][0].shape
        coder.pix_fmt, coder.thread_count = str(pixels), 1
        coder.colorspace, coder.color_primaries, coder.color_trc, coder.color_range = tags
        stream.disposition = Disposition.default
        coding = AAC_OPTIONS if sound == "aac" else {}
        track = output.add_stream(str(sound), RATE, coding, layout=layout) if sound else None
        if track:
            track.disposition = Disposition.default
        packets = []
        for planes, stamp in zip(pictures, stamps, strict=False):
            frame = av.VideoFrame(coder.width, coder.height, str(pixels))
            bits = frame.format.components[0].bits
            for plane, values in zip(frame.planes, planes, strict=True):
                values = cv2.resize(values, (plane.width, plane.height), interpolation=3)
                rows = np.frombuffer(plane, "u1" if bits == 8 else "u2").reshape(plane.height, -1)
                rows[:, : plane.width] = (values * 2 ** (bits - 8)).round().clip(0, 2**bits - 1)
            frame.pts, frame.time_base = stamp, tick
            packets += stream.encode(frame)
        packets += stream.encode(None)
        for packet, duration in zip(packets, ticks, strict=True):
            packet.duration = duration
        if track:
            first, last = sound_span or (start, float(stamps[-1] * tick))
            clock = np.arange(round((last - first) * RATE)) / RATE
            beep = 0.5 * np.sin(2 * np.pi * 880 * clock) * ((clock >= 0.5) & (clock < 0.6))
            for place in range(0, len(beep), 1000):
                piece = np.tile(
                    beep[place : place + 1000].astype("f4"), (track.codec_context.channels, 1)
                )
                samples = av.AudioFrame.from_ndarray(piece, "fltp", layout)
                samples.sample_rate, samples.pts = RATE, round(first * RATE) + place
                packets += track.encode(samples)
            packets += track.encode(None)
        output.mux(sorted(packets, key=lambda packet: packet.dts * float(packet.time_base)))
        finish_extra()
    return path


def with_aperture(path, width, height, across, down):
    """Adds a `clap` box to a file whose index is at its end."""
    data = bytearray(path.read_bytes())
    box = struct.pack(">I4s8i", 40, b"clap", width, 1, height, 1, across, 1, down, 1)
    place = data.rindex(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        place = data.index(name, place)
        size = int.from_bytes(data[place - 4 : place])
        data[place - 4 : place] = (size + len(box)).to_bytes(4)
    data[place - 4 + size : place - 4 + size] = box
    path.write_bytes(data)
    return path


def quadrants(width=64, height=48):
    """Red, green above; blue, grey below."""
    colours = np.array([[(30, 30, 220), (40, 200, 40)], [(220, 50, 30), (128, 128, 128)]], np.uint8)
    return colours[np.arange(height) * 2 // height][:, np.arange(width) * 2 // width]


def corner_colours(image):
    height, width = image.shape[:2]
    return image[np.ix_([height // 4, 3 * height // 4], [width // 4, 3 * width // 4])].astype(int)


def assert_looks_like(image, expected, tolerance=6):
    assert image.shape == expected.shape
    assert image.dtype == np.uint8
    assert np.abs(corner_colours(image) - corner_colours(expected)).max() <= tolerance
