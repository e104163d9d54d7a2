"""CVAT for video 1.1."""

from typing import TextIO
from xml.etree import ElementTree

from siamtrack.formats.rows import Clip, Row, Subject, Writer


class CvatWriter(Writer):
    """Every box is a keyframe, since CVAT replaces the others with straight lines."""

    def __init__(self, file: TextIO, clip: Clip) -> None:
        self._file, self._clip = file, clip
        self._boxes: dict[Subject, list[tuple[int, tuple[float, ...]]]] = {}
        self._length = clip.length or 0

    def write(self, row: Row) -> None:
        self._length = max(self._length, row.index + 1)
        for subject, _, box in row.visible(self._clip):
            self._boxes.setdefault(subject, []).append((row.index, box.corners))

    def finish(self) -> None:
        write = self._file.write
        write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        write(f"  {self._meta()}\n")
        for subject in (subject for subject in self._clip.subjects if subject in self._boxes):
            track = _element("track", id=str(subject.id - 1), label=subject.label, source="auto")
            write(f"  {track.removesuffix(' />')}>\n")
            name = _element("attribute", subject.name, name="name")
            boxes = self._boxes[subject]
            following = [frame for frame, _ in boxes[1:]] + [self._length]
            for (frame, corners), after in zip(boxes, following, strict=True):
                write(_box(frame, corners, name, outside=False))
                if after > frame + 1:
                    write(_box(frame + 1, corners, name, outside=True))
            write("  </track>\n")
        write("</annotations>\n")

    def _meta(self) -> str:
        clip = self._clip
        meta = ElementTree.Element("meta")
        task = _child(meta, "task", name=clip.name, size=self._length, mode="interpolation")
        labels = _child(task, "labels")
        for label in clip.labels:
            attributes = _child(_child(labels, "label", name=label), "attributes")
            _child(
                attributes, "attribute", name="name", mutable=False, input_type="text", values=""
            )
        _child(task, "original_size", width=clip.size[0], height=clip.size[1])
        ElementTree.indent(meta, level=1)
        return ElementTree.tostring(meta, encoding="unicode")


def _child(parent: ElementTree.Element, tag: str, **texts: object) -> ElementTree.Element:
    child = ElementTree.SubElement(parent, tag)
    for name, text in texts.items():
        ElementTree.SubElement(child, name).text = str(text)
    return child


def _element(tag: str, text: str | None = None, **attributes: str) -> str:
    element = ElementTree.Element(tag, attributes)
    element.text = text
    return ElementTree.tostring(element, encoding="unicode")


def _box(frame: int, corners: tuple[float, ...], inside: str, outside: bool) -> str:
    place = 'xtl="{:.3f}" ytl="{:.3f}" xbr="{:.3f}" ybr="{:.3f}"'.format(*corners)
    flags = f'outside="{outside:d}" occluded="0" keyframe="1" z_order="0"'
    return f'    <box frame="{frame}" {place} {flags}>{inside}</box>\n'
