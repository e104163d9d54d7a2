"""The project file: versioned JSON, laid out in docs/projects.md."""

import json
import math
import os
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from siamtrack.errors import InputError
from siamtrack.files import Claim, replacing
from siamtrack.formats.text import read_text
from siamtrack.geometry import checked_box
from siamtrack.projects.calibration import Calibration
from siamtrack.projects.keyframes import Keyframes
from siamtrack.projects.migration import from_version_1
from siamtrack.projects.packing import (
    pack_keyframes,
    pack_masks,
    pack_track,
    unpack_keyframes,
    unpack_masks,
    unpack_track,
)
from siamtrack.projects.paths import is_project_file as is_project_file
from siamtrack.projects.project import Project
from siamtrack.projects.target import BACKWARD, FORWARD, Target
from siamtrack.projects.video import UNFINISHED, Video
from siamtrack.settings import Settings
from siamtrack.stretches import merged

FORMAT, VERSION = "siamtrack-project", 3
MOST_FRAMES = 20_000_000  # a week at 30 frames a second
MOST_LISTED = 10_000  # keyframes in a project; more are packed, to save and open quickly
_DIRECTIONS = {"forward": FORWARD, "backward": BACKWARD}


def save_project(project: Project, path: Path, claim: Claim | None = None) -> None:
    """The old file stays whole until the new one is. A writer that edits the file takes a `claim`
    on it before loading it, which refuses other writers until it is closed.
    """
    video = project.video
    calibrated = project.calibration != Calibration()
    listed = sum(len(target.keyframes) for target in project.targets) <= MOST_LISTED
    document = {
        "format": FORMAT,
        "version": 1 if video.outdated else VERSION,
        "video": {
            "path": _relative(video.path, Path(path).resolve().parent),
            "width": video.size[0],
            "height": video.size[1],
            "fps": video.fps,
            "chosen_fps": video.chosen_fps,
            "frames": video.length,
            "fingerprint": video.fingerprint,
        },
        "both_ways": project.both_ways,
        **({"calibration": project.calibration.to_json()} if calibrated else {}),
        "targets": [_encode_target(target, listed) for target in project.targets],
    }
    writer = claim.replacing() if claim else replacing(path)
    with writer as temporary, temporary.open("w", encoding="utf-8") as file:
        json.dump(document, file, indent=1)
        file.write("\n")


def load_project(path: Path, check: bool = True) -> Project:
    """With `check`, raises VideoMissingError or VideoChangedError; load without it to relink."""
    try:
        document = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a siamtrack project")
    try:
        if _typed(document, "version", int) > VERSION:
            raise InputError("it was saved by a newer siamtrack: upgrade to open it")
        project = _decode(document, Path(path).resolve().parent)
    except KeyError as error:
        raise InputError(f"cannot open the project {path}: {error} is missing") from None
    except (ArithmeticError, AttributeError, TypeError, ValueError, zlib.error) as error:
        raise InputError(f"cannot open the project {path}: {error}") from None
    if project.video.fingerprint == UNFINISHED and project.video.path.exists():
        project = _salvaged(project)
    elif document["version"] == 1:
        project = from_version_1(project)
    if check:
        project.video.check()
    return project


def _salvaged(project: Project) -> Project:
    """A killed recording's video and tracks each stop at their own last save."""
    video = Project.create(project.video.path).video
    if video.size != project.video.size:
        return project
    targets = tuple(target.cut_to(video.length) for target in project.targets)
    return replace(project, video=video, targets=targets)


def _relative(video: Path, folder: Path) -> str:
    video = video.parent.resolve() / video.name
    same_drive = video.drive == folder.drive
    return (Path(os.path.relpath(video, folder)) if same_drive else video).as_posix()


def _encode_target(target: Target, listed: bool) -> dict[str, Any]:
    optional = {
        "packed_keyframes": None if listed else _encode_packed(target),
        "joins": target.joins,
        "masks": pack_masks(target.masks),
        "interpolated": _encode_stretches(target.interpolated),
    }
    return {
        "id": target.id,
        "name": target.name,
        "label": target.label,
        "head": target.head,
        "update": target.update,
        "mode": target.mode,
        "hidden": target.hidden,
        "keyframes": [
            {
                "frame": frame,
                "box": list(box),
                "tracked": {
                    "box": list(box),
                    **{
                        name: (frame, way) not in target.pending
                        for name, way in _DIRECTIONS.items()
                    },
                },
            }
            for frame, box in (target.keyframes.items() if listed else ())
        ],
        "absent": _encode_stretches(target.absent),
        **{key: value for key, value in optional.items() if value},
        "results": pack_track(target.track),
    }


def _encode_packed(target: Target) -> dict[str, Any]:
    pending = {
        name: sorted(frame for frame, own in target.pending if own == way)
        for name, way in _DIRECTIONS.items()
    }
    return {"boxes": pack_keyframes(target.keyframes), **pending}


