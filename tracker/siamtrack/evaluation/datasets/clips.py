"""The layouts in which a folder holds one clip and its truth: video, OTB, LaSOT, GOT-10k, VOT."""

from pathlib import Path

import numpy as np

from siamtrack.errors import InputError
from siamtrack.evaluation.datasets import davis
from siamtrack.evaluation.datasets.folders import Contents, images_in, matching, read_series
from siamtrack.evaluation.footage import VideoFootage
from siamtrack.evaluation.sequence import Sequence, shifted
from siamtrack.formats.text import read_lines
from siamtrack.formats.vot import UNKNOWN, read_regions

# OTB publishes more images of these than it annotates: the first annotated one, and their count.
OTB_STRETCHES = {
    "david": (300, 471),
    "diving": (1, 215),
    "football1": (1, 74),
    "freeman3": (1, 460),
    "freeman4": (1, 283),
}
VIDEO = r"video\.(mp4|m4v|mov|mkv|webm|avi|mpe?g|m2?ts|ts|wmv|flv|ogv|gif|y4m|3gp|mxf)"


def read(folder: Path, held: Contents) -> list[Sequence]:
    """The folder's targets; none if it is not a sequence's folder."""
    if videos := matching(held, VIDEO):
        return _video(folder, held, videos)
    if truths := matching(held, r"groundtruth_rect(\.\d+)?\.txt"):
        return _otb(folder, held, truths)
    if "sequence" in held and held["sequence"].is_file():
        return _vot(folder, held)
    if "groundtruth.txt" not in held:
        return []
    if "img" in held:
        return [_lasot(folder, held)]
    if "cover.label" in held or "meta_info.ini" in held or folder.name.startswith("GOT-10k"):
        return [_got10k(folder, held)]
    return _vot(folder, held)


def _video(folder: Path, held: Contents, videos: list[Path]) -> list[Sequence]:
    if len(videos) > 1:
        raise InputError(f"{folder} holds both {videos[0].name} and {videos[1].name}: keep one")
    if masks := matching(held, r"masks\.tiff?"):
        return davis.from_pages(folder.name, VideoFootage.at(videos[0]), masks[0])
    if (truth := held.get("groundtruth.txt")) is None:
        raise InputError(f"{folder} has {videos[0].name}, but no groundtruth.txt or masks.tif")
    regions = shifted(read_regions(truth), -1)
    return [Sequence.from_regions(folder.name, VideoFootage.at(videos[0]), "video", regions, truth)]


def _otb(folder: Path, held: Contents, truths: list[Path]) -> list[Sequence]:
    images = images_in(held.get("img", folder / "img"))
    first, count = OTB_STRETCHES.get(folder.name.lower(), (1, len(images)))
    targets = {truth: regions for truth in truths if (regions := read_regions(truth))}
    if not targets:
        raise InputError(f"{truths[0]} is empty")
    return [
        Sequence.from_regions(
            folder.name + ("".join(truth.suffixes[:-1]) if len(targets) > 1 else ""),
            images if len(regions) == len(images) else images.cut(first - 1, count),
            "otb",
            shifted(regions, -1),
            truth,
        )
        for truth, regions in targets.items()
    ]


def _lasot(folder: Path, held: Contents) -> Sequence:
    images, truth = images_in(held["img"]), held["groundtruth.txt"]
    regions = shifted(read_regions(truth), -1)
    flags = matching(held, r"(full_occlusion|out_of_view)\.txt")
    if not flags:  # someone's own images, which LaSOT's quirks should not touch
        return Sequence.from_regions(folder.name, images, "video", regions, truth)
    hidden = np.any([read_series(path, len(images)) == 1 for path in flags], axis=0)
    return Sequence.from_regions(folder.name, images, "lasot", regions, truth, hidden=hidden)


def _got10k(folder: Path, held: Contents) -> Sequence:
    images, truth = images_in(folder), held["groundtruth.txt"]
    hidden = read_series(held["cover.label"], len(images)) == 0 if "cover.label" in held else None
    regions = read_regions(truth)
    return Sequence.from_regions(folder.name, images, "got10k", regions, truth, hidden=hidden)


def _vot(folder: Path, held: Contents) -> list[Sequence]:
    lines = read_lines(held["sequence"]) if "sequence" in held else []
    pairs = (line.partition("=") for _, line in lines)
    properties = {key.strip().lower(): value.strip() for key, _, value in pairs}
    pattern = properties.get("channels.color", "color" if "color" in held else "")
    place = folder / pattern.replace("\\", "/")
    images = images_in(place.parent if "%" in pattern else place)
    if properties.get("length", "").isdecimal():
        images = images.cut(0, int(properties["length"]))
    anchors = None
    if "anchor.value" in held:
        anchors = read_series(held["anchor.value"], len(images), pad=True)
    ignored = None
    if "groundtruth__ignore.txt" in held:
        marked = read_regions(held["groundtruth__ignore.txt"])
        ignored = (*marked, *[UNKNOWN] * (len(images) - len(marked)))
    # An id that starts with an underscore is not a target's.
    truths = matching(held, r"groundtruth_[^_].*\.txt")
    truths = truths or [held.get("groundtruth.txt", folder / "groundtruth.txt")]
    sequences = []
    for label, truth in enumerate(truths, 1):
        regions = read_regions(truth)
        if len(regions) > 1 and "sequence" in held:  # the toolkit completes a short file
            regions += [UNKNOWN] * (len(images) - len(regions))
        name = folder.name + (truth.stem[len("groundtruth") :] if len(truths) > 1 else "")
        sequences.append(
            Sequence.from_regions(
                name,
                images,
                "vot",
                regions,
                truth,
                clip=folder.name,
                label=label,
                anchors=anchors,
                ignored=ignored,
            )
        )
    return sequences
