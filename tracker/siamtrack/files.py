"""Writing files without losing what was there."""

import os
import shutil
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Self

from siamtrack.errors import OutputError

WORKING = ".siamtrack-"  # in the name of every hidden file that a writer keeps beside its output
LONGEST_STEM = 50  # characters of an output's name that its hidden files repeat


class BusyError(OutputError):
    """Another writer holds the claim on a path."""


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Turns the system's refusals, a full disk included, into an error that names the file."""
    try:
        yield
    except BrokenPipeError:
        raise  # a reader such as `head` has seen enough, which is nobody's fault
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error


class Claim:
    """The sole right to write one file, until `close` or the end of the process.

    The new contents go to `temporary`, which has the same suffix, and `commit` puts them in place.
    """

    def __init__(self, path: Path) -> None:
        self.path = self.temporary = self._final = Path(path)
        self.is_device = os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113
        self._lock: int | None = None
        self._made: list[Path] = []
        if self.is_device:  # a device or a pipe must stay one
            return
        with writing(path):
            self._final = final = Path(os.path.realpath(path))  # write through a link, not over it
            name = final.name
            if len(name) > LONGEST_STEM:
                name = f"{name[:LONGEST_STEM]}{zlib.crc32(os.fsencode(name)):x}"
            self._lock_path = final.with_name(f".{name}{WORKING}lock")
            self.temporary = final.with_name(f".{name}{WORKING}part{final.suffix}")
            self._made = list(takewhile(lambda folder: not folder.exists(), final.parents))
            self._acquire()
            self._seen = _stamp(final)
        self.discard()  # whatever a killed writer left

    @property
    def replaces(self) -> bool:
        """Whether there is an earlier file to lose."""
        return not self.is_device and self._seen is not None

    @property
    def changed(self) -> bool:
        """Whether a program that takes no claim, such as an editor, has written it meanwhile."""
        return not self.is_device and _stamp(self._final) not in (self._seen, None)

    def accept_changes(self) -> None:
        self._seen = _stamp(self._final)

    def commit(self) -> None:
        if self.is_device:
            return
        with writing(self.path):
            with self.temporary.open("rb+") as file:
                os.fsync(file.fileno())
            if self.changed:
                raise OutputError(f"cannot write {self.path}: another program has changed it")
            if self._final.exists():
                shutil.copymode(self._final, self.temporary)
            self.temporary.replace(self._final)
            self.accept_changes()

    def discard(self) -> None:
        if self._lock is not None:
            with suppress(OSError):
                self.temporary.unlink()

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Commits if the block succeeds."""
        try:
            with writing(self.path):
                yield self.temporary
            self.commit()
        finally:
            self.discard()

    def close(self) -> None:
        if self._lock is None:
            return
        self.discard()
        lock, self._lock = self._lock, None
        if sys.platform == "win32":  # which cannot remove an open file
            os.close(lock)
        with suppress(OSError):
            self._lock_path.unlink()
            for folder in self._made:
                folder.rmdir()
        if sys.platform != "win32":
            os.close(lock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _acquire(self) -> None:
        # The last holder removes the lock's file, and any empty folder that it made, as it leaves.
        for _ in range(100):
            self._final.parent.mkdir(parents=True, exist_ok=True)
            try:
                lock = os.open(self._lock_path, os.O_RDWR | os.O_CREAT, 0o666)
            except FileNotFoundError as error:
                failure = error
                continue
            if not _try_lock(lock):
                os.close(lock)
                raise BusyError(f"{self.path} is in use by another siamtrack command or window")
            try:
                if os.path.samestat(os.fstat(lock), self._lock_path.stat()):
                    self._lock = lock
                    return
            except FileNotFoundError:
                pass
            os.close(lock)
            failure = FileNotFoundError("its lock file keeps changing")
        raise failure


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError, PermissionError:
        return False
    except OSError:
        pass  # some network drives have no locks; `commit` still notices another writer
    return True


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, with the same suffix, that becomes `path` only if the block succeeds."""
    with Claim(path) as claim, claim.replacing() as temporary:
        yield temporary


