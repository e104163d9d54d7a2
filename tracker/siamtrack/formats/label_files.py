"""Finding one video's labels in a folder, and its frames from the names of images."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path
from string import digits

import numpy as np

from siamtrack.formats.folder import RECORD
from siamtrack.formats.labels import LabelsError
from siamtrack.formats.registry import READERS
from siamtrack.formats.rows import Clip
from siamtrack.media.image_folder import ImageFolder
from siamtrack.media.images import list_images

MOST_FILES = 1_000_000
ELSEWHERE = -1  # in place of a frame: an image that is not this video's
# A suffix, and what Roboflow puts before it.
_ENDING = re.compile(r"(_[a-z]{3,4}\.rf\.\w+)?\.[a-z]\w{1,3}$", re.IGNORECASE)


def names_under(folder: Path) -> list[str]:
    """Its files at any depth, each as `/sub/name`."""
    names: list[str] = []
    for place, folders, files in os.walk(folder):
        folders[:] = (name for name in folders if not name.startswith("."))
        inside = Path("/", Path(place).relative_to(folder)).as_posix().rstrip("/")
        names += (f"{inside}/{name}" for name in files if not name.startswith("."))
        if len(names) > MOST_FILES:
            raise LabelsError(f"holds over {MOST_FILES:,} files")
    return sorted(names)


def matching(names: Iterable[str], kind: str) -> list[str]:
    """Those that this format keeps its labels in."""
    return list(filter(re.compile(READERS[kind].files, re.IGNORECASE).search, names))


def label_files(path: Path, kind: str) -> tuple[Path, list[str]]:
    """A folder, and the names under it of a format's files. A file stands for itself."""
    if not path.is_dir():
        return path.parent, [f"/{path.name}"]
    if not (names := matching(names_under(path), kind)):
        raise LabelsError(f"holds no file of the format {kind}")
    return path, names


def only_file(path: Path, kind: str, clip: Clip) -> Path:
    folder, names = label_files(path, kind)
    name, *others = sorted(this_videos(names, clip, []))
    if others:
        raise LabelsError(f"holds both {name[1:]} and {others[0][1:]}: name one")
    return folder / name[1:]


def this_videos(groups: Iterable[str], clip: Clip, notes: list[str]) -> set[str]:
    """Of the paths or prefixes that tell a dataset's videos apart, this video's."""
    groups, source = set(groups), clip.source.path or Path()
    if len(groups) <= 1:
        return groups
    # A folder of frames is often `<video>/img1`.
    for name in (clip.name, source.stem, source.absolute().parent.name * source.is_dir()):
        part = re.compile(rf"(^|/){re.escape(name)}(/|[-_. ]*$|\.[a-z]+$)", re.IGNORECASE)
        if name and (chosen := set(filter(part.search, groups))):
            if chosen != groups:
                notes.append(f"took only the labels named after {name}, and left other videos'")
            return chosen
    some = ", ".join(repr(group.strip("/")) for group in sorted(groups)[:3])
    raise LabelsError(f"holds several videos ({some}), and none is named {clip.name!r}")


def is_export(file: Path) -> bool:
    """Whether it is from an export, whose names count from 0 and whose empty frames are meant."""
    return any((place / RECORD).is_file() for place in file.absolute().parents[:3])


def frames_by_name(images: Sequence[str], clip: Clip) -> np.ndarray | None:
    """For a folder of images: the frames of the same names, if each name is that of one frame."""
    source = clip.source
    if not (isinstance(source, ImageFolder) and source.path.is_dir()):
        return None
    stems = (_stem(path.name) for path in list_images(source.path))
    known = dict(zip(stems, source.frames_of_pages(), strict=False))
    frames = [known.get(_stem(image).rpartition("/")[2], ELSEWHERE) for image in images]
    return np.array(frames) if len(set(frames) - {ELSEWHERE}) == len(frames) else None


def frames_of(images: Sequence[str], clip: Clip, notes: list[str], ours: bool) -> np.ndarray:
    """Each image's frame, or ELSEWHERE. In a video, it is the number that ends the name."""
    if not ours and (frames := frames_by_name(images, clip)) is not None:
        return frames
    stems = list(map(_stem, images))
    prefixes = [stem.rstrip(digits) for stem in stems]
    numbered = [stem != prefix for stem, prefix in zip(stems, prefixes, strict=True)]
    if not any(numbered):
        raise LabelsError(f"has no frame numbers in its names, such as {images[0].lstrip('/')}")
    chosen = this_videos(compress(prefixes, numbered), clip, notes)
    rows = [row for row, prefix in enumerate(prefixes) if prefix in chosen and numbered[row]]
    frames = np.full(len(images), ELSEWHERE, float)
    if not ours and (named := frames_by_name([images[row] for row in rows], clip)) is not None:
        frames[rows] = named
        return frames
    texts = [stems[row][len(prefixes[row]) :] for row in rows]
    frames[rows] = numbers = np.array(texts, float)
    if not ours and numbers.min() > 0:
        # Ultralytics counts a video's frames from 1, and does not pad them.
        predicted = all(text[0] != "0" for text in texts) and prefixes[rows[0]].endswith(
            f"{(clip.source.path or Path()).stem}_"
        )
        frames[rows] -= predicted or numbers.min() == 1 or numbers.max() == clip.frames.stop
        first = rows[numbers.argmin()]
        notes.append(f"took {images[first].lstrip('/')} for frame {frames[first]:.0f}, from 0")
    return frames


def _stem(image: str) -> str:
    return _ENDING.sub("", image.replace("\\", "/"))
