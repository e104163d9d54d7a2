"""Truth given as images of object indices: DAVIS, and a video's `masks.tif`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from siamtrack.errors import InputError
from siamtrack.evaluation.datasets.folders import Contents, contents, images_in, read_names
from siamtrack.evaluation.footage import Footage
from siamtrack.evaluation.sequence import Sequence
from siamtrack.formats.vot import UNKNOWN, Mask, Region
from siamtrack.media.images import read_mask

VOID = 255
SPLITS = ("2017/val.txt", "2016/val.txt", "480p/val.txt", "2017/test-dev.txt")


def read(folder: Path, held: Contents) -> list[Sequence]:
    if "jpegimages" not in held or "annotations" not in held:
        return []
    for split in SPLITS:
        if (folder / "ImageSets" / split).is_file():
            return read_split(folder / "ImageSets" / split)
    clips = contents(_sized(held["annotations"])).values()
    return _read_clips(folder, [clip.name for clip in clips if clip.is_dir()])


def read_split(path: Path) -> list[Sequence]:
    """The clips named in a file under `ImageSets/<year>/`; none for any other file."""
    if path.parent.parent.name != "ImageSets":
        return []
    # The 2016 release lists every image and its mask, not the clips.
    names = (line.split("/")[-2] if "/" in line else line for line in read_names(path))
    return _read_clips(path.parents[2], dict.fromkeys(names))


def from_pages(name: str, footage: Footage, path: Path) -> list[Sequence]:
    def pages() -> Iterator[np.ndarray]:
        try:
            with Image.open(path) as image:
                for page in ImageSequence.Iterator(image):
                    yield np.asarray(page.convert("L") if len(page.getbands()) > 1 else page)
        except (OSError, ValueError, TypeError, Image.DecompressionBombError) as error:
            raise InputError(f"cannot read the masks in {path}: {error}") from error

    return _targets(name, footage, pages(), path)


def check_size(mask: np.ndarray, footage: Footage, origin: Path) -> None:
    """Allows the pixel by which video encoders pad an odd size."""
    (width, height), (rows, columns) = footage.size, mask.shape
    if not (0 <= width - columns <= 1 and 0 <= height - rows <= 1):
        raise InputError(f"{origin}: a mask is {columns}x{rows}, but the frames {width}x{height}")


def _read_clips(root: Path, names: Iterable[str]) -> list[Sequence]:
    held = contents(root)
    pictures, truths = (_sized(held.get(n, root / n)) for n in ("jpegimages", "annotations"))
    sequences = []
    for name in names:
        masks = map(read_mask, images_in(truths / name).files)
        sequences += _targets(name, images_in(pictures / name), masks, truths / name)
    return sequences


def _sized(folder: Path) -> Path:
    sizes = (folder / size for size in ("480p", "Full-Resolution", "1080p"))
    return next((path for path in sizes if path.is_dir()), folder)


def _targets(
    clip: str, footage: Footage, images: Iterable[np.ndarray], origin: Path
) -> list[Sequence]:
    """The objects are those of the first image. If it has only 255, that is one, and not void."""
    targets: dict[int, list[Region]] = {}
    for image in images:
        check_size(image, footage, origin)
        if not targets:
            labels = [int(label) for label in np.unique(image) if label]
            targets = {label: [] for label in labels if label != VOID or len(labels) == 1}
        if not targets:
            raise InputError(f"the first mask of {origin} marks no object")
        for label, regions in targets.items():
            mask = Mask.of(image != 0 if label == VOID else image == label)
            regions.append(mask if mask.w else UNKNOWN)
    return [
        Sequence.from_regions(
            f"{clip}_{label}" if len(targets) > 1 else clip,
            footage,
            "davis",
            regions,
            origin,
            clip=clip,
            label=1 if label == VOID else label,
        )
        for label, regions in targets.items()
    ]
