"""Recognise each kind of training data."""

import json
import zipfile
from functools import partial
from pathlib import Path

import numpy as np

from siamtrack.errors import InputError
from siamtrack.evaluation.datasets import load_dataset
from siamtrack.evaluation.footage import VideoFootage
from siamtrack.formats.text import read_text
from siamtrack.projects.project_file import FORMAT, load_project
from siamtrack.projects.target import Target
from siamtrack.projects.track import State
from siamtrack.training.archives import archive_scenes
from siamtrack.training.bank import Scene
from siamtrack.training.coco import coco_scenes
from siamtrack.training.tracks import track_scenes


def read_scenes(path: Path) -> list[Scene]:
    """The scenes of an archive, a project file, a COCO annotation file or a dataset folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    try:
        scenes = _scenes(path)
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path} as training data: {error}") from None
    if not scenes:
        raise InputError(f"{path} holds no boxed object to learn from")
    return scenes


def _scenes(path: Path) -> list[Scene]:
    if path.is_dir():
        published = sorted(path.glob("annotations/instances_train*.json"))[-1:]
        documents = published + sorted(path.glob("annotations/instances_default*.json"))
        if documents:
            return [scene for document in documents for scene in _scenes(document)]
        return _dataset_scenes(path)
    if path.suffix.lower() != ".json":
        return archive_scenes(path)
    document = json.loads(read_text(path))
    if isinstance(document, dict) and document.get("format") == FORMAT:
        return _project_scenes(path)
    return coco_scenes(path, document)


def _dataset_scenes(path: Path) -> list[Scene]:
    source = path.resolve().name
    return [
        scene
        for sequence in load_dataset(path)
        # LaSOT names a sequence by its class and a number.
        for scene in track_scenes(
            source,
            sequence.name,
            sequence.name.rpartition("-")[0],
            sequence.footage,
            sequence.boxes,
        )
    ]


def _project_scenes(path: Path) -> list[Scene]:
    project = load_project(path)
    video = project.video
    footage = VideoFootage(video.path, video.size, video.length)
    return [
        scene
        for target in project.targets
        for scene in _target_scenes(path.stem, target, footage, video.length)
    ]


def _target_scenes(source: str, target: Target, footage: VideoFootage, length: int) -> list[Scene]:
    """Frames with a mask and frames without make scenes of their own. Doubtful ones make none."""
    columns = target.columns(0, length)
    sure = columns.visible & ~columns.doubtful
    boxes, outlines = np.where(sure[:, None], columns.boxes, np.nan), np.full((length, 4), np.nan)
    shapes = {}
    for frame in np.flatnonzero(sure & (columns.states != State.INTERPOLATED)).tolist():
        shape = target.masks.get(frame) or target.track.shape(frame)
        if shape and shape.box.w:
            shapes[frame], outlines[frame], boxes[frame] = shape, shape.box, np.nan
    scenes = partial(track_scenes, source, target.name, target.label, footage)
    return scenes(boxes) + scenes(outlines, lambda frame: shapes[frame].mask())
