"""The list of targets, above the selected ones' settings."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction, QPixmap
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from siamtrack.projects.target import MASK_HEAD, PRECISE, Target
from siamtrack.settings import HEADS, Settings
from siamtrack_gui.document import Document
from siamtrack_gui.painting import image_of
from siamtrack_gui.plot import PositionPlot
from siamtrack_gui.target_list import TargetList
from siamtrack_gui.widgets import Choice, Section, label

THUMBNAIL = 72
SHAPES = {"box": "A rectangle around the object", "mask": "The object's own outline, and its box"}
MODES = {
    "fast": "Follows in real time.",
    "careful": "Slower, and flags more of its mistakes.",
    "precise": "Slowest. The best boxes and masks.",
}
AGAIN = "Changing it tracks the target again."


class Panel(QWidget):
    """A setting goes to every selected target, and to those made later."""

    def __init__(
        self, document: Document, buttons: list[QAction], model_ready: Callable[[], bool]
    ) -> None:
        super().__init__()
        self.document, self._model_ready = document, model_ready
        self.list, self.plot = TargetList(document), PositionPlot(document)
        self.label, self.shape, self.mode = QLineEdit(), Choice(SHAPES), Choice(MODES)
        self.head, self.updating = QComboBox(), QCheckBox("Update as it changes")
        self.thumbnails = [label("", "well"), label("", "well")]
        self._thumbnail_pixels: list[np.ndarray | None] = [None, None]
        self._about_mode = label("", "faint")
        self.setMinimumWidth(300)

        heading = QHBoxLayout()
        heading.addWidget(label("Targets", "heading"), 1)
        for action in buttons:
            button = QToolButton()
            button.setDefaultAction(action)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            heading.addWidget(button)
        self.label.setToolTip("The class that annotation exports give this target")
        form = QFormLayout()
        form.addRow("Class", self.label)
        form.addRow("Shape", self.shape)
        form.addRow("Mode", self.mode)
        form.addRow(self._about_mode)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 6, 12, 8)
        layout.addLayout(heading)
        layout.addWidget(self.list, 1)
        layout.addLayout(form)
        layout.addWidget(Section("Advanced", self._build_advanced(), opened=False))
        layout.addWidget(Section("Position over time", self.plot, opened=True))

        self.label.editingFinished.connect(self._on_label)
        self.label.returnPressed.connect(self.list.setFocus)
        self.shape.chosen.connect(self._on_shape)
        self.mode.chosen.connect(self._on_mode)
        self.head.textActivated.connect(self._on_head)
        self.updating.clicked.connect(self._on_updating)
        document.edited.connect(self._fill)
        document.selected_changed.connect(self._fill)
        document.tracked.connect(self._show_exemplars)

    def _build_advanced(self) -> QWidget:
        self.head.addItems(HEADS)
        self.head.setToolTip(f"The tracking method. {AGAIN}")
        self.updating.setToolTip(f"Refresh the recent exemplar on confident frames. {AGAIN}")
        thumbnails = QHBoxLayout()
        tips = "The first exemplar, from the keyframe", "The recent exemplar"
        for thumbnail, tip in zip(self.thumbnails, tips, strict=True):
            thumbnail.setFixedSize(THUMBNAIL, THUMBNAIL)
            thumbnail.setScaledContents(True)
            thumbnail.setAlignment(Qt.AlignmentFlag.AlignCenter)
            thumbnail.setToolTip(tip)
            thumbnails.addWidget(thumbnail)
        thumbnails.addStretch()
        advanced = QWidget()
        form = QFormLayout(advanced)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Head", self.head)
        form.addRow("Exemplars", thumbnails)
        form.addRow("", self.updating)
        return advanced

    def _fill(self) -> None:
        shown = self.document.selected or self.document.template
        self.label.setText(shown.label)
        self.shape.show_choice("mask" if shown.gives_masks else "box")
        self.shape.buttons["box"].setEnabled(shown.mode != PRECISE)  # it gives both
        self.mode.show_choice(shown.mode)
        self._about_mode.setText(MODES[shown.mode])
        self.head.setCurrentText(shown.head)
        self.updating.setChecked(shown.update == "auto")
        self._show_exemplars()

    def _show_exemplars(self) -> None:
        crops = self.document.exemplars.get(self.document.selected_id or 0, [])
        for place, (thumbnail, empty) in enumerate(
            zip(self.thumbnails, ("first", "recent"), strict=True)
        ):
            shown = self._thumbnail_pixels[place]
            if place >= len(crops):
                self._thumbnail_pixels[place] = None
                thumbnail.setText(empty)
            elif shown is None or not np.array_equal(shown, crops[place]):
                self._thumbnail_pixels[place] = crops[place]
                thumbnail.setPixmap(QPixmap.fromImage(image_of(crops[place])))

    def _on_label(self) -> None:
        if self.label.isModified():  # merely leaving the field must not give several one class
            text = self.label.text().strip()
            self.document.choose("Change Class", lambda target: replace(target, label=text))

    def _on_shape(self, shape: str) -> None:
        def change(target: Target) -> Target:
            if shape == "mask":
                return target.giving_masks()
            return target.with_head(Settings.head) if target.head == MASK_HEAD else target

        self.document.choose("Change Shape", change)

    def _on_mode(self, mode: str) -> None:
        if mode != PRECISE or self._model_ready():
            self.document.choose("Change Mode", lambda target: target.with_mode(mode))
        self._fill()

    def _on_head(self, head: str) -> None:
        self.document.choose("Change Head", lambda target: target.with_head(head))

    def _on_updating(self, on: bool) -> None:
        update = "auto" if on else "off"
        self.document.choose("Exemplar Update", lambda target: target.with_update(update))
