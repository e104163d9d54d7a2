"""Passing rows to several outputs, so that one's failure does not cost the others."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from siamtrack.effects.registry import EFFECTS
from siamtrack.errors import OutputError, SiamtrackError
from siamtrack.formats.rows import Clip, Row, Subject
from siamtrack.media.sources import Source
from siamtrack.projects.outputs import Output
from siamtrack.projects.progress import UNWATCHED, Progress
from siamtrack.projects.sinks import FolderSink, Sink, TextSink
from siamtrack.projects.target import Target

OUT_OF_MEMORY = "ran out of memory"


@dataclass
class Delivery:
    """What became of some outputs."""

    frames: range = range(0)  # of the rows that came
    stopped: SiamtrackError | None = None  # why no more came
    written: list[str] = field(default_factory=list)  # the outputs that hold every row
    failures: list[str] = field(default_factory=list)  # the others, and what is left of each
    notes: list[str] = field(default_factory=list)
    channels: list[_Channel] = field(default_factory=list)

    @property
    def unread(self) -> bool:
        return all(channel.unread for channel in self.channels)

    def commit(self, progress: Progress) -> None:
        """Puts the outputs in place, and fills in `written`, `failures` and `notes`."""
        for channel in self.channels:
            channel.commit(self, progress)


def clip_of(source: Source, targets: Iterable[Target], start: int, stop: int | None) -> Clip:
    subjects = [
        Subject(t.id, t.name, t.label, t.hidden, frozenset(t.keyframes.frames.tolist()))
        for t in targets
    ]
    return Clip(source, source.size, range(start, sys.maxsize if stop is None else stop), subjects)


@contextmanager
def open_sinks(
    outputs: Iterable[Output], clip: Clip, as_it_goes: bool = False, progress: Progress = UNWATCHED
) -> Iterator[list[Sink]]:
    """Claims every output, and refuses one that cannot hold this clip, before any long work."""
    with ExitStack() as stack:
        sinks = []
        for output in outputs:
            sinks.append(sink := _sink_type(output)(output, progress))
            stack.callback(sink.close)
            with sink.reporting():
                sink.open(output.part_of(clip), as_it_goes)
        yield sinks


def _sink_type(output: Output) -> type[Sink]:
    folder = any(is_folder for _, is_folder in output.places())
    if output.kind in EFFECTS:
        from siamtrack.projects.video_sinks import PngSink, VideoSink

        return PngSink if folder else VideoSink
    return FolderSink if folder else TextSink


def deliver(rows: Iterable[Row], sinks: Sequence[Sink], clip: Clip, keep_partial: bool) -> Delivery:
    """Without `keep_partial`, any error is raised and nothing changes. With it, outputs end where
    the rows do, and one that fails keeps what fitted, unless that would replace an earlier one.
    """
    channels = [_Channel(sink, clip, keep_partial) for sink in sinks]
    delivery = Delivery(channels=channels)
    for channel in channels:
        channel.attempt(channel.sink.begin, channel.clip)
    try:
        for row in rows:
            if all(row.index >= channel.clip.frames.stop for channel in channels):
                break
            first = delivery.frames.start if delivery.frames else row.index
            delivery.frames = range(first, row.index + 1)
            for channel in channels:
                channel.write(row)
            if all(channel.error or channel.unread for channel in channels):
                break
    except (SiamtrackError, MemoryError) as error:
        if not keep_partial:
            raise
        delivery.stopped = as_stoppage(error)
    for channel in channels:
        channel.finish()
    return delivery


def as_stoppage(error: SiamtrackError | MemoryError) -> SiamtrackError:
    return error if isinstance(error, SiamtrackError) else SiamtrackError(OUT_OF_MEMORY)


class _Channel:
    """One sink, and how far it has got."""

    def __init__(self, sink: Sink, whole: Clip, keep_partial: bool) -> None:
        self.sink, self.clip, self._keep_partial = sink, sink.output.part_of(whole), keep_partial
        self._notes = sink.output.selection_notes(whole)
        self.error: SiamtrackError | None = None
        self.unread = False  # its reader, such as `head`, has seen enough
        self._frames = range(0)

    def attempt(self, action: Callable[..., None], *arguments: object) -> bool:
        try:
            with self.sink.reporting():
                action(*arguments)
        except BrokenPipeError:
            self.unread = True
            return False
        except (SiamtrackError, MemoryError) as error:
            if not self._keep_partial:
                raise
            self._fail(as_stoppage(error))
            return False
        return True

    def write(self, row: Row) -> None:
        if self.error or self.unread or row.index not in self.clip.frames:
            return
        chosen = row.of(self.clip.subjects) if self.sink.output.selection.targets else row
        if self.attempt(self.sink.write, chosen):
            self._frames = range(self._frames.start if self._frames else row.index, row.index + 1)

    def finish(self) -> None:
        tries = 0
        while self._frames and not self.unread:
            if self.attempt(self.sink.finish, self._frames.stop):
                return
            tries += 1
            if self.sink.can_rewind:
                self._frames = self._frames[: len(self._frames) * 3 // 4]
            elif tries > 1:  # the second try only checks what the first left
                self._frames = range(0)
        self.sink.discard()

    def commit(self, delivery: Delivery, progress: Progress) -> None:
        sink, frames = self.sink, self._frames
        if self.unread:
            return
        if frames and self.attempt(sink.commit):
            for path, _ in sink.output.places():
                progress.wrote(path)
            delivery.notes += [f"{sink.name}: {note}" for note in self._notes + sink.notes()]
            if self.error is None:
                delivery.written.append(sink.name)
            elif sink.can_rewind:
                last = frames[-1]
                delivery.failures.append(
                    f"{self.error}; stopped after frame {last}, and kept those"
                )
            else:
                delivery.failures.append(f"{self.error}; it ends early, by frame {frames[-1]}")
        elif self.error:
            left = "the earlier one is kept" if sink.replaces else "it was not written"
            delivery.failures.append(f"{self.error}; {left}")
        elif delivery.frames:
            delivery.failures.append(f"{sink.name} was not written: no selected frame was reached")

    def _fail(self, error: SiamtrackError) -> None:
        if self.error is None:
            named = self.sink.name in str(error)
            self.error = error if named else OutputError(f"{self.sink.name}: {error}")
        if self.sink.replaces:
            self._frames = range(0)
            self.sink.discard()
