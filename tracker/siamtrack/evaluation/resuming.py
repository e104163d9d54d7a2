"""Telling whether result files on disk are the ones that this run would make."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path

from siamtrack.errors import InputError
from siamtrack.evaluation.results.base import write_text
from siamtrack.evaluation.sequence import Sequence
from siamtrack.formats.vot import format_regions
from siamtrack.precise.model import converted
from siamtrack.runtime.weights import fingerprint
from siamtrack.settings import Settings

FORMAT = 1
PACKAGE = Path(__file__).resolve().parents[1]
# Folders that cannot change a result.
UNRELATED = {"cli", "effects", "jobs", "projects", "report", "training"}
LIBRARIES = ("av", "cv2", "numba", "numpy", "onnxruntime", "PIL", "tifffile", "torch")


def describe(settings: Settings) -> dict[str, object]:
    """Everything about a tracker that can change its results."""
    model = converted(settings.model).name if settings.mode == "precise" else None
    weights = fingerprint(settings.weights)
    return {**asdict(settings), "weights": weights, "model": model, "code": _code()}


def key_of(settings: Settings, targets: list[Sequence]) -> str:
    digest = hashlib.sha256(json.dumps(describe(settings), sort_keys=True).encode())
    for target in targets:
        digest.update(repr((target.name, target.layout, target.label)).encode())
        digest.update(format_regions(target.shapes or ()).encode())
        for array in (target.rows, target.absent, target.anchors):
            digest.update(b"" if array is None else array.tobytes())
    for path in targets[0].footage.files:
        try:
            status = path.stat()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}") from error
        digest.update(repr((str(path), status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()


def is_current(record: Path, key: str, folder: Path) -> bool:
    """Whether the record has this key, and its files are still as they were written."""
    try:
        saved = json.loads(record.read_bytes())
        return (saved["format"], saved["key"]) == (FORMAT, key) and saved["files"] == _hashes(
            folder, (folder / name for name in saved["files"])
        )
    except OSError, ValueError, KeyError, TypeError:
        return False


def save_record(record: Path, key: str, folder: Path, files: Iterable[Path]) -> None:
    write_text(record, json.dumps({"format": FORMAT, "key": key, "files": _hashes(folder, files)}))


def _hashes(folder: Path, files: Iterable[Path]) -> dict[str, str]:
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
    }


@cache
def _code() -> str:
    """A hash of the package's source, and of its libraries' versions."""
    paths = sorted(PACKAGE.rglob("*.py"))
    source = _hashes(
        PACKAGE, (p for p in paths if UNRELATED.isdisjoint(p.relative_to(PACKAGE).parts))
    )
    installed = packages_distributions()
    versions = {name: version(name) for module in LIBRARIES for name in installed.get(module, ())}
    return hashlib.sha256(json.dumps([source, versions], sort_keys=True).encode()).hexdigest()[:16]
