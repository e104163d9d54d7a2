"""Bringing annotations into the open project."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QWidget

from siamtrack.formats import registry
from siamtrack.projects.importing import Imported, with_annotations
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import FORMAT, is_project_file
from siamtrack_gui import dialogs
from siamtrack_gui.document import Document
from siamtrack_gui.tasks import Task

KINDS = f"Annotations (*{' *'.join(registry.IMPORT_SUFFIXES)});;All files (*)"
HEAD_BYTES = 4096  # a project names its format at the top


class Importer(QObject):
    said = pyqtSignal(str)

    def __init__(self, window: QWidget, document: Document) -> None:
        super().__init__()
        self._window, self._document = window, document

    def choose_file(self) -> None:
        if path := dialogs.choose_file(self._window, "Import", self._folder(), KINDS):
            self.run(path)

    def choose_folder(self) -> None:
        if path := dialogs.choose_folder(self._window, "Import a folder", self._folder()):
            self.run(path)

    def run(self, path: Path) -> None:
        """The new targets get the shape and mode that a drawn one would."""
        document, project = self._document, self._project()

        def read() -> Imported:
            with project.video.open() as source:
                annotations = registry.read(path, source)
            return with_annotations(project, annotations, document.template)

        imported = Task(self._window, f"Importing {path.name}").run(read)
        if new := imported.project.targets[len(project.targets) :]:
            document.edit("Import", imported.project.with_results_of, track=False)
            document.template = replace(document.template, label=new[-1].label)
            document.select(new[0].id)
            count = f"{len(new):,} target{'s' * (len(new) > 1)}"
            self.said.emit(f"Imported {count}. T tracks the frames that the file leaves out.")
        if imported.notes:
            dialogs.tell(self._window, f"Imported {path.name}", "\n\n".join(imported.notes))

    def _project(self) -> Project:
        assert self._document.project is not None
        return self._document.project

    def _folder(self) -> Path:
        return self._project().video.path.parent


def is_ambiguous(path: Path) -> bool:
    """Whether it may hold frames just as well as labels."""
    return path.is_dir() or path.suffix.lower() == ".png"


def is_annotations(path: Path) -> bool:
    """Whether a dropped file is surely for importing, rather than opening."""
    if is_ambiguous(path) or path.suffix.lower() not in registry.IMPORT_SUFFIXES:
        return False
    if not is_project_file(path):
        return True
    with suppress(OSError), path.open("rb") as file:
        return FORMAT.encode() not in file.read(HEAD_BYTES)
    return False  # opening it says what is wrong
