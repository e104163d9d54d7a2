"""A script that, run in Blender, loads the video as a movie clip with a track for each target."""

from itertools import starmap
from typing import TextIO

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.editors.paths import Paths
from siamtrack.formats.rows import Clip, Row, Writer
from siamtrack.media.images import list_images
from siamtrack.media.video.file import VideoFile

# Names are written with `!a`, so each is a string literal whatever it holds.
_START = '''\
"""Tracks from siamtrack. Open this in Blender's Text Editor, and choose Text > Run Script."""

import bpy

VIDEO = {video!a}  # change it if the video moves
FPS = {fps!r}
QUARTER_TURNS = {turns}  # anticlockwise, that show the video upright

# A name, then the stretches in which the target is seen. A row is a time in seconds, and the
# box's centre and size as shares of the upright picture, from its bottom left corner.
TRACKS = [
'''
_ROW = "            ({:.6f}, {:.6f}, {:.6f}, {:.6f}, {:.6f}),\n"
_END = """\
]

clip = bpy.data.movieclips.load(VIDEO)
bpy.context.scene.active_clip = clip
fps = clip.fps if clip.source == "MOVIE" else FPS
turns = QUARTER_TURNS if bpy.app.version < (4, 4) else 0  # older versions do not turn a video


def place(track, frame, row, seen):
    x, y, w, h = row[1:]
    for _ in range(turns):
        x, y, w, h = y, 1 - x, h, w
    marker = track.markers.insert_frame(frame, co=(x, y))
    marker.pattern_corners = (-w / 2, -h / 2), (w / 2, -h / 2), (w / 2, h / 2), (-w / 2, h / 2)
    marker.search_min, marker.search_max = (-w, -h), (w, h)
    marker.mute = not seen


for name, stretches in TRACKS:
    frames = [[1 + round(row[0] * fps) for row in rows] for rows in stretches]
    track = clip.tracking.tracks.new(name=name, frame=frames[0][0])
    for own, rows in zip(frames, stretches):
        place(track, own[0] - 1, rows[0], seen=False)
        place(track, own[-1] + 1, rows[-1], seen=False)
    for own, rows in zip(frames, stretches):
        for frame, row in zip(own, rows):
            place(track, frame, row, seen=True)
"""


class BlenderWriter(Writer):
    def __init__(self, file: TextIO, clip: Clip) -> None:
        source, self._turns = clip.source, 0
        if isinstance(source, VideoFile):
            self._video, self._turns = source.path, round(source.picture(0).rotation / 90) % 4
        elif source.path and source.path.is_dir():
            self._video = list_images(source.path)[0]
        else:
            raise InputError(f"Blender needs a video file or a folder of images, not {source.name}")
        self._file, self._clip, self._paths = file, clip, Paths(clip)

    def write(self, row: Row) -> None:
        self._paths.add(row)

    def finish(self, stop: int) -> None:
        clip, write = self._clip, self._file.write
        video = str(self._video.absolute())
        write(_START.format(video=video, fps=float(clip.source.fps), turns=self._turns))
        for subject in clip.subjects:
            if not len(rows := self._paths.rows(subject, stop)):
                continue
            x, y, w, h = (rows[:, 2:] / np.tile(clip.size, 2)).T
            table = np.column_stack([rows[:, 1], x + w / 2, 1 - y - h / 2, w, h])
            gaps = np.flatnonzero(np.diff(rows[:, 0]) > clip.frames.step) + 1
            write(f"    ({subject.name!a}, [\n")
            for stretch in np.split(table, gaps):
                lines = starmap(_ROW.format, stretch.tolist())
                write(f"        [\n{''.join(lines)}        ],\n")
            write("    ]),\n")
        write(_END)

    def notes(self) -> list[str]:
        return self._paths.notes()
