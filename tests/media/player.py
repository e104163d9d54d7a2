"""Copying a video as an export does, and playing one without the project's reader."""

import av
import cv2
import numpy as np

from siamtrack.media.sources import open_source
from siamtrack.media.writer import VideoWriter
from tests.media.clips import MATRICES


def copy(source_path, path, effect=lambda image: image, start=0, stop=None, **options):
    with (
        open_source(source_path) as source,
        VideoWriter(path, source.size, source.fps, audio_from=source.path, **options) as writer,
    ):
        for frame in source.frames(start, stop):
            writer.write(effect(frame.image), frame.time)
    return path


def seen(path):
    """Each frame's time, luma, RGB and colour tags, as a player takes them."""
    frames = []
    with av.open(path) as container:
        for frame in container.decode(video=0):
            kind, scale = ("u2", 4) if "10" in frame.format.name else ("u1", 1)
            planes = [
                np.frombuffer(p, kind).reshape(p.height, -1)[:, : p.width] for p in frame.planes
            ]
            size = frame.width, frame.height
            y, u, v = (cv2.resize(p / scale, size, interpolation=cv2.INTER_NEAREST) for p in planes)
            if frame.color_range != 2:
                y, u, v = (y - 16) * 255 / 219, *((c - 128) * 255 / 224 + 128 for c in (u, v))
            guess = 1 if frame.width >= 1280 or frame.height > 576 else 6
            red, blue = MATRICES[guess if frame.colorspace == 2 else frame.colorspace]
            r, b = y + (2 - 2 * red) * (v - 128), y + (2 - 2 * blue) * (u - 128)
            rgb = np.dstack([r, (y - red * r - blue * b) / (1 - red - blue), b])
            frames.append((frame.time, y, rgb, (frame.color_primaries, frame.color_trc)))
    return frames


def length_of(path):
    with av.open(path) as container:
        return container.duration / av.time_base


def heard(path):
    """The times at which beeps start, and that at which the sound ends."""
    loud, resampler = [], av.AudioResampler("flt", "mono")
    with av.open(path) as container:
        for frame in container.decode(audio=0):
            start, frame.pts = frame.time, None
            samples = np.hstack([part.to_ndarray()[0] for part in resampler.resample(frame)])
            loud += (start + np.flatnonzero(samples > 0.2) / frame.rate).tolist()
    return np.array(loud)[np.diff(loud, prepend=-1) > 0.1], start + frame.samples / frame.rate
