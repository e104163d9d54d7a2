"""Writing CVAT's XML 1.1, in its form for video."""

from array import array
from itertools import pairwise
from typing import TextIO
from xml.etree import ElementTree

import numpy as np

from siamtrack.formats.rows import Clip, Row, Writer

LEAST_TOLERANCE = 1.0  # pixels by which an edge that CVAT interpolates may differ from the track's
TOLERANCE = 0.05  # of the box's width or height, if that is more
LONGEST_SPAN = 250  # frames between keyframes; it bounds the search for them
_BOX = (
    '    <box frame="%d" xtl="%.3f" ytl="%.3f" xbr="%.3f" ybr="%.3f" '
    'outside="%d" occluded="0" keyframe="%d" z_order="0">%s</box>\n'
)


class CvatWriter(Writer):
    """Lists every box, as CVAT does. CVAT imports the keyframes and draws straight lines between
    them, so a box is a keyframe only if the user set it or such a line would miss it.
    """

    def __init__(self, file: TextIO, clip: Clip) -> None:
        self._file, self._clip = file, clip
        self._boxes = {subject: array("d") for subject in clip.subjects}  # a frame, then corners

    def write(self, row: Row) -> None:
        for subject, _, box in row.visible(self._clip):
            self._boxes[subject].extend((row.index, *box.corners))

    def finish(self, stop: int) -> None:
        write, length = self._file.write, self._clip.length(stop)
        step = self._clip.frames.step
        write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        write(f"  {self._meta(length, stop)}\n")
        for subject in self._clip.subjects:
            boxes = np.array(self._boxes[subject]).reshape(-1, 5)
            boxes = boxes[boxes[:, 0] < stop]
            if not len(boxes):  # CVAT cannot import an empty track
                continue
            track = _element("track", id=str(subject.id - 1), label=subject.label, source="auto")
            write(f"  {track.removesuffix(' />')}>\n")
            name = _element("attribute", subject.name, name="name")
            for stretch in np.split(boxes, np.flatnonzero(np.diff(boxes[:, 0]) > step) + 1):
                first, corners = int(stretch[0, 0]), stretch[:, 1:]
                frames = range(first, first + len(corners) * step, step)
                given = [row for row, frame in enumerate(frames) if frame in subject.keyframes]
                keys = _keyframes(corners, given)
                for row, box in enumerate(corners.tolist()):
                    write(_BOX % (frames[row], *box, False, row in keys, name))
                if frames[-1] + 1 < length:
                    write(_BOX % (frames[-1] + 1, *box, True, True, name))
            write("  </track>\n")
        write("</annotations>\n")

    def _meta(self, length: int, stop: int) -> str:
        clip = self._clip
        meta = ElementTree.Element("meta")
        task = _child(meta, "task", name=clip.name, size=length, mode="interpolation")
        ElementTree.SubElement(task, "stop_frame").text = str(stop - 1)
        labels = _child(task, "labels")
        for label in clip.labels:
            attributes = _child(_child(labels, "label", name=label), "attributes")
            _child(
                attributes, "attribute", name="name", mutable=False, input_type="text", values=""
            )
        _child(task, "original_size", width=clip.size[0], height=clip.size[1])
        ElementTree.indent(meta, level=1)
        return ElementTree.tostring(meta, encoding="unicode")


def _keyframes(corners: np.ndarray, given: list[int]) -> set[int]:
    """Ramer-Douglas-Peucker: each span is split where a straight line misses by most."""
    count = len(corners)
    keys = {*range(0, count, LONGEST_SPAN), count - 1, *given}
    sizes = np.tile(corners[:, 2:] - corners[:, :2], 2)
    tolerances = np.maximum(TOLERANCE * sizes, LEAST_TOLERANCE)
    spans = list(pairwise(sorted(keys)))
    while spans:
        first, last = spans.pop()
        if last - first > 1:
            line = np.linspace(corners[first], corners[last], last - first, endpoint=False)
            misses = (np.abs(line - corners[first:last]) / tolerances[first:last]).max(1)
            if misses.max() > 1:
                keys.add(worst := first + int(misses.argmax()))
                spans += [(first, worst), (worst, last)]
    return keys


def _child(parent: ElementTree.Element, tag: str, **texts: object) -> ElementTree.Element:
    child = ElementTree.SubElement(parent, tag)
    for name, text in texts.items():
        ElementTree.SubElement(child, name).text = str(text)
    return child


def _element(tag: str, text: str | None = None, **attributes: str) -> str:
    element = ElementTree.Element(tag, attributes)
    element.text = text
    return ElementTree.tostring(element, encoding="unicode")
