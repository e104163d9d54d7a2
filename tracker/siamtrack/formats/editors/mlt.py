"""Kdenlive and Shotcut. Both run on MLT, which writes keyframes as `frame=x y w h;...`."""

from collections.abc import Mapping
from fractions import Fraction
from typing import TextIO
from xml.etree import ElementTree

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.editors.paths import KeyframesWriter, Paths
from siamtrack.formats.rows import Clip, Row, Subject, Writer
from siamtrack.media.video.file import VideoFile

SHOTCUT_INTERVAL = 5  # frames that it assumes between a tracker's keyframes, from frame 0


class KdenliveWriter(KeyframesWriter):
    """Bare keyframes. Kdenlive's JSON form has type numbers that change between its versions."""

    def text_of(self, subject: Subject, stop: int) -> str:
        frames, boxes = self.paths.keyframes(subject, stop)
        rows = np.column_stack([frames, np.rint(boxes)]).astype(int)  # it would cut off fractions
        # The last number is the opacity, which MLT takes for 0 if it is left out.
        return ";".join("{}={} {} {} {} 1".format(*row) for row in rows.tolist()) + "\n"


class ShotcutWriter(Writer):
    """A project with the video on its timeline, and an analysed Motion Tracker for each target."""

    def __init__(self, file: TextIO, clip: Clip) -> None:
        if not isinstance(clip.source, VideoFile):
            raise InputError(f"a Shotcut project needs a video file, not {clip.source.name}")
        self._video = str(clip.source.path.absolute())
        if any(c < " " or "\ud800" <= c <= "\udfff" for c in self._video):
            raise InputError(f"XML cannot hold the name {self._video!r}: rename the video")
        self._file, self._clip, self._paths = file, clip, Paths(clip)

    def write(self, row: Row) -> None:
        self._paths.add(row)

    def finish(self, stop: int) -> None:
        source, (width, height) = self._clip.source, self._clip.size
        last = round(source.time_of(self._clip.length(stop) - 1) * source.fps)
        whole = {"in": 0, "out": last}
        root = ElementTree.Element("mlt", LC_NUMERIC="C")
        ratios = {
            "frame_rate": Fraction(source.fps).limit_denominator(1001),
            "sample_aspect": Fraction(1),
            "display_aspect": Fraction(width, height),
        }
        profile = {"width": width, "height": height, "progressive": 1}
        for name, ratio in ratios.items():
            profile |= {f"{name}_num": ratio.numerator, f"{name}_den": ratio.denominator}
        _add(root, "profile", profile | {"colorspace": 709 if min(width, height) >= 720 else 601})

        black = {"mlt_service": "color", "resource": 0, "length": last + 1, "set.test_audio": 0}
        _add(root, "producer", {"id": "black", **whole}, black)
        _add(_add(root, "playlist", {"id": "background"}), "entry", {"producer": "black", **whole})
        video = {"mlt_service": "avformat", "resource": self._video, "length": last + 1}
        producer = _add(root, "producer", {"id": "video", **whole}, video)
        for subject in self._clip.subjects:
            if tracker := self._tracker(subject, stop):
                _add(producer, "filter", {}, tracker)
        track = _add(root, "playlist", {"id": "V1"}, {"shotcut:video": 1, "shotcut:name": "V1"})
        _add(track, "entry", {"producer": "video", **whole})

        timeline = _add(root, "tractor", {"id": "timeline", **whole}, {"shotcut": 1})
        for playlist in ("background", "V1"):
            _add(timeline, "track", {"producer": playlist})
        mix = {"mlt_service": "mix", "a_track": 0, "b_track": 1, "always_active": 1, "sum": 1}
        _add(timeline, "transition", {}, mix)
        ElementTree.indent(root)
        self._file.write('<?xml version="1.0" encoding="utf-8"?>\n')
        self._file.write(ElementTree.tostring(root, encoding="unicode") + "\n")

    def notes(self) -> list[str]:
        return self._paths.notes()

    def _tracker(self, subject: Subject, stop: int) -> dict[str, object]:
        """Shotcut loads only the smooth keyframes, `~=`, so the others can fill in the preview."""
        frames, boxes = self._paths.keyframes(subject, stop)
        if not len(frames):
            return {}
        every = np.union1d(frames, range(0, frames[-1] + SHOTCUT_INTERVAL, SHOTCUT_INTERVAL))
        boxes = np.column_stack([np.interp(every, frames, side) for side in boxes.T])
        rects = ["{:z.2f} {:z.2f} {:.2f} {:.2f} 0".format(*box) for box in boxes.tolist()]
        keys = (f"{frame}{'' if frame % SHOTCUT_INTERVAL else '~'}" for frame in every.tolist())
        return {
            "mlt_service": "opencv.tracker",
            "shotcut:name": subject.name,
            "shape_color": "#00ff00",
            "shape_width": 1 + max(self._clip.size) // 1000,
            "rect": rects[0],
            # After `rect`, which resets it.
            "results": ";".join(map("{}={}".format, keys, rects, strict=True)),
        }


def _add(
    parent: ElementTree.Element,
    tag: str,
    attributes: Mapping[str, object],
    properties: Mapping[str, object] | None = None,
) -> ElementTree.Element:
    child = ElementTree.SubElement(parent, tag, {k: str(v) for k, v in attributes.items()})
    for name, value in (properties or {}).items():
        ElementTree.SubElement(child, "property", name=name).text = str(value)
    return child
