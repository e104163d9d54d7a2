"""A folder that exports share with the user's own files.

A record in the folder lists each file that an export wrote, with its owner and a hash. No file is
replaced or removed unless it is in the record and still has that hash.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path, PurePosixPath

from siamtrack.errors import OutputError
from siamtrack.files import WORKING, Claim

RECORD, VERSION = f"{WORKING}exports", 1
SHARED = ""  # the owner of a file, such as a list of classes, that each video's export adds to
DOCUMENT = "*document"  # in the record, the name of a file that the user chose outside the folder
Record = dict[str, list[str]]  # by name: the owner, then each hash that the file may have


class ExportFolder:
    """New files wait in a hidden folder until `commit`. Names are relative, with `/`."""

    def __init__(self, path: Path, owner: str, document: Path | None = None) -> None:
        """`owner` tells this video and format from others."""
        self.path, self.owner, self.document = path, owner, document
        self._stage = path / f"{WORKING}part"
        self._staged: dict[str, tuple[str, int | None]] = {}  # the owner and the frame
        self._kept: list[str] = []
        with ExitStack() as stack:
            self._document = document and stack.enter_context(Claim(document))
            self._claim = stack.enter_context(Claim(path / RECORD))
            self._claims = stack.pop_all()
        self.discard()  # whatever a killed export left
        self._record = _read_record(path / RECORD)

    @property
    def replaces(self) -> bool:
        """Whether there is an earlier export of this video to lose."""
        earlier = any(entry[0] == self.owner for entry in self._record.values())
        return earlier or bool(self._document and self._document.replaces)

    def names_in(self, folder: str = "") -> list[str]:
        try:
            return sorted(os.listdir(self.path / folder))  # noqa: PTH208 (quicker)
        except FileNotFoundError:
            return []

    def owner_of(self, name: str) -> str | None:
        return self._record[name][0] if name in self._record else None

    def is_ours(self, name: str) -> bool:
        """Whether it is there, exactly as an export wrote it."""
        path = self._path_of(name)
        if name not in self._record or not path.is_file():
            return False
        return _hash(path) in self._record[name][1:]

    def is_free(self, name: str, owner: str) -> bool:
        if not os.path.lexists(self._path_of(name)):
            return True
        return self.owner_of(name) == owner and self.is_ours(name)

    def reserve(self, names: Iterable[str]) -> None:
        """Refuses if a name that the format prescribes is someone else's."""
        for name in names:
            if self.is_free(name, self.owner):
                continue
            if self.owner_of(name) == self.owner:
                reason = "has been edited since it was exported"
            else:
                reason = "is not from an export of this video"
            raise OutputError(f"{self.path / name} {reason}: move it, or choose another folder")

    def versions(self, name: str) -> list[str]:
        """`data.yaml`, `data-2.yaml` and so on, as far as the first that an export may write."""
        first, names = PurePosixPath(name), [name]
        for number in count(2):
            if self.is_free(names[-1], SHARED):
                break
            names.append(str(first.with_stem(f"{first.stem}-{number}")))
        return names

    def new(self, name: str, frame: int | None = None, shared: bool = False) -> Path:
        """Where to write the file that will have this name."""
        self._staged[name] = SHARED if shared else self.owner, frame
        path = self._staged_path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def cut_at(self, stop: int) -> None:
        """Drops what is staged, but for the files of the frames before `stop`."""
        self._claim.discard()
        for name, (_, frame) in list(self._staged.items()):
            if frame is None or frame >= stop:
                self._unstage(name)

    def prepare(self) -> None:
        """Does the writing that `commit` needs, so that a full disk shows while nothing is lost."""
        ours = [n for n in self._record if self.owner_of(n) == self.owner and _is_inside(n)]
        for_sure = [n for n in self._staged if n != DOCUMENT]
        owners = dict.fromkeys(ours, self.owner) | {n: self._staged[n][0] for n in for_sure}
        self._kept = [name for name, owner in owners.items() if not self.is_free(name, owner)]
        # An edited label keeps its image too.
        stems = {PurePosixPath(n).stem for n in self._kept if self.owner_of(n) == self.owner}
        held = {n for n in ours if PurePosixPath(n).stem in stems}.union(self._kept)
        for name in held & self._staged.keys():
            self._unstage(name)
        self._stale = [name for name in ours if name not in held and name not in self._staged]
        new = {n: [owner, _hash(self._staged_path(n))] for n, (owner, _) in self._staged.items()}
        self._next = self._record | new
        for name in self._stale:
            del self._next[name]
        # Until the last file has moved, either version of it is ours.
        both = {name: entry + self._record.get(name, [])[1:] for name, entry in new.items()}
        _write_record(self._claim.temporary, self._record | both)

    def commit(self) -> None:
        self._claim.commit()
        if self._stage.exists():
            _move_into(self._stage, self.path)
        if self._document:
            self._document.commit()
        for name in self._stale:
            (self.path / name).unlink(missing_ok=True)
        with suppress(OutputError), self._claim.replacing() as temporary:  # the first one is valid
            _write_record(temporary, self._next)

    def adopt(self, names: Iterable[str]) -> None:
        """Records reserved files that were written in place, not through `new`."""
        written = [name for name in names if (self.path / name).is_file()]
        self._record |= {name: [self.owner, _hash(self.path / name)] for name in written}
        if written:
            with self._claim.replacing() as temporary:
                _write_record(temporary, self._record)

    def notes(self) -> list[str]:
        note = f"kept {len(self._kept)} file(s) that you edited or added, such as"
        return [f"{note} {self._kept[0]}"] if self._kept else []

    def discard(self) -> None:
        self._staged = {}
        shutil.rmtree(self._stage, ignore_errors=True)

    def close(self) -> None:
        self.discard()
        self._claims.close()

    def _path_of(self, name: str) -> Path:
        return self.document if name == DOCUMENT and self.document else self.path / name

    def _staged_path(self, name: str) -> Path:
        if name == DOCUMENT and self._document:
            return self._document.temporary
        return self._stage / name

    def _unstage(self, name: str) -> None:
        self._staged_path(name).unlink(missing_ok=True)
        del self._staged[name]


def _is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _read_record(path: Path) -> Record:
    """With no readable record, nothing in the folder is ours."""
    try:
        document = json.loads(path.read_bytes())
        if document["version"] == VERSION:
            return {name: [owner, *hashes] for name, (owner, *hashes) in document["files"].items()}
    except OSError, AttributeError, KeyError, TypeError, ValueError:
        pass
    return {}


def _write_record(path: Path, record: Record) -> None:
    path.write_text(json.dumps({"version": VERSION, "files": record}), "ascii")


def _move_into(source: Path, folder: Path) -> None:
    """Subfolders go first, and annotations last, so that no list names a missing image."""
    for path in sorted(source.iterdir(), key=lambda p: (p.is_file(), p.name == "annotations")):
        if path.is_dir() and (folder / path.name).is_dir():
            _move_into(path, folder / path.name)
        else:
            shutil.move(path, folder / path.name)
