"""What the formats for training detectors share."""

from pathlib import Path

from siamtrack.formats.rows import Clip, Row, Writer
from siamtrack.media.images import write_image

FRAME_PATTERN = "*_" + "[0-9]" * 6  # the stems that `DatasetWriter` gives its images


class DatasetWriter(Writer):
    """Leaves out a frame on which any target is lost or not tracked: with no box there, it would
    teach a detector that nothing is there.
    """

    def __init__(self, images: Path, clip: Clip) -> None:
        self.clip = clip
        self._images = images
        self._left_out = 0
        images.mkdir(parents=True)

    def write(self, row: Row) -> None:
        if not row.complete(self.clip):
            self._left_out += 1
            return
        assert row.image is not None
        image = self._images / f"{self.clip.name}_{row.index:06d}.jpg"
        write_image(image, row.image)
        self.annotate(row, image)

    def annotate(self, row: Row, image: Path) -> None:
        raise NotImplementedError

    def notes(self) -> list[str]:
        note = f"left out the {self._left_out} frame(s) on which a target is lost or not tracked"
        return [note] if self._left_out else []
