"""Sources that siamtrack 0.1.0 read differently. `released/` has its project for each."""

import av
import numpy as np
import tifffile
from av.stream import Disposition

from tests.media.clips import with_aperture, write_clip
from tests.media.fields import field_coded, remux
from tests.projects.scenes import RED, picture

PICTURES = [picture(number) for number in range(12)]
GREY = np.array(PICTURES)[..., RED]


def aperture(path, turns=0):
    """It shows 160x100 from (20, 8), which cuts the red square at first."""
    write_clip(path, PICTURES, prepare=lambda stream: stream.set_display_rotation(90 * turns))
    with_aperture(path, 160, 100, 4, -6)


def fields(path):
    bare = path.with_suffix(".h264")
    bare.write_bytes(field_coded(range(30, 150, 10)))
    remux(bare, path, 50)


def streams(path):
    """The first has half the size and half the rate of the default."""
    with av.open(path, "w") as output:
        small = output.add_stream("ffv1", 10, width=96, height=64)
        large = output.add_stream("ffv1", 20, width=192, height=128)
        small.disposition, large.disposition = Disposition(0), Disposition.default
        for stream, images in ((small, PICTURES[::2]), (large, PICTURES)):
            for image in images:
                output.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            output.mux(stream.encode(None))


def channels(path):
    tifffile.imwrite(path, np.stack([GREY, GREY // 2], 1), imagej=True, metadata={"axes": "TCYX"})


def split(path):
    path.mkdir()
    for number, part in enumerate(np.split(GREY, 4)):
        tifffile.imwrite(path / f"{number}.tif", part, photometric="minisblack")


def damaged(path):
    """Frame 6 cannot be decoded."""
    write_clip(path, PICTURES, codec="mjpeg", pixels="yuvj420p")
    with av.open(path) as container:
        place, size = [(packet.pos, packet.size) for packet in container.demux()][6]
    with path.open("r+b") as file:
        file.seek(place)
        file.write(bytes(size))


WRITERS = {
    "aperture.mov": aperture,
    "turned.mov": lambda path: aperture(path, turns=1),
    "fields.mts": fields,
    "streams.mkv": streams,
    "channels.tif": channels,
    "split": split,
    "damaged.mov": damaged,
}
