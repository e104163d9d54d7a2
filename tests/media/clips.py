"""Generated videos whose frames say which they are."""

from fractions import Fraction

import av
import numpy as np

BITS = 12
CELL = 8
SIZE = (BITS * CELL, 64)
RATE = 48000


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
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt, stream.thread_count = pixels, 1
        if prepare:
            prepare(stream)
        track = output.add_stream(sound, RATE, layout="mono") if sound else None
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
