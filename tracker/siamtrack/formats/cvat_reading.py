"""Reading CVAT's XML 1.1, for video and for images."""

from array import array
from collections import Counter, defaultdict
from itertools import count
from pathlib import Path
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
    upright,
)
from siamtrack.formats.masks import fill_polygons
from siamtrack.formats.rows import Clip
from siamtrack.formats.text import parse_numbers
from siamtrack.formats.vot import Polygon, checked_mask
from siamtrack.geometry import Box

_AREAS = ("box", "polygon", "mask", "ellipse")
_OTHER_SHAPES = ("polyline", "points", "cuboid", "skeleton")


def read_cvat(path: Path, clip: Clip, every_box: bool = False) -> Labels:
    """Between keyframes, CVAT's own files have straight lines. Those frames are gaps to track."""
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
    return reader.labels(every_box)


def read_every_box(path: Path, clip: Clip) -> Labels:
    return read_cvat(path, clip, every_box=True)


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

    def labels(self, every_box: bool) -> Labels:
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
        labels.boxes = rows[:, 4:]
        labels.class_names = dict(enumerate(self._classes))
        labels.names = {
            key: text for key, text in texts.items() if isinstance(key, int) and key >= 0
        }
        bounds = np.searchsorted(labels.ids, np.arange(len(self._outside) + 1))
        labels.absent = absent = {}
        labels.implied = implied = {}
        if self._images:
            names, numbers = zip(*self._images, strict=True)
            frames = frames_by_name(names, clip)
            labels.frames = np.array(numbers if frames is None else frames)[rows[:, 0].astype(int)]
        earliest = labels.frames.min(initial=stop)
        for number, outside in enumerate(self._outside):
            own = slice(*bounds[number : number + 2])
            seen = np.sort(labels.frames[own]).astype(int)
            ends = np.append(seen, stop)[np.searchsorted(seen, outside)]
            starts = dict(sorted(zip(ends.tolist(), outside, strict=True), reverse=True))
            absent[number] = [range(starts[end], end) for end in sorted(starts)]
            # CVAT exports a shape that is in no track as a track of one frame.
            if len(seen) == 1 and not labels.names.get(number):
                labels.ids[own] = NO_ID
            elif len(seen) and seen[0] > earliest:
                implied[number] = [range(seen[0])]
        keyframes = np.flatnonzero(rows[:, 3])
        if every_box or not self._seen["dumped"] or len(keyframes) == len(rows):
            return labels
        labels.notes.append(
            f"took the keyframes, and left {len(rows) - len(keyframes):,} interpolated box(es) to "
            "be tracked: --import-format cvat-all keeps them"
        )
        return labels.chosen(keyframes)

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
            self._check_one_form()
        elif tag == "image":
            if values.get("width") and values.get("height"):
                check_size((float(values["width"]), float(values["height"])), self._clip)
            self._images.append((values.get("name", ""), int(values["id"])))
            self._check_one_form()
        else:
            self._seen[tag] += 1
            if tag in ("width", "height", "stop_frame"):
                self._collect(tag)

    def _check_one_form(self) -> None:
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
            box = upright(Box(*box), float(values["rotation"]), tag == "ellipse")
        kind = self._classes[values.get("label", self._label)]
        self._rows.fromlist([frame, self._track, kind, values.get("keyframe") != "0", *box])
