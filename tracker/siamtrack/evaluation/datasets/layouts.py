"""Recognising a dataset's layout."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from siamtrack.errors import InputError
from siamtrack.evaluation.datasets import clips, davis, uav123
from siamtrack.evaluation.datasets.folders import contents, read_names
from siamtrack.evaluation.sequence import Sequence

DEEPEST = 3  # LaSOT's sequences lie two folders down, and archives often add one
LOOKED_FOR = (
    "video.* with groundtruth.txt or masks.tif; VOT (sequence, or images, with groundtruth.txt); "
    "OTB (img/ with groundtruth_rect.txt); GOT-10k (list.txt, meta_info.ini); LaSOT (img/ with "
    "groundtruth.txt); UAV123 (data_seq/ and anno/); DAVIS (JPEGImages/ and Annotations/)"
)


def load_dataset(path: str | Path, only: Iterable[str] = ()) -> list[Sequence]:
    """The sequences of a dataset, of a part of one, or of one sequence's folder.

    `only` keeps those whose names match any of its patterns, such as `car*`.
    """
    root = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    if not root.exists():
        raise InputError(f"the dataset {path} does not exist")
    if root.is_dir():
        sequences = _find(root, DEEPEST)
    elif (sequences := davis.read_split(root)) == []:
        raise InputError(f"{path} is a file, and a dataset is a folder")
    if not sequences:
        raise InputError(f"found no sequences in {path}; looked for {LOOKED_FOR}")
    name, count = Counter(sequence.name.lower() for sequence in sequences).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path} holds {count} sequences named {name}: choose one of its folders")
    return _chosen(sequences, list(only), path)


def _chosen(sequences: list[Sequence], patterns: list[str], path: str | Path) -> list[Sequence]:
    def matches(sequence: Sequence, pattern: str) -> bool:
        names = sequence.name.lower(), sequence.clip.lower()
        return any(n == pattern.lower() or fnmatchcase(n, pattern.lower()) for n in names)

    for pattern in patterns:
        if not any(matches(sequence, pattern) for sequence in sequences):
            raise InputError(f"no sequence of {path} is named {pattern}")
    return [s for s in sequences if not patterns or any(matches(s, p) for p in patterns)]


def _find(folder: Path, depth: int) -> list[Sequence]:
    held = contents(folder)
    if found := clips.read(folder, held) or davis.read(folder, held) or uav123.read(folder, held):
        return found
    if "list.txt" in held:
        return _listed(held["list.txt"], lambda name: folder / name)
    if "testing_set.txt" in held:  # LaSOT, with or without its folders of classes
        return _listed(held["testing_set.txt"], lambda name: _lasot_folder(folder, name))
    for split in ("val", "test"):
        if (folder / split / "list.txt").exists():
            return _find(folder / split, 0)
    below = [path for path in held.values() if path.is_dir()] if depth else []
    return [sequence for path in below for sequence in _find(path, depth - 1)]


def _listed(listing: Path, folder_of: Callable[[str], Path]) -> list[Sequence]:
    sequences = []
    for name in read_names(listing):
        folder = folder_of(name)
        if not folder.is_dir() or not (found := clips.read(folder, contents(folder))):
            raise InputError(f"{listing} names {name}, but {folder} holds no sequence")
        sequences += found
    return sequences


def _lasot_folder(root: Path, name: str) -> Path:
    return root / name if (root / name).is_dir() else root / name.rpartition("-")[0] / name
