"""The window's side of a worker: sends it requests, and puts its updates into the document."""

from collections.abc import Callable
from itertools import islice

from PyQt6.QtCore import QObject, Qt, pyqtSignal

from siamtrack.media.sources import Source
from siamtrack_gui.document import Document
from siamtrack_gui.sessions.worker import Update, Worker

MOST_HEAT_MAPS = 20_000


class Session(QObject):
    changed = pyqtSignal()  # started or stopped something, or made progress
    failed = pyqtSignal(str)

    def __init__(self, document: Document, source: Source, worker: Worker) -> None:
        super().__init__()
        self.document, self.source, self._worker = document, source, worker
        self.frames_done = 0
        self.progress: tuple[str, int, int] | None = None
        self._closed = False
        worker.updated.connect(self._read_update, Qt.ConnectionType.QueuedConnection)

    def hold(self) -> None:
        """Keeps the present picture on screen: the mouse is down on it."""

    def let_go(self) -> None:
        """The mouse is up again."""

    def take_settings(self) -> None:
        """For tracking that starts from now on."""
        self._worker.settings = self.document.settings

    def detach(self) -> Callable[[], None]:
        """Stops touching the document, and gives the slow part of closing, for any thread."""
        self._closed = True
        return self._worker.stop

    def _read_update(self) -> None:
        update, document = self._worker.take_update(), self.document
        if update is None or self._closed:
            return
        self.frames_done += update.frames_done
        if update.revision == document.revision:
            document.exemplars |= update.exemplars
            document.heat_maps |= update.heat_maps
            for key in list(
                islice(document.heat_maps, max(0, len(document.heat_maps) - MOST_HEAT_MAPS))
            ):
                del document.heat_maps[key]
            if update.project:
                document.take_results(update.project, update.revision)
            elif update.exemplars:
                document.tracked.emit()
        if update.overlaps and update.overlaps[0] == document.revision:
            document.take_overlaps(update.overlaps[1])
        self._apply(update)
        self.changed.emit()
        if update.error:
            self.failed.emit(update.error)

    def _apply(self, update: Update) -> None:
        raise NotImplementedError