def is_taken(path: Path) -> bool:
    """Whether it is a file, or a folder that holds more than a writer's working files."""
    if path.is_dir():
        return any(WORKING not in child.name for child in path.iterdir())
    return path.is_file()


class Guard:
    """Knows a run's inputs under all of their names, and refuses outputs that would harm one.

    A folder is read through its files with one of the `frame_suffixes`.
    """

    def __init__(
        self, inputs: Iterable[Path | None] = (), frame_suffixes: Collection[str] = ()
    ) -> None:
        self._suffixes = frame_suffixes
        self._inputs: set[object] = set()
        self._holders: dict[object, Path] = {}
        self._sequences: dict[object, Path] = {}
        self._frames: set[object] | None = None
        for path in {Path(path) for path in inputs if path is not None}:
            self._inputs |= (names := _identities(path))
            if os.path.isdir(path):  # noqa: PTH112 (never raises)
                self._sequences |= dict.fromkeys(names, path)
            for parent in Path(os.path.realpath(path)).parents:
                if parent in self._holders:
                    break
                self._holders |= dict.fromkeys(_identities(parent), path)

    def check(self, path: Path, force: bool = False, *, folder: bool = False) -> None:
        """Refuses, before any long work, a file or a `folder` that should not or cannot be written.

        Missing parent folders are fine: writers make them.
        """
        path = Path(path)
        with writing(path):
            self.check_apart(path)
            if path.exists():
                if path.is_dir() != folder:
                    found, wanted = ("a file", "a folder") if folder else ("a folder", "a file")
                    raise OutputError(f"{path} is {found}, and this output is {wanted}")
                if not force and is_taken(path):
                    effect = "write into it" if folder else "replace it"
                    raise OutputError(f"{path} already exists: add --force to {effect}")
            nearest = next(p for p in (path, *path.absolute().parents) if p.exists())
            if nearest != path and not nearest.is_dir():
                raise OutputError(f"cannot write {path}: {nearest} is not a folder")
            if not os.access(nearest, os.W_OK):
                raise OutputError(f"cannot write {path}: no permission to write to {nearest}")

    def check_apart(self, path: Path) -> None:
        names, real = _identities(path), Path(os.path.realpath(path))
        if names & self._inputs or (real.is_file() and names & self._frame_identities()):
            raise OutputError(f"{path} is an input: choose another name for the output")
        for name in names & self._holders.keys():
            held = self._holders[name]
            raise OutputError(f"{path} holds the input {held}: choose another folder")
        if self._is_frame(real):
            for name in _identities(real.parent) & self._sequences.keys():
                frames = self._sequences[name]
                raise OutputError(f"{path} would become a frame of {frames}: choose another folder")

    def _is_frame(self, path: Path) -> bool:
        return path.suffix.lower() in self._suffixes and not path.name.startswith(".")

    def _frame_identities(self) -> set[object]:
        """Listed only if an output exists, as a folder may hold many."""
        if self._frames is None:
            self._frames = set()
            for folder in set(self._sequences.values()) if self._suffixes else ():
                with suppress(OSError):  # reading it reports that
                    for frame in filter(self._is_frame, folder.iterdir()):
                        self._frames |= _identities(frame)
        return self._frames


def _identities(path: Path) -> set[object]:
    """What two names of one file share, whether or not it exists yet."""
    real = Path(os.path.realpath(path))
    try:
        status = real.stat()
    except OSError:
        return {real}
    return {real, (status.st_dev, status.st_ino)} if status.st_ino else {real}


def check_output(
    path: Path, inputs: Iterable[Path | None] = (), force: bool = False, *, folder: bool = False
) -> None:
    Guard(inputs).check(path, force, folder=folder)
