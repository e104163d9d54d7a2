"""An open video: the playhead, playing, and tracking in the background."""

from collections.abc import Callable
from functools import partial

import numpy as np

from siamtrack.media.sources import Source
from siamtrack.projects.project import Project
from siamtrack.projects.target import Target
from siamtrack.projects.track import State
from siamtrack_gui.document import Document
from siamtrack_gui.sessions.base import Session
from siamtrack_gui.sessions.video_worker import VideoWorker
from siamtrack_gui.sessions.worker import Update


class VideoSession(Session):
    _worker: VideoWorker

    def __init__(self, document: Document, source: Source) -> None:
        super().__init__(document, source, VideoWorker(source, document.settings))
        self.playing = 0  # the direction
        self._stepping = False
        self._spans: dict[int, range] = {}  # to track whenever nothing is playing
        self._tracking_ticket = 0  # counts down, so that it never equals that of a seek or a play
        document.outdated.connect(self._on_outdated)
        document.selected_changed.connect(self._ask_for_exemplar)
        self.seek(document.playhead)
        self._resume_tracking()
        self._ask_for_exemplar()

    @property
    def busy(self) -> bool:
        return bool(self.playing or self._spans)

    def set_speed(self, speed: float) -> None:
        self._worker.speed = speed

    def seek(self, index: int, direction: int | None = None) -> None:
        self.pause()
        self.document.playhead = index = min(max(index, 0), self.document.length - 1)
        self._worker.send(partial(self._worker.seek, self._new_ticket(), index, direction))
        self.document.moved.emit()

    def step(self, count: int) -> None:
        """One step from a tracked frame on to an untracked one tracks it."""
        document, single = self.document, abs(count) == 1
        here, there = document.playhead, document.playhead + count
        at_edge = (self._stepping and self.playing == count) or any(
            target.result(here, False) and not target.result(there, False)
            for target in document.targets
        )
        if single and at_edge and 0 <= there < document.length:
            document.playhead = there
            self._play(range(there, there + count, count), stepping=True)
        else:
            self.seek(there, count if single else None)

    def toggle(self, direction: int) -> None:
        if self.playing and not self._stepping:
            return self.pause()
        here, length = self.document.playhead, self.document.length
        frames = range(length)[::direction]
        at_end = here == frames[-1]
        return self._play(frames if at_end else range(here + direction, frames.stop, direction))

    def pause(self) -> None:
        if self.playing:
            self._halt()

    def hold(self) -> None:
        self.pause()
        self._new_ticket()
        if frame := self.document.frame:
            self.document.playhead = frame.index
            self.document.moved.emit()

    def track_everything(self) -> None:
        self.pause()
        self._spans = {target.id: range(self.document.length) for target in self.document.targets}
        self._resume_tracking()

    def stop(self) -> None:
        self._spans = {}
        self.pause()
        self._resume_tracking(check=False)

    def detach(self) -> Callable[[], None]:
        self.document.outdated.disconnect(self._on_outdated)
        self.document.selected_changed.disconnect(self._ask_for_exemplar)
        self._new_ticket()
        self._worker.send(self._worker.release)
        return super().detach()

    def _new_ticket(self) -> int:
        self._worker.ticket += 1
        return self._worker.ticket

    def _play(self, frames: range, stepping: bool = False) -> None:
        self.playing, self._stepping, self.progress = frames.step, stepping, None
        self._worker.send(partial(self._worker.play, self._new_ticket(), *self._state(), frames))
        self.changed.emit()

    def _halt(self) -> None:
        """Ends playing, and whatever it had yet to show."""
        self.playing = 0
        ticket = self._new_ticket()
        if not self._at_playhead():
            self._worker.send(partial(self._worker.seek, ticket, self.document.playhead, None))
        self._resume_tracking()

    def _resume_tracking(self, check: bool = True) -> None:
        self._tracking_ticket -= 1
        self.progress = None
        if self._spans:
            self._worker.send(
                partial(
                    self._worker.track, self._tracking_ticket, *self._state(), dict(self._spans)
                )
            )
        else:
            self._worker.send(partial(self._worker.rest, *self._state(), check))
        self.changed.emit()

    def _state(self) -> tuple[Project, int]:
        assert self.document.project is not None
        return self.document.project, self.document.revision

    def _on_outdated(self, changed: list[Target]) -> None:
        """After a correction, tracks again the frames that had been tracked."""
        document = self.document
        boxed = {target.id: target for target in document.targets if target.keyframes}
        self._spans = {key: span for key, span in self._spans.items() if key in boxed}
        for before in (target for target in changed if target.id in boxed):
            states = before.columns(0, document.length).states
            known = np.flatnonzero((states != State.UNTRACKED) & (states != State.ABSENT))
            span, keys = self._spans.get(before.id, range(0)), boxed[before.id].keyframes.frames
            ends = [*known[:1], *known[-1:], *span[:1], *span[-1:], keys[0], keys[-1]]
            self._spans[before.id] = range(int(min(ends)), int(max(ends)) + 1)
        self._halt()
        self._ask_for_exemplar()

    def _ask_for_exemplar(self) -> None:
        target, document = self.document.selected, self.document
        if target and target.keyframes and not self.busy and target.id not in document.exemplars:
            self._worker.send(partial(self._worker.show_exemplar, target, document.revision))

    def _apply(self, update: Update) -> None:
        document = self.document
        current = update.ticket == self._worker.ticket
        if update.frame and (current or not (self.playing or self._at_playhead())):
            document.frame = update.frame  # while scrubbing, a late picture is better than none
            if current:
                document.playhead = update.frame.index
            document.moved.emit()
        if update.progress or (update.frame and self.playing):
            self.progress = update.progress if self.busy else None
        if update.error:
            self.stop()
            self.hold()
        elif update.finished == self._worker.ticket:
            self.pause()
        elif update.finished == self._tracking_ticket and not self.playing:
            self._spans, self.progress = {}, None
            self._ask_for_exemplar()

    def _at_playhead(self) -> bool:
        frame = self.document.frame
        return frame is not None and frame.index == self.document.playhead
