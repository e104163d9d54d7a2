"""Getting one output on to the disk, whole or as far as it fits, without harm to an earlier one."""

import io
import re
import secrets
import struct
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from siamtrack.effects.base import Renderer
from siamtrack.effects.registry import EFFECTS
from siamtrack.errors import InputError, OutputError
from siamtrack.files import WORKING, Claim, writing
from siamtrack.formats.folder import ExportFolder
from siamtrack.formats.registry import FORMATS, STANDARD_OUTPUT
from siamtrack.formats.rows import Clip, Row, Writer
from siamtrack.formats.stored import StoredPicture
from siamtrack.media.sources import open_source
from siamtrack.media.writer import VideoWriter
from siamtrack.projects.outputs import Output
from siamtrack.projects.video import fingerprint


class Sink:
    """Opening one claims its path. Then come `begin`, `write` for each row, `finish` and `commit`.

    Nothing shows before `commit`, but for a new file that is written as it goes.
    """

    replaces = False  # whether there is an earlier output to lose
    can_rewind = True  # whether `finish` can be tried again with fewer frames

    def __init__(self, output: Output) -> None:
        self.output = output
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


def open_sink(output: Output, clip: Clip, as_it_goes: bool) -> Sink:
    places = output.places()
    kind = _Video if output.kind in EFFECTS else _Folder if places and places[-1][1] else _Text
    sink = kind(output)
    try:
        with sink.reporting():
            sink.open(clip, as_it_goes)
    except BaseException:
        sink.close()
        raise
    return sink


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


class _Text(_FormatSink):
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


class _Folder(_FormatSink):
    def open(self, clip: Clip, as_it_goes: bool) -> None:
        *document, (path, _) = self.output.places()
        video = fingerprint(clip.source.path) if clip.source.path else secrets.token_hex(16)
        owner = f"{self.output.kind} {video[:16]}"
        self._folder = ExportFolder(path, owner, self.output.path if document else None)
        self._closing.callback(self._folder.close)
        self.begin(clip)
        self.replaces = self._folder.replaces

    def finish(self, stop: int) -> None:
        self._folder.cut_at(stop)
        self._writer.finish(stop)
        self._folder.prepare()

    def commit(self) -> None:
        self._folder.commit()

    def notes(self) -> list[str]:
        return super().notes() + self._folder.notes()

    def _new_writer(self, clip: Clip) -> Writer:
        return resolve_name(FORMATS[self.output.kind].folder_writer)(self._folder, clip)


class _Video(Sink):
    can_rewind = False

    def open(self, clip: Clip, as_it_goes: bool) -> None:
        self._claim = self._closing.enter_context(Claim(self.output.path))
        self.replaces = self._claim.replaces
        self._in_place = as_it_goes and not self.replaces and not self._claim.is_device
        self._path = self.output.path if self._in_place else self._claim.temporary
        self._encoder: VideoWriter | None = None
        self._whole = True  # every write has succeeded

    def begin(self, clip: Clip) -> None:
        self._source = clip.source
        renderer = resolve_name(EFFECTS[self.output.kind].renderer)
        self._renderer: Renderer = renderer(clip, self.output.crop)
        self._renderer.style = self.output.style

    def write(self, row: Row) -> None:
        assert row.image is not None
        drawn = self._renderer.draw(row.image, row)
        self._whole = False
        self._encoder = self._encoder or self._open_encoder()
        self._encoder.write(drawn, row.time)
        self._whole = True

    def finish(self, stop: int) -> None:
        assert self._encoder is not None
        whole, self._whole = self._whole, False
        if whole:
            return self._encoder.close()
        _close_quietly(self._encoder)
        if not self._claim.is_device:
            _drop_torn_fragment(self._path)
        if not _plays(self._path):
            raise OutputError(f"cannot write {self.name}: too little of it fitted to play")
        return None

    def commit(self) -> None:
        if not self._in_place:
            self._claim.commit()

    def discard(self) -> None:
        self.close()
        if self._in_place and (self._encoder or not self._whole):
            self._path.resolve().unlink(missing_ok=True)

    def _open_encoder(self) -> VideoWriter:
        source = self._source
        audio = source.path if source.path and source.path.is_file() else None
        size, quality = self._renderer.size, self.output.quality
        encoder = VideoWriter(self._path, size, source.fps, audio_from=audio, quality=quality)
        self._closing.callback(_close_quietly, encoder)
        return encoder


def _plays(path: Path) -> bool:
    try:
        with open_source(path) as written:
            return bool(written.length)
    except InputError:
        return False


def _drop_torn_fragment(path: Path) -> None:
    """An MP4 that a full disk cut short ends in a fragment that lists frames it lacks."""
    with path.open("rb+") as file:
        size, at, fragment = file.seek(0, io.SEEK_END), 0, None
        while at + 8 <= size:
            file.seek(at)
            length, kind = struct.unpack(">I4s", file.read(8))
            if length < 8 or (at == 0 and kind != b"ftyp"):
                return
            fragment = at if kind == b"moof" else fragment
            at += length
            if kind == b"mdat" and at <= size:
                fragment = None
        if fragment:
            file.truncate(fragment)


def _close_quietly(encoder: VideoWriter) -> None:
    with suppress(OutputError):  # the first failure is the one to report
        encoder.close()
