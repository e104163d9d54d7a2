"""The export dialog's choices of a video's file type, and of a part of the results."""

from pathlib import Path

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSpinBox,
    QWidget,
)

from siamtrack.effects.registry import Effect
from siamtrack.errors import InputError
from siamtrack.formats.moments import Moment
from siamtrack.formats.registry import Format, Kind
from siamtrack.projects.outputs import Selection
from siamtrack_gui.document import Document
from siamtrack_gui.widgets import label

OPAQUE = {".mp4": "H.264 (.mp4)", ".webm": "VP9 (.webm)", "": "A folder of PNGs"}
WITH_ALPHA = {
    ".mov": "ProRes 4444 with alpha (.mov)",
    ".webm": "VP9 with alpha (.webm)",
    "": "A folder of PNGs with alpha",
    ".mp4": "H.264 on a green screen (.mp4)",
}
MOST_ROWS = 4  # of targets, before the list scrolls
MOST_VALIDATION = 90  # percent
LABELS = 84  # pixels, so that two forms line up


class FileType(QComboBox):
    """Its data is the name's ending."""

    def offer(self, effect: Effect) -> None:
        self.clear()
        for suffix, title in (WITH_ALPHA if effect.alpha else OPAQUE).items():
            self.addItem(title, suffix)

    def follow(self, name: str) -> None:
        """Blank for an ending that it does not list."""
        self.setCurrentIndex(self.findData(Path(name.strip()).suffix.lower()))


class Part(QWidget):
    changed = pyqtSignal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.targets = QListWidget()
        for target in document.targets:
            if target.keyframes:
                item = QListWidgetItem(target.name, self.targets)
                item.setCheckState(Qt.CheckState.Checked)
        rows = min(self.targets.count(), MOST_ROWS + 0.5)
        self.targets.setFixedHeight(int(rows * max(self.targets.sizeHintForRow(0), 0)) + 6)
        self.targets.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.first, self.last = (spin_box(0, document.length - 1) for _ in range(2))
        self.last.setValue(self.last.maximum())
        self.every = spin_box(1, max(document.length, 1), " frames", "Frame")
        self.validation = spin_box(-1, MOST_VALIDATION, "%", "Usual for the format")
        self.validation.setValue(-1)
        self.validation.setToolTip("Stretches of time that are held out, to check training on")
        frames: list[QWidget] = [self.first, label("to"), self.last]
        if marked := document.range:
            take = QPushButton("As on the timeline")
            take.setAutoDefault(False)
            take.clicked.connect(lambda: self._set_frames(marked))
            frames.append(take)
        self._form = form = QFormLayout(self)
        form.setContentsMargins(0, 6, 0, 0)
        form.setSpacing(10)
        add_row(form, "Targets", self.targets)
        add_row(form, "Frames", row_of(*frames))
        add_row(form, "Every", self.every)
        add_row(form, "Validation", self.validation)
        self.targets.itemChanged.connect(self.changed)
        for box in (self.first, self.last):
            box.valueChanged.connect(self.changed)

    def offer(self, kind: Kind) -> None:
        self._form.setRowVisible(self.targets, self.targets.count() > 1 and not kind.hides)
        self._form.setRowVisible(self.every, isinstance(kind, Format))
        self._form.setRowVisible(self.validation, kind.trains)

    def chosen(self, kind: Kind) -> Selection:
        items = list(filter(None, map(self.targets.item, range(self.targets.count()))))
        names = [i.text() for i in items if kind.hides or i.checkState() == Qt.CheckState.Checked]
        first, last, percent = self.first.value(), self.last.value(), self.validation.value()
        if items and not names:
            raise InputError("Tick at least one target.")
        if first > last:
            raise InputError("The first frame is after the last.")
        return Selection(
            tuple(names) if len(names) < len(items) else (),
            Moment(first) if first else None,
            Moment(last) if last < self.last.maximum() else None,
            self.every.value() if isinstance(kind, Format) else 1,
            percent / 100 if kind.trains and percent >= 0 else None,
        )

    def _set_frames(self, frames: range) -> None:
        self.first.setValue(frames[0])
        self.last.setValue(frames[-1])


def spin_box(low: int, high: int, unit: str = "", lowest: str = "") -> QSpinBox:
    box = QSpinBox()
    box.setRange(low, high)
    box.setSuffix(unit)
    box.setSpecialValueText(lowest)
    return box


def add_row(form: QFormLayout, title: str, field: QWidget) -> None:
    heading = label(title)
    heading.setMinimumWidth(LABELS)
    heading.setBuddy(field)
    form.addRow(heading, field)


def row_of(*widgets: QWidget) -> QWidget:
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget, isinstance(widget, QLineEdit | QSpinBox))
    return row
