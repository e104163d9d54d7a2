"""CVAT's XML 1.1. We write its form for video, and read that for images too."""

import math
from array import array
from collections import Counter, defaultdict
from itertools import count, pairwise
from pathlib import Path
from typing import TextIO
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np

from siamtrack.errors import InputError
from siamtrack.formats.label_files import frames_by_name
from siamtrack.formats.labels import (
    MALFORMED,
    NO_ID,
    Labels,
    LabelsError,
    check_size,
    read_labels_text,
)
from siamtrack.formats.masks import fill_polygons
from siamtrack.formats.rows import Clip, Row, Subject, Writer
from siamtrack.formats.text import parse_numbers
from siamtrack.formats.vot import Polygon, checked_mask
from siamtrack.geometry import Box

LEAST_TOLERANCE = 1.0  # pixels by which an edge that CVAT interpolates may differ from the track's
TOLERANCE = 0.05  # of the box's width or height, if that is more
LONGEST_SPAN = 250  # frames between keyframes; it bounds the search for them
_AREAS = ("box", "polygon", "mask", "ellipse")
_OTHER_SHAPES = ("polyline", "points", "cuboid", "skeleton")


class CvatWriter(Writer):
    """Lists every box, as CVAT does. CVAT imports the keyframes and draws straight lines between
    them, so a box is a keyframe only if the user set it or such a line would miss it.
    """

    def __init__(self, file: TextIO, clip: Clip) -> None:
        self._file, self._clip = file, clip
        self._boxes: dict[Subject, list[tuple[float, ...]]] = {}

    def write(self, row: Row) -> None:
        for subject, _, box in row.visible(self._clip):
            self._boxes.setdefault(subject, []).append((row.index, *box.corners))

    def finish(self, stop: int) -> None:
        write, length = self._file.write, self._clip.length(stop)
        step = self._clip.frames.step
        write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        write(f"  {self._meta(length, stop)}\n")
        for subject in self._clip.subjects:
            boxes = np.array([box for box in self._boxes.get(subject, []) if box[0] < stop])
            if not len(boxes):  # CVAT cannot import an empty track
                continue
            track = _element("track", id=str(subject.id - 1), label=subject.label, source="auto")
            write(f"  {track.removesuffix(' />')}>\n")
            name = _element("attribute", subject.name, name="name")
            for stretch in np.split(boxes, np.flatnonzero(np.diff(boxes[:, 0]) > step) + 1):
                first, corners = int(stretch[0, 0]), stretch[:, 1:]
                given = [(key - first) // step for key in subject.keyframes]
                keys = _keyframes(corners, given)
                for row, box in enumerate(corners.tolist()):
                    write(_box(first + row * step, box, name, keyframe=row in keys))
                if (after := first + (len(corners) - 1) * step + 1) < length:
                    write(_box(after, box, name, keyframe=True, outside=True))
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
    keys = {*range(0, count, LONGEST_SPAN), count - 1, *(row for row in given if 0 <= row < count)}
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


def _box(
    frame: int, corners: list[float], inside: str, keyframe: bool, outside: bool = False
) -> str:
    place = 'xtl="{:.3f}" ytl="{:.3f}" xbr="{:.3f}" ybr="{:.3f}"'.format(*corners)
    flags = f'outside="{outside:d}" occluded="0" keyframe="{keyframe:d}" z_order="0"'
    return f'    <box frame="{frame}" {place} {flags}>{inside}</box>\n'


def read_cvat(path: Path, clip: Clip) -> Labels:
    reader = _Reader(path, clip)
    try:
        reader.parser.Parse(read_labels_text(path).lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(f"{path} is not valid XML: {error}") from None
    except InputError:
        raise
    except MALFORMED as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{reader.where}: {fault}") from None
    return reader.labels()


class _Reader:
    """Takes each element as it is parsed: as a tree, they would take gigabytes."""

    def __init__(self, path: Path, clip: Clip) -> None:
        self._path, self._clip = path, clip
        self.parser = expat.ParserCreate()
        self.parser.StartDoctypeDeclHandler = self._refuse  # only there can entities be declared
        self.parser.StartElementHandler = self._start_root
        self._rows = array("d")  # the frame or image, track, class, keyframe flag and box
        self._labels = Labels(*np.zeros((3, 0)))
        self._classes: dict[str, int] = defaultdict(count().__next__)
        self._seen: Counter[str] = Counter()  # the elements outside any track or image
        self._texts: dict[str | int, list[str]] = {}  # of the meta's tags, and each track's name
        self._images: list[tuple[str, int]] = []
        self._outside: list[list[int]] = []  # for each track
        self._track, self._label, self._skipped = NO_ID, "", 0

    @property
    def where(self) -> str:
        return f"{self._path}, line {self.parser.CurrentLineNumber}"

    def labels(self) -> Labels:
        clip, labels = self._clip, self._labels
        texts = {key: "".join(pieces).strip() for key, pieces in self._texts.items()}
        if self._seen["task"] > 1:
            raise LabelsError("holds several tasks: export this video's task alone")
        if all(texts.get(side, "").isdecimal() for side in ("width", "height")):
            check_size((float(texts["width"]), float(texts["height"])), clip)
        last = texts.get("stop_frame", "")
        stop = int(last[:12]) + 1 if last.isdecimal() else clip.frames.stop
        if stop > clip.frames.stop:
            labels.notes.append(f"it was made for {stop:,} frames, and the video has fewer")
        if self._skipped:
            labels.notes.append(f"left out {self._skipped:,} line(s), point(s) and the like")
        rows = np.frombuffer(self._rows).reshape(-1, 8)
        labels.frames, labels.ids, labels.classes = rows[:, :3].T
        labels.keyframes, labels.boxes = rows[:, 3] > 0, rows[:, 4:]
        labels.class_names = dict(enumerate(self._classes))
        labels.names = {
            key: text for key, text in texts.items() if isinstance(key, int) and key >= 0
        }
        bounds = np.searchsorted(labels.ids, np.arange(len(self._outside) + 1))
        labels.absent = absent = {}
        if self._images:
            names, numbers = zip(*self._images, strict=True)
            frames = frames_by_name(names, clip)
            labels.frames = np.array(numbers if frames is None else frames)[rows[:, 0].astype(int)]
        for number, outside in enumerate(self._outside):
            own = slice(*bounds[number : number + 2])
            seen = np.sort(labels.frames[own]).astype(int)
            ends = np.append(seen, stop)[np.searchsorted(seen, outside)]
            starts = dict(sorted(zip(ends.tolist(), outside, strict=True), reverse=True))
            absent[number] = [range(starts[end], end) for end in sorted(starts)]
            # CVAT exports a shape that is in no track as a track of one frame.
            if len(seen) == 1 and not labels.names.get(number):
                labels.ids[own] = NO_ID
        return labels

    def _refuse(self, *_: object) -> None:
        raise LabelsError("has a DOCTYPE, which CVAT never writes: XML entities are refused")

    def _start_root(self, tag: str, _: dict[str, str]) -> None:
        if tag != "annotations":
            raise LabelsError(f"is not from CVAT: it starts with <{tag}>, not <annotations>")
        self.parser.StartElementHandler = self._start

    def _start(self, tag: str, values: dict[str, str]) -> None:
        if tag == "attribute":
            if self._track not in self._texts and values.get("name") == "name":
                self._collect(self._track)
        elif tag in _AREAS:
            self._add(tag, values)
        elif tag in _OTHER_SHAPES:
            self._skipped += values.get("outside") != "1"
        elif tag == "track":
            self._track, self._label = len(self._outside), values.get("label", "")
            self._outside.append([])
        elif tag == "image":
            if values.get("width") and values.get("height"):
                check_size((float(values["width"]), float(values["height"])), self._clip)
            self._images.append((values.get("name", ""), int(values["id"])))
        else:
            self._seen[tag] += 1
            if tag in ("width", "height", "stop_frame"):
                self._collect(tag)
        if self._images and self._outside:
            raise ValueError("a file has tracks or images, not both")

    def _collect(self, key: str | int) -> None:
        """The text of the element that has just begun. Handling all text would double the time."""
        parser = self.parser

        def end(_: str) -> None:
            parser.CharacterDataHandler = parser.EndElementHandler = None

        self._texts[key] = []
        parser.CharacterDataHandler, parser.EndElementHandler = self._texts[key].append, end

    def _add(self, tag: str, values: dict[str, str]) -> None:
        frame = len(self._images) - 1 if self._images else int(values["frame"])
        if values.get("outside") == "1":
            if self._outside:
                self._outside[-1].append(frame)
            return
        if tag == "box":
            x, y = float(values["xtl"]), float(values["ytl"])
            box = x, y, float(values["xbr"]) - x, float(values["ybr"]) - y
        elif tag == "ellipse":
            x, y, a, b = (float(values[key]) for key in ("cx", "cy", "rx", "ry"))
            box = Box.around(x, y, 2 * abs(a), 2 * abs(b))
        elif tag == "polygon":
            points = np.array([point.split(",") for point in values["points"].split(";")], float)
            box = Polygon(points).box
            self._labels.masks[len(self._rows) // 8] = fill_polygons([points], self._clip.size)
        else:
            window = [float(values[key]) for key in ("left", "top", "width", "height")]
            mask = checked_mask(window + parse_numbers(values["rle"], self.where), self.where)
            box, self._labels.masks[len(self._rows) // 8] = mask.box, mask.clipped(self._clip.size)
        if "rotation" in values and tag in ("box", "ellipse"):
            box = _upright(Box(*box), float(values["rotation"]), tag == "ellipse")
        kind = self._classes[values.get("label", self._label)]
        self._rows.extend((frame, self._track, kind, values.get("keyframe") != "0", *box))


def _upright(box: Box, degrees: float, ellipse: bool) -> Box:
    """Around a box, or the ellipse in it, once that is turned about its centre."""
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    parts = (box.w * cos, box.h * sin), (box.w * sin, box.h * cos)
    return Box.around(*box.centre, *(math.hypot(a, b) if ellipse else a + b for a, b in parts))
