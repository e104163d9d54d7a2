"""A copy of unsaved work, kept where the next start finds it if this one is killed."""

import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from PyQt6.QtCore import QLockFile, QObject, QTimer, pyqtSignal

from siamtrack.files import writing
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import save_project
from siamtrack_gui.dialogs import describe
from siamtrack_gui.document import Document

DELAY_MS = 2000


class Copy:
    """One window's autosave. The lock tells other windows that its owner is still running."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._note = path.with_suffix(".name")
        self._lock = QLockFile(str(path.with_suffix(".lock")))
        self._lock.setStaleLockTime(0)  # stale only once its process is gone

    @property
    def saves_to(self) -> Path | None:
        """The project file that the work belongs to, unless that has newer work in it."""
        with suppress(OSError):
            if name := self._note.read_text("utf-8", "surrogateescape"):
                path = Path(name)
                newer = path.exists() and path.stat().st_mtime > self.path.stat().st_mtime
                return None if newer else path
        return None

    def claim(self) -> bool:
        return self._lock.isLocked() or self._lock.tryLock(0)

    def release(self) -> None:
        self._lock.unlock()

    def write(self, project: Project, original: Path | None) -> None:
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.claim()
            self._note.write_text(str(original or ""), "utf-8", "surrogateescape")
        save_project(project, self.path)

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink(missing_ok=True)
            self._note.unlink(missing_ok=True)
        self.release()


class Autosave(QObject):
    failed = pyqtSignal(str)

    def __init__(self, document: Document, folder: Path) -> None:
        super().__init__()
        self._document, self._folder = document, folder
        self.copy = Copy(folder / f"{uuid.uuid4().hex}.json")
        self._thread = ThreadPoolExecutor(1, "autosave")
        self._writing: Future | None = None
        self._in_use = self._warned = False
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._save)
        document.edited.connect(self._schedule)
        document.tracked.connect(self._schedule)

    def abandoned(self) -> Copy | None:
        """The newest copy whose window is gone, now claimed by this one."""
        paths = sorted(self._folder.glob("[!.]*.json"), key=lambda path: -path.stat().st_mtime)
        copies = (Copy(path) for path in paths if path != self.copy.path)
        return next((copy for copy in copies if copy.claim()), None)

    def adopt(self, copy: Copy) -> None:
        """Goes on with a recovered copy, so that there is no moment without one."""
        self._thread.submit(self.copy.discard)
        self.copy = copy

    def close(self) -> None:
        self._timer.stop()
        self._thread.shutdown()
        self.copy.discard()

    def _schedule(self) -> None:
        if self._document.unsaved:
            if not self._timer.isActive():
                self._timer.start(DELAY_MS)
        elif self._in_use:
            self._timer.stop()
            self._thread.submit(self.copy.discard)
        self._in_use = self._document.unsaved

    def _save(self) -> None:
        if self._writing and not self._writing.done():
            self._timer.start(DELAY_MS)
        elif project := self._document.project:
            self._writing = self._thread.submit(
                self._write, self.copy, project, self._document.path
            )

    def _write(self, copy: Copy, project: Project, original: Path | None) -> None:
        try:
            copy.write(project, original)
            self._warned = False
        except Exception as error:
            if not self._warned:
                self.failed.emit(f"Autosave is not working, so save often: {describe(error)}")
            self._warned = True
