"""Writing files without losing what was there."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from siamtrack.errors import OutputError


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Turns the system's refusals, a full disk included, into an error that names the file."""
    try:
        yield
    except BrokenPipeError:
        raise  # a reader such as `head` has seen enough, which is nobody's fault
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, with the same suffix, that becomes `path` only if the block succeeds."""
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 (never raise)
        with writing(path):
            yield Path(path)  # a device or a pipe must stay one
        return
    final = Path(path).resolve()  # write through a link, not over it
    temporary = final.with_name(f".{secrets.token_hex(6)}{final.suffix}")
    try:
        with writing(path):
            final.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            if final.exists():
                shutil.copymode(final, temporary)
            temporary.replace(final)
    finally:
        if os.path.lexists(temporary):
            temporary.unlink()


@contextmanager
def replacing_in(folder: Path, stale: Iterable[str]) -> Iterator[Path]:
    """A temporary folder whose files move into `folder` only if the block succeeds.

    Files matching the `stale` patterns, left by an earlier export, go then; others stay.
    """
    folder = Path(folder)
    existed = folder.exists()
    temporary = folder / f".{secrets.token_hex(6)}"
    try:
        with writing(folder):
            temporary.mkdir(parents=True)
            yield temporary
            for old in [old for pattern in stale for old in folder.glob(pattern)]:
                old.unlink(missing_ok=True)
            for new in sorted(temporary.rglob("*")):  # a folder sorts before its files
                final = folder / new.relative_to(temporary)
                if new.is_dir():
                    final.mkdir(exist_ok=True)
                else:
                    shutil.move(new, final)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        if not existed and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


def check_output(
    path: Path, inputs: Iterable[Path | None] = (), force: bool = False, *, folder: bool = False
) -> None:
    """Refuses, before any long work, a file (or a `folder`) that should not or cannot be written.

    Missing parent folders are fine: writers make them.
    """
    path = Path(path)
    with writing(path):
        for source in inputs:
            if source is not None and Path(source).exists():
                _check_apart(path, Path(source))
        if path.exists():
            if path.is_dir() != folder:
                found, wanted = ("a file", "a folder") if folder else ("a folder", "a file")
                raise OutputError(f"{path} is {found}, and this output is {wanted}")
            if not force and (any(path.iterdir()) if folder else path.is_file()):
                raise OutputError(f"{path} already exists: add --force to replace it")
        nearest = next(p for p in (path, *path.absolute().parents) if p.exists())
        if nearest != path and not nearest.is_dir():
            raise OutputError(f"cannot write {path}: {nearest} is not a folder")
        if not os.access(nearest, os.W_OK):
            raise OutputError(f"cannot write {path}: no permission to write to {nearest}")


def _check_apart(path: Path, source: Path) -> None:
    if not path.resolve().exists():
        return
    if path.resolve().samefile(source):
        raise OutputError(f"{path} is an input: choose another name for the output")
    if path.resolve() in source.resolve().parents:
        raise OutputError(f"{path} holds the input {source}: choose another folder")
