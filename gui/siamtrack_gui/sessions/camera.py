"""An open camera or stream: freezing the picture, and recording."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import pyqtSignal

from siamtrack.media.live import LiveSource
from siamtrack.projects.recording import Recording
from siamtrack_gui.document import Document
from siamtrack_gui.sessions.base import Session
from siamtrack_gui.sessions.camera_worker import CameraWorker
from siamtrack_gui.sessions.worker import Update


class CameraSession(Session):
    recorded = pyqtSignal(Path)  # the project that was saved beside the video
    _worker: CameraWorker

    def __init__(self, document: Document, source: LiveSource) -> None:
        assert document.project is not None
        worker = CameraWorker(source, document.project, document.revision, document.settings)
        super().__init__(document, source, worker)
        self.frozen = self.recording = self.ended = False
        document.edited.connect(self._on_edited)
        self._read_update()

    def hold(self) -> None:
        self._freeze(True)

    def let_go(self) -> None:
        self._freeze(False)

    def start_recording(self, path: Path) -> None:
        recording = Recording(path, self.source.size, self.source.fps)
        self._worker.send(partial(self._worker.record, recording))
        self.recording = True
        self.changed.emit()

    def stop_recording(self) -> None:
        def announce(recording: Recording) -> None:
            self.recorded.emit(recording.project_path)

        self._worker.send(partial(self._worker.finish_recording, announce))
        self.recording = False
        self.changed.emit()

    def detach(self) -> Callable[[], None]:
        self.document.edited.disconnect(self._on_edited)
        self.stop_recording()
        stop = super().detach()

        def close() -> None:
            stop()
            self.source.close()
            if (update := self._worker.take_update()) and update.error:
                self.failed.emit(update.error)

        return close

    def _freeze(self, frozen: bool) -> None:
        self.frozen = frozen
        self._worker.send(partial(self._worker.freeze, frozen))
        self.changed.emit()

    def _on_edited(self) -> None:
        document = self.document
        assert document.project is not None
        state = document.project, document.revision, document.frame
        self._worker.send(partial(self._worker.follow, *state))

    def _apply(self, update: Update) -> None:
        document = self.document
        if update.frame and not self.frozen and update.revision == document.revision:
            document.frame, document.playhead = update.frame, update.frame.index
            document.live_results, document.heat_maps = update.live_results, update.heat_maps
            document.moved.emit()
        self.ended |= update.finished is not None
        if self.recording and (self.ended or update.error):
            self.stop_recording()
