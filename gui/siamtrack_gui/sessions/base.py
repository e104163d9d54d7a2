"""The window's side of a worker: sends it requests, and puts its news into the document."""

from collections.abc import Callable
from itertools import islice

from PyQt6.QtCore import QObject, Qt, pyqtSignal

from siamtrack.media.sources import Source
from siamtrack_gui.document import Document
from siamtrack_gui.sessions.worker import News, Worker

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
        worker.has_news.connect(self._read_news, Qt.ConnectionType.QueuedConnection)

    def hold(self) -> None:
        """Keeps the present picture on screen: the mouse is down on it."""

    def let_go(self) -> None:
        """The mouse is up again."""

    def detach(self) -> Callable[[], None]:
        """Stops touching the document, and gives the slow part of closing, for any thread."""
        self._closed = True
        return self._worker.stop

    def _read_news(self) -> None:
        news, document = self._worker.take_news(), self.document
        if news is None or self._closed:
            return
        self.frames_done += news.frames_done
        if news.revision == document.revision:
            document.exemplars |= news.exemplars
            document.heat_maps |= news.heat_maps
            for key in list(
                islice(document.heat_maps, max(0, len(document.heat_maps) - MOST_HEAT_MAPS))
            ):
                del document.heat_maps[key]
            if news.project:
                document.take_results(news.project, news.revision)
            elif news.exemplars:
                document.tracked.emit()
        self._apply(news)
        self.changed.emit()
        if news.error:
            self.failed.emit(news.error)

    def _apply(self, news: News) -> None:
        raise NotImplementedError
