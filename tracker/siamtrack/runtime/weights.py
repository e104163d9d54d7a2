"""A folder of weights, and the manifest that shows it to be whole."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from siamtrack.errors import InputError
from siamtrack.settings import WEIGHTS_FORMAT, part_of

MANIFEST = "manifest.json"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def manifest_of(files: Mapping[str, bytes]) -> bytes:
    digests = {name: _digest(content) for name, content in files.items()}
    return json.dumps({"format": WEIGHTS_FORMAT, "sha256": digests}, indent=2).encode() + b"\n"


def _read_manifest(folder: Path) -> dict[str, str]:
    try:
        manifest = json.loads(Path(folder, MANIFEST).read_bytes())
        version, digests = manifest["format"], dict(manifest["sha256"])
    except OSError:
        raise InputError(
            f"{folder} is not a folder of weights: it has no {MANIFEST} "
            "(`siamtrack export-model` makes one from a checkpoint)"
        ) from None
    except ValueError, KeyError, TypeError:
        raise InputError(f"the weights are damaged: cannot read {folder / MANIFEST}") from None
    if version != WEIGHTS_FORMAT:
        raise InputError(f"the weights in {folder} were made by a newer siamtrack")
    return digests


def fingerprint(folder: Path) -> str:
    """Changes whenever the weights do."""
    return _digest(json.dumps(_read_manifest(folder), sort_keys=True).encode())


class Weights:
    """Reads and checks a file only when a run needs it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.digests = folder, _read_manifest(folder)

    def has(self, graph: str) -> bool:
        return f"{graph}.onnx" in self.digests

    def require(self, *parts: str) -> None:
        held = set(map(part_of, self.digests))
        if missing := [part for part in parts if part not in held]:
            raise InputError(
                f"the weights in {self.folder} have no {missing[0]} head: train it, or use others"
            )

    def read(self, name: str) -> bytes:
        path = self.folder / name
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"the weights are damaged: {path}: {error.strerror}") from None
        if _digest(content) != self.digests.get(name):
            raise InputError(f"the weights are damaged: {path} does not match {MANIFEST}")
        return content
