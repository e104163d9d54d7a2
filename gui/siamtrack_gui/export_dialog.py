"""Choosing an export, and running it."""

from pathlib import Path

from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from siamtrack.effects.registry import EFFECTS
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
from siamtrack_gui.blur_preview import StyleChoice
from siamtrack_gui.document import Document
from siamtrack_gui.tasks import Task
from siamtrack_gui.widgets import label


class ExportDialog(QDialog):
    def __init__(
        self, parent: QWidget, document: Document, settings: Settings, style: Style = PLAIN
    ) -> None:
        super().__init__(parent)
        assert document.project is not None
        self._document, self._settings = document, settings
        self._project: Project = document.project
        self.setWindowTitle("Export")
        self.setMinimumWidth(560)
        self.kind, self.path = QComboBox(), QLineEdit()
        for key, kind in FORMATS.items():
            self.kind.addItem(kind.title, key)
        self.kind.insertSeparator(len(FORMATS))
        for key, effect in EFFECTS.items():
            self.kind.addItem(f"Video: {effect.title[0].lower()}{effect.title[1:]}", key)
        self.kind.setMaxVisibleItems(self.kind.count())
        self.smoothing = _spin_box(0, MOST_SMOOTHING, " frames", "Off")
        self.smoothing.setToolTip("Steadies the exported boxes. The project keeps the raw track.")
        self.crop = [_spin_box(0, side, " px", "Automatic") for side in self._project.video.size]
        self.quality = QComboBox()
        for name in QUALITIES:
            self.quality.addItem(name.title(), name)
        self.quality.setCurrentIndex(self.quality.findData(DEFAULT_QUALITY))
        self.quality.setToolTip("A higher quality makes a larger file")
        self.looks = StyleChoice(style)
        self.finish = QCheckBox("Track the remaining frames first")
        self.finish.setChecked(True)
        self._note = label("", "faint")
        self._note.setWordWrap(True)
        self._note.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 4)
        browse = QPushButton("Browse…")
        browse.setAutoDefault(False)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = QPushButton("Export")
        buttons.addButton(self.start, QDialogButtonBox.ButtonRole.AcceptRole)
        self.start.setDefault(True)

        self._crop_row = _row(self.crop[0], label("by"), self.crop[1])
        self._form = form = QFormLayout(self)
        form.setContentsMargins(20, 20, 20, 20)
        form.setSpacing(10)
        form.addRow("Format", self.kind)
        form.addRow("", self._note)
        form.addRow("Save to", _row(self.path, browse))
        form.addRow("Crop", self._crop_row)
        form.addRow("Look", self.looks)
        form.addRow("Quality", self.quality)
        form.addRow("Smoothing", self.smoothing)
        form.addRow("", self.finish)
        form.addRow(buttons)

        self.kind.currentIndexChanged.connect(self._on_kind)
        browse.clicked.connect(self._browse)
        buttons.accepted.connect(self._try_export)
        buttons.rejected.connect(self.reject)
        self._folder = (document.path or self._project.video.path).parent
        self.message = ""
        self.notes: list[str] = []
        self._on_kind()

    @property
    def _traits(self) -> Kind:
        return FORMATS.get(self.kind.currentData()) or EFFECTS[self.kind.currentData()]

    @property
    def _is_folder(self) -> bool:
        return isinstance(traits := self._traits, Format) and bool(traits.folder_writer)

    def _suggestion(self) -> Path:
        kind, stem = self.kind.currentData(), self._project.video.path.stem
        suffix = "" if self._is_folder else self._traits.suffix
        return self._folder / (
            f"{stem}{suffix}" if suffix == f".{kind}" else f"{stem}-{kind}{suffix}"
        )

    def _on_kind(self) -> None:
        kind, traits = self.kind.currentData(), self._traits
        if typed := self.path.text():
            self._folder = Path(typed).parent
        self.path.setText(str(self._suggestion()))
        self._form.setRowVisible(self._crop_row, traits.crops)
        self._form.setRowVisible(self.looks, traits.hides)
        self._form.setRowVisible(self.quality, kind in EFFECTS)
        self._form.setRowVisible(self.smoothing, traits.smooths)
        self._form.setRowVisible(self.finish, not traits.hides)
        try:
            check_targets([Output(self._suggestion(), kind)], self._project.targets)
        except SiamtrackError as error:
            self._note.setText(str(error))
            self.start.setEnabled(False)
        else:
            self._note.setText(traits.note)
            self.start.setEnabled(True)
        self._form.activate()
        self.resize(self.width(), self.sizeHint().height())

    def _browse(self) -> None:
        suggested = self._suggestion()
        if self._is_folder:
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
        traits, (width, height) = self._traits, (box.value() for box in self.crop)
        crop = (width or height, height or width) if traits.crops and width + height else None
        path = self._folder / Path(self.path.text().strip() or self._suggestion()).expanduser()
        style = self.looks.chosen if traits.hides else PLAIN
        output = Output(path, self.kind.currentData(), crop, self.quality.currentData(), style)
        inputs = [self._project.video.path, self._document.path, *weight_files(self._settings)]
        check_places(output.places(), inputs, force=True)
        if not dialogs.agree_to_replace(self, [place for place, _ in output.places()]):
            return
        smooth = self.smoothing.value() if traits.smooths else 0
        export = Export([output], self._settings, smooth, track=self.finish.isChecked())
        task = Task(self, "Exporting", cancellable=True)
        before, revision = self._project, self._document.revision
        try:
            exported = task.run(lambda: self._work(export, task.progress))
        finally:
            if self._project is not before:  # tracking is kept, even after cancelling
                self._document.take_results(self._project, revision)
        self.message = f"Exported {path}"
        self.notes = exported.notes
        self.accept()

    def _work(self, export: Export, progress: Progress) -> Exported:
        def keep(project: Project, last: bool) -> None:
            self._project = project

        self._project.video.check()
        return finish_and_export(self._project, export, progress, keep)


def _spin_box(low: int, high: int, unit: str, none: str) -> QSpinBox:
    box = QSpinBox()
    box.setRange(low, high)
    box.setSuffix(unit)
    box.setSpecialValueText(none)
    return box


def _row(*widgets: QWidget) -> QWidget:
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget, isinstance(widget, QLineEdit | QSpinBox))
    return row
