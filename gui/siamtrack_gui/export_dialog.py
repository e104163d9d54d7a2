"""Choosing an export, and running it."""

from pathlib import Path

from PyQt6.QtCore import QEvent
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from siamtrack.effects.registry import EFFECTS, Effect
from siamtrack.effects.style import PLAIN, Style
from siamtrack.errors import SiamtrackError
from siamtrack.formats.registry import FORMATS, Format, Kind
from siamtrack.media.quality import DEFAULT_QUALITY, QUALITIES
from siamtrack.projects.exporting import MOST_SMOOTHING, Export, Exported, finish_and_export
from siamtrack.projects.outputs import Output, check_places, check_targets, weight_files
from siamtrack.projects.progress import CancelledError, Progress
from siamtrack.projects.project import Project
from siamtrack.settings import Settings
from siamtrack_gui import dialogs
from siamtrack_gui.document import Document
from siamtrack_gui.export_choices import FileType, Part, add_row, row_of, spin_box
from siamtrack_gui.previews.choices import AUTOMATIC, CropChoice, StyleChoice
from siamtrack_gui.tasks import Task
from siamtrack_gui.widgets import Section, label


class ExportDialog(QDialog):
    """It shows only the choices that the format or effect takes."""

    def __init__(
        self,
        parent: QWidget,
        document: Document,
        settings: Settings,
        style: Style = PLAIN,
        effect: str | None = None,
        crop: str = AUTOMATIC,
    ) -> None:
        super().__init__(parent)
        assert document.project is not None
        self._document, self._settings = document, settings
        self._project: Project = document.project
        self._folder = (document.path or self._project.video.path).parent
        self.message = ""
        self.notes: list[str] = []
        self.setWindowTitle("Export")
        self.setMinimumWidth(560)
        self.kind, self.file_type, self.path = QComboBox(), FileType(), QLineEdit()
        for key, kind in FORMATS.items():
            self.kind.addItem(kind.title, key)
        self.kind.insertSeparator(len(FORMATS))
        for key, video in EFFECTS.items():
            self.kind.addItem(f"Video: {video.title[0].lower()}{video.title[1:]}", key)
        self.kind.setMaxVisibleItems(self.kind.count())
        if effect:
            self.kind.setCurrentIndex(self.kind.findData(effect))
        self.smoothing = spin_box(0, MOST_SMOOTHING, " frames", "Off")
        self.smoothing.setToolTip("Steadies the exported boxes. The project keeps the raw track.")
        self.quality = QComboBox()
        for name in QUALITIES:
            self.quality.addItem(name.title(), name)
        self.quality.setCurrentIndex(self.quality.findData(DEFAULT_QUALITY))
        self.quality.setToolTip("A higher quality makes a larger file")
        self.crop, self.looks = CropChoice(crop), StyleChoice(style)
        self.part = Part(document)
        self.finish = QCheckBox("Track the remaining frames first")
        self.finish.setChecked(True)
        self.note, self.start = label("", "faint"), QPushButton("Export")
        self._lay_out()
        self.kind.currentIndexChanged.connect(self._on_kind)
        self.file_type.activated.connect(self._on_file_type)
        self.path.textChanged.connect(self._on_path)
        self.part.changed.connect(self._check)
        self.crop.currentTextChanged.connect(self._check)
        self._on_kind()

    def event(self, event: QEvent | None) -> bool:
        """The height follows the rows that show."""
        handled = super().event(event)
        if event and event.type() == QEvent.Type.LayoutRequest:
            self.resize(self.width(), self._form.totalHeightForWidth(self.width()))
        return handled

    def _lay_out(self) -> None:
        self.note.setWordWrap(True)
        self.note.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 4)
        browse = QPushButton("Browse…")
        browse.setAutoDefault(False)
        browse.clicked.connect(self._browse)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton(self.start, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._try_export)
        buttons.rejected.connect(self.reject)
        self.start.setDefault(True)
        self._form = form = QFormLayout(self)
        form.setContentsMargins(20, 20, 20, 20)
        form.setSpacing(10)
        for title, field in (
            ("Format", self.kind),
            ("", self.note),
            ("File type", self.file_type),
            ("Save to", row_of(self.path, browse)),
            ("Crop", self.crop),
            ("Look", self.looks),
            ("Quality", self.quality),
            ("Smoothing", self.smoothing),
            ("", self.finish),
        ):
            add_row(form, title, field)
        form.addRow(Section("Which targets and frames", self.part, opened=False))
        form.addRow(buttons)

    @property
    def _traits(self) -> Kind:
        return FORMATS.get(self.kind.currentData()) or EFFECTS[self.kind.currentData()]

    @property
    def _suffix(self) -> str:
        """Empty for a folder."""
        if isinstance(traits := self._traits, Format):
            return "" if traits.folder_writer else traits.suffix
        listed = self.file_type.currentData()
        return traits.suffix if listed is None else listed

    def _suggestion(self) -> Path:
        kind, stem = self.kind.currentData(), self._project.video.path.stem
        return self._named(stem if self._suffix == f".{kind}" else f"{stem}-{kind}")

    def _named(self, stem: str) -> Path:
        """A dot in the name of a folder of PNGs would read as a video's ending."""
        pngs = isinstance(self._traits, Effect) and not self._suffix
        return self._folder / (stem.replace(".", "-") if pngs else stem + self._suffix)

    def _output(self, path: Path) -> Output:
        traits = self._traits
        crop = self.crop.chosen if traits.crops else None
        style = self.looks.chosen if traits.hides else PLAIN
        kind, quality = self.kind.currentData(), self.quality.currentData()
        return Output(path, kind, crop, quality, style, self.part.chosen(traits))

    def _on_kind(self) -> None:
        traits, typed = self._traits, self.path.text()
        if isinstance(traits, Effect):
            self.file_type.offer(traits)
        self._folder = self._folder / Path(typed).expanduser().parent
        self.path.setText(str(self._suggestion()))
        self.part.offer(traits)
        self._form.setRowVisible(self.file_type, isinstance(traits, Effect))
        self._form.setRowVisible(self.crop, traits.crops)
        self._form.setRowVisible(self.looks, traits.hides)
        self._form.setRowVisible(self.smoothing, traits.smooths)
        self._form.setRowVisible(self.finish, not traits.hides)
        self._check()

    def _on_file_type(self) -> None:
        typed = self._folder / Path(self.path.text().strip() or self._suggestion()).expanduser()
        self._folder = typed.parent
        self.path.setText(str(self._named(typed.stem)))

    def _on_path(self, text: str) -> None:
        self.file_type.follow(text)
        self._form.setRowVisible(
            self.quality, isinstance(self._traits, Effect) and bool(self._suffix)
        )

    def _check(self) -> None:
        try:
            check_targets([self._output(self._suggestion())], self._project.targets)
        except SiamtrackError as error:
            self.note.setText(str(error))
            self.start.setEnabled(False)
        else:
            self.note.setText(self._traits.note)
            self.start.setEnabled(True)

    def _browse(self) -> None:
        suggested = self._suggestion()
        if not self._suffix:
            folder = dialogs.choose_folder(self, "Export into", suggested.parent)
            path = folder and folder / suggested.name
        else:
            path = dialogs.choose_new_file(self, "Export to", suggested, f"*{suggested.suffix}")
        if path:
            self.path.setText(str(path))

    def _try_export(self) -> None:
        try:
            self._export()
        except CancelledError:
            self.message = "The export was cancelled, and nothing was written"
            self.reject()
        except Exception as error:
            dialogs.tell(self, "The export failed", dialogs.describe(error), failure=True)

    def _export(self) -> None:
        path = self._folder / Path(self.path.text().strip() or self._suggestion()).expanduser()
        output = self._output(path)
        inputs = [self._project.video.path, self._document.path, *weight_files(self._settings)]
        check_places(output.places(), inputs, force=True)
        if not dialogs.agree_to_replace(self, [place for place, _ in output.places()]):
            return
        smooth = self.smoothing.value() if output.traits.smooths else 0
        export = Export([output], self._settings, smooth, track=self.finish.isChecked())
        task = Task(self, "Exporting", cancellable=True)
        before, revision = self._project, self._document.revision
        try:
            exported = task.run(lambda: self._work(export, task.progress))
        finally:
            if self._project is not before:  # tracking is kept, even after cancelling
                self._document.take_results(self._project, revision)
        self.message = f"Exported {path}"
        self.notes = [note.removeprefix(f"{path}: ") for note in exported.notes]
        self.accept()

    def _work(self, export: Export, progress: Progress) -> Exported:
        def keep(project: Project, last: bool) -> None:
            self._project = project

        self._project.video.check()
        return finish_and_export(self._project, export, progress, keep)
