"""Getting the model behind the precise mode and the select tool. It never downloads unasked."""

from dataclasses import replace
from pathlib import Path

from PyQt6.QtCore import QObject, QSettings, pyqtSignal
from PyQt6.QtWidgets import QWidget

from siamtrack.errors import InputError, SiamtrackError
from siamtrack.precise import model
from siamtrack.projects.progress import CancelledError
from siamtrack.projects.target import FAST, PRECISE
from siamtrack_gui import dialogs
from siamtrack_gui.dialogs import CANCEL
from siamtrack_gui.document import Document
from siamtrack_gui.tasks import Task

MEGABYTE = 10**6
MEGABYTES = round(model.BYTES / MEGABYTE)
DOWNLOAD, FOLDER = "Download", "Use a Folder…"
PREPARING = "Preparing the model for this computer, once only"
OFFER = (
    f"The precise mode and the select tool use SAM 2.1: {model.REPOSITORY} on the Hugging Face "
    f"hub, {MEGABYTES} MB, under the Apache 2.0 licence. It runs on this "
    "computer, and your video is sent nowhere."
)


class PreciseModel(QObject):
    """The document's settings always name a folder, since only an unnamed model is downloaded."""

    changed = pyqtSignal()

    def __init__(self, window: QWidget, document: Document, preferences: QSettings) -> None:
        super().__init__()
        self._window, self._document, self._preferences = window, document, preferences
        if model.is_installed() and document.settings.model is None:
            self._use(Path(preferences.value("model", "", str) or model.location()))

    @property
    def lacking(self) -> bool:
        """Whether a target needs the model, and `offer` could get it."""
        return any(target.mode == PRECISE for target in self._document.targets) and self._absent()

    def ready(self) -> bool:
        """Whether the model can be used, once the user has had the chance to get it."""
        if model.is_installed() and not self._absent():
            return self._prepare(self._document.settings.model)
        return self.offer()

    def check_template(self) -> None:
        """With `--mode precise`, new targets are fast unless the user gets the model now."""
        document = self._document
        if document.template.mode == PRECISE and not self.ready():
            document.template = document.template.with_mode(FAST)
            document.edited.emit()

    def offer(self) -> bool:
        if not model.is_installed():
            dialogs.tell(self._window, "This needs an extra", model.NOT_INSTALLED)
            return False
        answer = dialogs.ask(self._window, "Get the model?", OFFER, [DOWNLOAD, FOLDER, CANCEL])
        folder = None
        if answer == FOLDER:
            folder = dialogs.choose_folder(self._window, "The model's folder", Path.home())
        if not (folder or answer == DOWNLOAD) or not self._prepare(folder):
            return False
        self._preferences.setValue("model", str(folder or ""))
        self._use(folder or model.location())
        return True

    def _absent(self) -> bool:
        try:
            if folder := self._document.settings.model:
                model.check(folder)
        except InputError:
            return True
        return False

    def _prepare(self, folder: Path | None) -> bool:
        """Without a folder, it downloads first."""
        task = Task(self._window, PREPARING, folder is None, "{:,} of {:,} MB")

        def report(done: int, total: int | None) -> None:
            task.progress.stage(PREPARING if done == total else "Downloading the model")
            task.progress.advance(done // MEGABYTE, 0 if done == total else MEGABYTES)

        try:
            task.run(lambda: model.converted(folder, report))
        except CancelledError:
            return False
        except SiamtrackError as error:
            dialogs.tell(self._window, "The model is not ready", str(error), failure=True)
            return False
        return not task.progress.cancelled()  # a conversion runs to its end

    def _use(self, folder: Path) -> None:
        self._document.settings = replace(self._document.settings, model=folder)
        self.changed.emit()
