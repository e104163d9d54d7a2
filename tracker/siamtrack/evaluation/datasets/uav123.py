"""UAV123, UAV20L and UAV123 at 10 fps, whose sequences are stretches of shared image folders."""

from functools import cache
from pathlib import Path

from siamtrack.errors import InputError
from siamtrack.evaluation.datasets.folders import Contents, contents, images_in, matching
from siamtrack.evaluation.sequence import Sequence, shifted
from siamtrack.formats.vot import read_regions

# The image, at 30 fps, on which parts 2, 3... of a flight start. All else starts on the first.
LATER_STARTS = {
    "bird1": (775, 1573),
    "car1": (751, 1627),
    "car6": (487, 1807, 2953, 3925),
    "car8": (1357,),
    "car16": (415,),
    "group1": (1333, 2515, 3925),
    "group2": (907, 1771),
    "group3": (1567, 2827, 4369),
    "person2": (1189,),
    "person4": (1501,),
    "person5": (877,),
    "person7": (1249,),
    "person8": (1075,),
    "person12": (601,),
    "person14": (847, 1813),
    "person17": (1501,),
    "person19": (1243, 2791),
    "truck4": (577,),
    "uav1": (1555, 2473),
}
# For each set of annotations: its folder of images, and the 30 fps frames from one to the next.
SETS = {"uav123": ("UAV123", 1), "uav123_10fps": ("UAV123_10fps", 3), "uav20l": ("UAV123", 1)}


def read(folder: Path, held: Contents) -> list[Sequence]:
    """From the dataset's root, or from one set under `anno/`, such as `anno/UAV20L`."""
    if "anno" in held and "data_seq" in held:
        sets = contents(held["anno"])
        return next((_read_set(sets[name]) for name in SETS if name in sets), [])
    return _read_set(folder) if folder.parent.name == "anno" and folder.name.lower() in SETS else []


def _read_set(annotations: Path) -> list[Sequence]:
    images_name, stride = SETS[annotations.name.lower()]
    images_of = cache(images_in)
    sequences = []
    for truth in matching(contents(annotations), r".*\.txt"):
        flight, start = _place(truth)
        regions = shifted(read_regions(truth), -1)
        images = images_of(annotations.parents[1] / "data_seq" / images_name / flight)
        stretch = images.cut((start - 1) // stride, len(regions))
        sequences.append(Sequence.from_regions(truth.stem, stretch, "uav123", regions, truth))
    return sequences


def _place(truth: Path) -> tuple[str, int]:
    flight, _, part = truth.stem.rpartition("_")
    if not (flight and part.isdecimal()):
        return truth.stem, 1
    starts = (1, *LATER_STARTS.get(flight, ()))
    if not 1 <= int(part) <= len(starts):
        raise InputError(f"{truth} is not a part of UAV123, so its first image is unknown")
    return flight, starts[int(part) - 1]
