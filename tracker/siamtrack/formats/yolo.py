"""YOLO detection labels, with the images and `data.yaml`."""

import json
from pathlib import Path

from siamtrack.formats.dataset import DatasetWriter
from siamtrack.formats.rows import Clip, Row


class YoloWriter(DatasetWriter):
    def __init__(self, folder: Path, clip: Clip) -> None:
        super().__init__(folder / "images", clip)
        self._folder = folder
        (folder / "labels").mkdir()

    def annotate(self, row: Row, image: Path) -> None:
        width, height = self.clip.size
        lines = []
        for subject, _, box in row.visible(self.clip):
            cx, cy = box.centre
            shares = (cx / width, cy / height, box.w / width, box.h / height)
            numbers = " ".join(f"{share:.6f}" for share in shares)
            lines.append(f"{self.clip.labels.index(subject.label)} {numbers}\n")
        (self._folder / "labels" / f"{image.stem}.txt").write_text("".join(lines))

    def finish(self) -> None:
        lines = ["train: images", "val: images", "names:"]
        lines += [f"  {number}: {_quoted(label)}" for number, label in enumerate(self.clip.labels)]
        (self._folder / "data.yaml").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _quoted(text: str) -> str:
    """A JSON string is a YAML string, so a label such as `no` or `a: b` stays text."""
    return json.dumps(text, ensure_ascii=False)
