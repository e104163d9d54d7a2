"""Bringing existing annotations into a project, whose next run then fills the gaps."""

from pathlib import Path
from typing import NamedTuple

from siamtrack.formats.registry import read
from siamtrack.projects.project import Project, new_target
from siamtrack.projects.target import DEFAULT_LABEL


class Imported(NamedTuple):
    project: Project
    notes: list[str]  # one line each, for the user


def import_annotations(project: Project, path: Path | str, format: str | None = None) -> Imported:
    with project.video.open() as source:
        annotations = read(Path(path), source, format)
    for track in annotations.tracks:
        target = new_target(project.targets, track.name, track.label or DEFAULT_LABEL)
        project = project.with_target(target.with_keyframes(track.frames, track.boxes, {}))
    return Imported(project, annotations.notes)
