"""Getting one output on to the disk, whole or as far as it fits, without harm to an earlier one."""

import io
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from siamtrack.errors import OutputError
from siamtrack.files import WORKING, Claim, writing
from siamtrack.formats.registry import FORMATS, STANDARD_OUTPUT
from siamtrack.formats.rows import Clip, Row, Writer
from siamtrack.formats.stored import StoredPicture
from siamtrack.projects.outputs import Output
from siamtrack.projects.progress import Progress
from siamtrack.projects.video import fingerprint


class Sink:
    """Opening one claims its path. Then come `begin`, `write` for each row, `finish` and `commit`.

    Nothing shows before `commit`, but for a new file that is written as it goes.
    """

    replaces = False  # whether there is an earlier output to lose
    can_rewind = True  # whether `finish` can be tried again with fewer frames

    def __init__(self, output: Output, progress: Progress) -> None:
        self.output, self._progress = output, progress
        self.name = "standard output" if output.path == STANDARD_OUTPUT else str(output.path)
        self._closing = ExitStack()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Errors name the output, not the working file that it was going to."""
        try:
            with writing(self.name):
                yield
        except OutputError as error:
            working = rf"^(cannot write )?.*{re.escape(WORKING)}.*?(?=: | is in use)"
            text = re.sub(working, lambda found: (found[1] or "") + self.name, str(error))
            raise type(error)(text) from None

    def open(self, clip: Clip, as_it_goes: bool) -> None:
        raise NotImplementedError

    def begin(self, clip: Clip) -> None:
        raise NotImplementedError

    def write(self, row: Row) -> None:
        raise NotImplementedError

    def finish(self, stop: int) -> None:
        """Makes a valid output of the frames before `stop`."""
        raise NotImplementedError

    def commit(self) -> None:
        raise NotImplementedError

    def discard(self) -> None:
        """Frees the room that it took."""
        self.close()

    def close(self) -> None:
        self._closing.close()

    def notes(self) -> list[str]:
        return []


def owner_of(kind: str, clip: Clip) -> str:
    """In a folder's record, this tells an export of this kind and video from others."""
    video = fingerprint(clip.source.path) if clip.source.path else secrets.token_hex(16)
    return f"{kind} {video[:16]}"


class _FormatSink(Sink):
    _writer: Writer

    def begin(self, clip: Clip) -> None:
        wanted = FORMATS[self.output.kind].stored_pixels
        self._stored = StoredPicture.of(clip.source) if wanted else None
        self._writer = self._new_writer(replace(clip, size=(self._stored or clip).size))

    def write(self, row: Row) -> None:
        self._writer.write(self._stored.row(row) if self._stored else row)

    def notes(self) -> list[str]:
        return self._writer.notes()

    def _new_writer(self, clip: Clip) -> Writer:
        raise NotImplementedError


class TextSink(_FormatSink):
    """Writes a frame's text at a time, so that after a failure it can end on a whole frame."""

    def open(self, clip: Clip, as_it_goes: bool) -> None:
        self._claim: Claim | None = None
        self._file: io.FileIO | None = None
        self._whole = 0  # bytes
        if self.output.path != STANDARD_OUTPUT:
            self._claim = self._closing.enter_context(Claim(self.output.path))
            self.replaces = self._claim.replaces
        self.can_rewind = self._claim is not None and not self._claim.is_device
        self._in_place = as_it_goes and self.can_rewind and not self.replaces
        self.begin(clip)

    def write(self, row: Row) -> None:
        super().write(row)
        self._flush()
        self._whole = self._file.tell() if self._file and self.can_rewind else 0

    def finish(self, stop: int) -> None:
        self._text.seek(0)
        self._text.truncate()
        if self._file is None:  # a document that is written all at once appears only when whole
            self._in_place = False
        elif self.can_rewind:
            self._file.seek(self._whole)
            self._file.truncate()
        self._writer.finish(stop)
        self._flush(always=True)

    def commit(self) -> None:
        if self._file:
            self._file.close()
        if self._claim and not self._in_place:
            self._claim.commit()

    def discard(self) -> None:
        if self._file and self._in_place:
            self._file.close()
            self.output.path.resolve().unlink(missing_ok=True)
        self.close()

    def _new_writer(self, clip: Clip) -> Writer:
        self._text = io.StringIO()
        return resolve_name(FORMATS[self.output.kind].text_writer)(self._text, clip)

    def _flush(self, always: bool = False) -> None:
        if not (text := self._text.getvalue()) and not always:
            return
        self._text.seek(0)
        self._text.truncate()
        if self._claim is None:
            sys.stdout.write(text)
            sys.stdout.flush()
            return
        if self._file is None:
            path = self.output.path.resolve() if self._in_place else self._claim.temporary
            self._file = self._closing.enter_context(
                io.FileIO(path, "x" if self._in_place else "w")
            )
        left = memoryview(text.encode())
        while left:
            left = left[self._file.write(left) :]


class IntoFolder(Sink):
    """For an output of many files, which appear together."""

    def open_folder(self, path: Path, owner: str, document: Path | None = None) -> None:
        from siamtrack.formats.folder import ExportFolder  # start-up counts for text outputs

        self._folder = ExportFolder(path, owner, document)
        self._closing.callback(self._folder.close)

    def commit(self) -> None:
        self._folder.commit()

    def notes(self) -> list[str]:
        return super().notes() + self._folder.notes()


class FolderSink(IntoFolder, _FormatSink):
    def open(self, clip: Clip, as_it_goes: bool) -> None:
        *document, (path, _) = self.output.places()
        owner = owner_of(self.output.kind, clip)
        self.open_folder(path, owner, self.output.path if document else None)
        self.begin(clip)
        self.replaces = self._folder.replaces

    def finish(self, stop: int) -> None:
        self._folder.cut_at(stop)
        self._writer.finish(stop)
        self._folder.prepare()

    def _new_writer(self, clip: Clip) -> Writer:
        return resolve_name(FORMATS[self.output.kind].folder_writer)(self._folder, clip)
