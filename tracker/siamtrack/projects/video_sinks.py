"""The sinks of effects: a video file, or a folder of PNGs."""

import io
import re
import struct
from contextlib import closing, suppress
from pathlib import Path
from pkgutil import resolve_name

from siamtrack.effects.base import Options, Renderer
from siamtrack.effects.motion import Motion
from siamtrack.effects.registry import EFFECTS
from siamtrack.errors import InputError, OutputError
from siamtrack.files import Claim
from siamtrack.formats.rows import Clip, Row
from siamtrack.media.encodings import holds_alpha
from siamtrack.media.images import write_image
from siamtrack.media.sources import open_source
from siamtrack.media.writer import VideoWriter
from siamtrack.projects.sinks import IntoFolder, Sink, owner_of


class _EffectSink(Sink):
    def begin(self, clip: Clip) -> None:
        output, effect = self.output, EFFECTS[self.output.kind]
        options = Options(output.crop, output.style, effect.alpha and holds_alpha(output.path))
        motion = self._measured(clip) if effect.steadies else None
        self._renderer: Renderer = resolve_name(effect.renderer)(clip, options, motion)

    def notes(self) -> list[str]:
        return self._renderer.notes()

    def _measured(self, clip: Clip) -> Motion:
        self._progress.stage("Measuring motion")
        motion, frames = Motion(clip.length(0)), clip.frames
        # Damage is reported when the export gets there, with the frames before it kept.
        with suppress(InputError), closing(clip.source.frames(frames.start, frames.stop)) as read:
            for done, frame in enumerate(read, 1):
                motion.measure(frame, clip)
                self._progress.advance(done, len(frames))
        self._progress.stage("Exporting")
        return motion


class PngSink(IntoFolder, _EffectSink):
    def open(self, clip: Clip, as_it_goes: bool) -> None:
        # One owner for every effect, so that a blur leaves no sharp frame of an earlier export.
        self.open_folder(self.output.path, owner_of("frames", clip))
        self.replaces = self._folder.replaces
        self._prefix = f"{clip.name}_"
        pattern = re.escape(self._prefix) + r"\d{6,}\.png"
        self._folder.reserve(n for n in self._folder.names_in() if re.fullmatch(pattern, n, re.I))

    def write(self, row: Row) -> None:
        assert row.image is not None
        path = self._folder.new(f"{self._prefix}{row.index:06d}.png", row.index)
        write_image(path, self._renderer.draw(row.image, row))

    def finish(self, stop: int) -> None:
        self._folder.cut_at(stop)
        self._folder.prepare()


class VideoSink(_EffectSink):
    can_rewind = False

    def open(self, clip: Clip, as_it_goes: bool) -> None:
        self._claim = self._closing.enter_context(Claim(self.output.path))
        self.replaces = self._claim.replaces
        self._in_place = as_it_goes and not self.replaces and not self._claim.is_device
        self._path = self.output.path if self._in_place else self._claim.temporary
        self._encoder: VideoWriter | None = None
        self._whole = True  # every write has succeeded

    def write(self, row: Row) -> None:
        assert row.image is not None
        drawn = self._renderer.draw(row.image, row)
        self._whole = False
        self._encoder = self._encoder or self._open_encoder()
        self._encoder.write(drawn, row.time, row.image)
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
        renderer, source = self._renderer, self._renderer.clip.source
        audio = source.path if source.path and source.path.is_file() else None
        quality, alpha = self.output.quality, renderer.options.alpha
        encoder = VideoWriter(self._path, renderer.size, source.fps, audio, quality, alpha)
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
