"""How siamtrack 0.1.0 read a source, against how it is read now. Its projects count on that."""

from contextlib import closing
from typing import NamedTuple

import numpy as np

from siamtrack.media.containers import open_file, usable_video_streams, video_stream
from siamtrack.media.image_folder import ImageFolder
from siamtrack.media.sources import Source
from siamtrack.media.video.decoder import first_picture
from siamtrack.media.video.file import VideoFile
from siamtrack.media.video.index import FrameIndex


class Difference(NamedTuple):
    frames: np.ndarray  # each old frame's number now
    corner: tuple[int, int] = (0, 0)  # of the picture now, within the old one
    scale: tuple[float, float] = (1, 1)
    same_pictures: bool = True


def difference(source: Source, size: tuple[int, int], length: int) -> Difference:
    """`size` and `length` are what 0.1.0 made of the source."""
    scale = source.size[0] / size[0], source.size[1] / size[1]
    frames = np.arange(length)
    if isinstance(source, ImageFolder):
        if length != source.length:
            frames = _padded(source.frames_of_pages(), length)
        return Difference(frames, scale=scale, same_pictures=size == source.size)
    assert isinstance(source, VideoFile)
    with open_file(source.path) as container:
        first = usable_video_streams(container)[0]  # the one that it read
        number, other = first.index, first is not video_stream(container, source.name)
        shown = first_picture(container, first, source.name).pts or 0
    if other or not source.frame_index.packet_per_frame:
        with closing(FrameIndex(source.path, shown, every_packet_of=number)) as old:
            frames = _by_time(old, source, length) if other else _by_packet(old, source, length)
    if other or size not in (source.size, source.converter.whole_size):
        return Difference(frames, scale=scale, same_pictures=False)
    return Difference(frames, (0, 0) if size == source.size else source.converter.corner)


def _by_time(old: FrameIndex, source: VideoFile, length: int) -> np.ndarray:
    lead = old.origin - source.origin
    return np.array([source.index_at(max(old.time_of(n) + lead, 0)) for n in range(length)])


def _by_packet(old: FrameIndex, source: VideoFile, length: int) -> np.ndarray:
    """A packet with no picture of its own was a frame, which repeated the picture before it."""
    if length == source.length or old.order_unknown:  # these were numbered by their pictures
        return np.arange(length)
    frames = np.zeros(length, int)
    for before, now in zip(
        old.frames_by_packet(), source.frame_index.frames_by_packet(), strict=False
    ):
        if 0 <= before < length and source.frame_index.has(now):
            frames[before] = now
    return np.maximum.accumulate(frames)


def _padded(frames: list[int], length: int) -> np.ndarray:
    return np.array(frames[:length] + frames[-1:] * (length - len(frames)))
