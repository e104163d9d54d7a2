"""Choosing an export, and running it."""

from contextlib import closing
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

from siamtrack.errors import SiamtrackError
from siamtrack.formats.exports import FORMATS
from siamtrack.projects.exporting import MOST_SMOOTHING, CancelledError, Exported, export_project
from siamtrack.projects.outputs import BLURS, EFFECTS, Output, check_places, check_targets
from siamtrack.projects.project import Project
from siamtrack.projects.running import run_project
from siamtrack.settings import Settings
from siamtrack_gui import dialogs
from siamtrack_gui.document import Document
from siamtrack_gui.tasks import Task
from siamtrack_gui.widgets import label

NOTES = {
    "coco": "A folder of images and annotations. Frames with a lost target are left out.",
    "yolo": "A folder of images and labels. Frames with a lost target are left out.",
    "vot": "A folder with a file for each target.",
    "davis": "A folder with a PNG mask for each frame.",
    **dict.fromkeys(EFFECTS, "An H.264 video, with the sound kept."),
    **dict.fromkeys(
        BLURS,
        "Tracks both ways first. Where a target's place is unknown, the whole frame is blurred.",
    ),
}


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, document: Document, settings: Settings) -> None:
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
        for key, title in EFFECTS.items():
            self.kind.addItem(f"Video: {title[0].lower()}{title[1:]}", key)
        self.kind.setMaxVisibleItems(self.kind.count())
        self.smoothing = _spin_box(0, MOST_SMOOTHING, " frames", "Off")
        self.smoothing.setToolTip("Steadies the exported boxes. The project keeps the raw track.")
        self.crop = [_spin_box(0, side, " px", "Automatic") for side in self._project.video.size]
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

    def _suggestion(self) -> Path:
        kind, stem = self.kind.currentData(), self._project.video.path.stem
        suffix = FORMATS[kind].suffix or "" if kind in FORMATS else ".mp4"
        return self._folder / (
            f"{stem}{suffix}" if suffix == f".{kind}" else f"{stem}-{kind}{suffix}"
        )

    def _on_kind(self) -> None:
        kind = self.kind.currentData()
        if typed := self.path.text():
            self._folder = Path(typed).parent
        self.path.setText(str(self._suggestion()))
        self._form.setRowVisible(self._crop_row, kind == "follow")
        self.finish.setEnabled(kind not in BLURS)
        try:
            check_targets(
                [Output(self._suggestion(), kind)],
                [t for t in self._project.targets if t.keyframes],
            )
        except SiamtrackError as error:
            self._note.setText(str(error))
            self.start.setEnabled(False)
        else:
            self._note.setText(NOTES.get(kind, "One file with each target's boxes."))
            self.start.setEnabled(True)

    def _browse(self) -> None:
        suggested = self._suggestion()
        kind = self.kind.currentData()
        if kind in FORMATS and FORMATS[kind].suffix is None:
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
        kind, (width, height) = self.kind.currentData(), (box.value() for box in self.crop)
        crop = (width or height, height or width) if kind == "follow" and width + height else None
        path = self._folder / Path(self.path.text().strip() or self._suggestion()).expanduser()
        output = Output(path, kind, crop)
        check_places(output.places(), [self._project.video.path, self._document.path], force=True)
        if not dialogs.agree_to_replace(self, [place for place, _ in output.places()]):
            return
        task = Task(self, "Tracking", cancellable=True)
        before, revision = self._project, self._document.revision
        finish, smooth = self.finish.isChecked() and kind not in BLURS, self.smoothing.value()
        try:
            exported = task.run(lambda: self._work(task, output, finish, smooth))
        finally:
            if self._project is not before:  # tracking is kept, even after cancelling
                self._document.take_results(self._project, revision)
        self.message = f"Exported {path}"
        self.notes = exported.notes
        self.accept()

    def _work(self, task: Task, output: Output, finish: bool, smooth: int) -> Exported:
        if finish:
            with closing(run_project(self._project, self._settings)) as steps:
                for step in steps:
                    self._project = step.project
                    task.advance(step.done, step.total)
        task.title = "Exporting"
        exported = export_project(
            self._project, [output], settings=self._settings, smooth=smooth, progress=task.advance
        )
        self._project = exported.project
        return exported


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