def _encode_stretches(stretches: tuple[range, ...]) -> list[list[int]]:
    return [[stretch[0], stretch[-1]] for stretch in stretches]


def _typed(record: dict[str, Any], key: str, kind: Any, *default: Any) -> Any:
    value = record.get(key, *default) if default else record[key]
    if kind is int and isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, kind):
        raise ValueError(f"{key!r} cannot be {json.dumps(value)[:40]}")
    return value


def _check_keys(record: dict[str, Any], known: str) -> None:
    """A mistyped key would be ignored, and then lost at the next save."""
    if unknown := record.keys() - known.split():
        raise ValueError(f"{min(unknown)!r} is none of {', '.join(known.split())}")


def _decode(document: dict[str, Any], folder: Path) -> Project:
    _check_keys(document, "format version video both_ways calibration targets")
    record = _typed(document, "video", dict)
    _check_keys(record, "path width height fps chosen_fps frames fingerprint")
    video = Video(
        Path(os.path.normpath(folder / _typed(record, "path", str))),
        (_typed(record, "width", int), _typed(record, "height", int)),
        _typed(record, "fps", int | float),
        _typed(record, "frames", int),
        _typed(record, "fingerprint", str),
        _typed(record, "chosen_fps", int | float | None, None),
    )
    if not (0 < video.length <= MOST_FRAMES and min(video.size) > 0 and 0 < video.fps < math.inf):
        raise ValueError("the video's size, rate or number of frames is out of range")
    calibration = Calibration.from_json(_typed(document, "calibration", dict, {}))
    calibration.check_fits(video.length)
    project = Project(video, (), _typed(document, "both_ways", bool, False), calibration)
    for record in _typed(document, "targets", list):
        target = _decode_target(record, video)
        if target.id < 1 or any(other.id == target.id for other in project.targets):
            raise ValueError(f"each target needs an id of its own, from 1, not {target.id}")
        project = project.with_target(target)
    return project


def _decode_target(record: dict[str, Any], video: Video) -> Target:
    said = "keyframes packed_keyframes masks absent interpolated"
    _check_keys(record, f"id name label head update mode hidden joins {said} results")
    plain = Target(_typed(record, "id", int), _typed(record, "name", str))
    options = {
        key: _typed(record, key, type(getattr(plain, key)), getattr(plain, key))
        for key in ("label", "head", "update", "mode", "hidden", "joins")
    }
    packed, pending = _decode_packed(_typed(record, "packed_keyframes", dict, {}), video)
    keyframes, edited = {}, []
    for keyframe in _typed(record, "keyframes", list):
        _check_keys(keyframe, "frame box tracked")
        frame = _typed(keyframe, "frame", int)
        if frame in keyframes or not 0 <= frame < video.length:
            raise ValueError(f"keyframe {frame} of {plain.name!r} is repeated or past the video")
        keyframes[frame] = checked_box(_typed(keyframe, "box", list), *video.size, stored=True)
        tracked = _typed(keyframe, "tracked", dict, {})
        pending |= {(frame, way) for name, way in _DIRECTIONS.items() if not tracked.get(name)}
        if tracked.get("box") != keyframe["box"]:
            edited.append(frame)
    listed = np.array(list(keyframes), int), np.reshape(list(keyframes.values()), (-1, 4))
    boxes = packed.written(*listed)
    masks = unpack_masks(_typed(record, "masks", list, []), video)
    target = replace(
        plain,
        **options,
        keyframes=boxes,
        masks={frame: mask for frame, mask in masks.items() if frame in boxes},
        track=unpack_track(_typed(record, "results", list, []), video),
        pending=frozenset(pending),
    )
    target.settings(Settings())
    # Keyframes added, changed or removed in a text editor are corrections like any other.
    if edited := sorted(edited):
        target = target.with_keyframes(np.array(edited), np.array([boxes[n] for n in edited]), {})
    if len(removed := np.setdiff1d(np.array(list(target.track.origins()), int), boxes.frames)):
        target = target.without_keyframes(removed)
    absent, interpolated = (_decode_stretches(record, key) for key in ("absent", "interpolated"))
    return replace(target, absent=absent, interpolated=interpolated)


def _decode_packed(record: dict[str, Any], video: Video) -> tuple[Keyframes, set[tuple[int, int]]]:
    """The keyframes, and what is pending."""
    if not record:
        return Keyframes(), set()
    _check_keys(record, "boxes forward backward")
    pending = {(int(n), way) for name, way in _DIRECTIONS.items() for n in record[name]}
    return unpack_keyframes(_typed(record, "boxes", str), video), pending


def _decode_stretches(record: dict[str, Any], key: str) -> tuple[range, ...]:
    stretches = []
    for first, last in _typed(record, key, list, []):
        first, last = (_typed({key: end}, key, int) for end in (first, last))
        if last < first:
            raise ValueError(f"the {key} stretch {first} to {last} ends before it starts")
        stretches.append(range(max(first, 0), last + 1))
    return merged(stretches)
