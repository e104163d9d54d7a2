"""The list of targets, and the selected one's settings, exemplars and path."""

import numpy as np
from PyQt6.QtCore import QSignalBlocker, QSize, Qt
from PyQt6.QtGui import QAction, QIcon, QPixmap
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from siamtrack.jobs.options import OPTIONS
from siamtrack.projects.target import Target
from siamtrack.settings import CHOICES, HEADS
from siamtrack_gui.document import Document
from siamtrack_gui.painting import image_of
from siamtrack_gui.plot import PositionPlot
from siamtrack_gui.theme import colour_of
from siamtrack_gui.widgets import label

THUMBNAIL = 84
HEAD_TIPS = {
    "attention": "The default: the most accurate box",
    "siammask": "A mask and a rotated box on every frame",
}
NAME, STATE = 0, 1


class TargetList(QTreeWidget):
    """A tick shows the target; a double click renames it."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.setObjectName("targets")
        self.setAccessibleName("Targets")
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setMinimumHeight(70)
        self.setIconSize(QSize(10, 10))
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setToolTip("Untick a target to hide it. Double-click to rename it.")
        if header := self.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
            header.resizeSection(STATE, self.fontMetrics().horizontalAdvance("not tracked") + 18)
        self.itemDoubleClicked.connect(self.rename)
        self.itemChanged.connect(self._on_item_changed)
        self.currentItemChanged.connect(self._on_current_changed)
        document.edited.connect(self.fill)
        document.selected_changed.connect(self.fill)
        document.moved.connect(self._show_states)
        document.tracked.connect(self._show_states)

    def rename(self) -> None:
        if item := self.currentItem():
            self.setFocus()
            self.editItem(item, NAME)

    def fill(self) -> None:
        targets = self.document.targets
        with QSignalBlocker(self):
            while self.topLevelItemCount() > len(targets):
                self.takeTopLevelItem(len(targets))
            for row, target in enumerate(targets):
                item = self.topLevelItem(row) or QTreeWidgetItem(self)
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setText(NAME, target.name)
                item.setCheckState(
                    NAME, Qt.CheckState.Unchecked if target.hidden else Qt.CheckState.Checked
                )
                swatch = QPixmap(20, 20)
                swatch.fill(colour_of(target))
                icon = QIcon(swatch)
                icon.addPixmap(swatch, QIcon.Mode.Selected)
                item.setIcon(NAME, icon)
                item.setTextAlignment(
                    STATE, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                )
                item.setForeground(STATE, self.palette().placeholderText())
                if target.id == self.document.selected_id:
                    self.setCurrentItem(item)
        self._show_states()

    def _show_states(self) -> None:
        with QSignalBlocker(self):
            for row, target in enumerate(self.document.targets):
                if item := self.topLevelItem(row):
                    item.setText(STATE, self._state(target))

    def _state(self, target: Target) -> str:
        index = self.document.frame.index if self.document.frame else 0
        result = self.document.result(target)
        if not target.keyframes:
            return "no box yet"
        if result is None:
            return "absent" if target.is_absent(index) else "not tracked"
        if index in target.keyframes:
            return "keyframe"
        return "lost" if result.lost else "doubtful" if result.doubtful else f"{result.score:.0%}"

    def _on_current_changed(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self.document.select(self.document.targets[self.indexOfTopLevelItem(item)].id)

    def _on_item_changed(self, item: QTreeWidgetItem) -> None:
        target = self.document.targets[self.indexOfTopLevelItem(item)]
        name, hidden = item.text(NAME).strip(), item.checkState(NAME) == Qt.CheckState.Unchecked
        if hidden != target.hidden:
            self.document.set_fields("Hide" if hidden else "Show", target.id, hidden=hidden)
        elif name != target.name:
            self.document.set_fields("Rename", target.id, name=name)


class Panel(QWidget):
    def __init__(self, document: Document, buttons: list[QAction]) -> None:
        super().__init__()
        self.document = document
        self.list, self.plot = TargetList(document), PositionPlot(document)
        self.label, self.head, self.mode = QLineEdit(), QComboBox(), QComboBox()
        self.updating = QCheckBox("Update as it changes")
        self.thumbnails = [label("", "well"), label("", "well")]
        self._thumbnail_pixels: list[np.ndarray | None] = [None, None]
        self._details = self._build_details()
        self.setMinimumWidth(260)

        heading = QHBoxLayout()
        heading.addWidget(label("Targets", "heading"), 1)
        for action in buttons:
            button = QToolButton()
            button.setDefaultAction(action)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            heading.addWidget(button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 6, 12, 12)
        layout.addLayout(heading)
        layout.addWidget(self.list, 2)
        layout.addWidget(self._details, 3)

        self.label.editingFinished.connect(self._on_label)
        self.label.returnPressed.connect(self.list.setFocus)
        self.head.textActivated.connect(self._on_head)
        self.mode.textActivated.connect(self._on_mode)
        self.updating.clicked.connect(self._on_updating)
        document.edited.connect(self._fill)
        document.selected_changed.connect(self._fill)
        document.tracked.connect(self._show_exemplars)

    def _build_details(self) -> QWidget:
        self.label.setToolTip("The class that annotation exports give this target")
        self.head.setToolTip("The tracking method. Changing it tracks the target again.")
        self.mode.setToolTip(f"{OPTIONS['mode'].help} Changing it tracks the target again.")
        self.mode.addItems(CHOICES["mode"])
        self.updating.setToolTip(
            "Refresh the recent exemplar on confident frames. Changing it tracks the target again."
        )
        for row, head in enumerate(HEADS):
            self.head.addItem(head)
            self.head.setItemData(row, HEAD_TIPS.get(head), Qt.ItemDataRole.ToolTipRole)
        thumbnails = QHBoxLayout()
        tips = "The first exemplar, from the keyframe", "The recent exemplar"
        for thumbnail, tip in zip(self.thumbnails, tips, strict=True):
            thumbnail.setFixedSize(THUMBNAIL, THUMBNAIL)
            thumbnail.setScaledContents(True)
            thumbnail.setAlignment(Qt.AlignmentFlag.AlignCenter)
            thumbnail.setToolTip(tip)
            thumbnails.addWidget(thumbnail)
        thumbnails.addStretch()
        form = QFormLayout()
        form.addRow("Class", self.label)
        form.addRow("Head", self.head)
        form.addRow("Mode", self.mode)
        details = QWidget()
        layout = QVBoxLayout(details)
        layout.setContentsMargins(0, 4, 0, 0)
        layout.addLayout(form)
        layout.addSpacing(6)
        layout.addWidget(label("Exemplars", "heading"))
        layout.addLayout(thumbnails)
        layout.addWidget(self.updating)
        layout.addSpacing(6)
        layout.addWidget(label("Position over time", "heading"))
        layout.addWidget(self.plot, 1)
        return details

    def _fill(self) -> None:
        target = self.document.selected
        self._details.setEnabled(target is not None)
        self.label.setText(target.label if target else "")
        self.head.setCurrentText(target.head if target else HEADS[0])
        self.mode.setCurrentText(target.mode if target else self.document.mode)
        self.updating.setChecked(target is None or target.update == "auto")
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
        target, text = self.document.selected, self.label.text().strip()
        if target and text != target.label:
            self.document.set_fields("Change Class", target.id, label=text)

    def _on_head(self, head: str) -> None:
        if (target := self.document.selected) and head != target.head:
            self.document.change_selected("Change Head", lambda target: target.with_head(head))

    def _on_mode(self, mode: str) -> None:
        if (target := self.document.selected) and mode != target.mode:
            self.document.change_selected("Change Mode", lambda target: target.with_mode(mode))

    def _on_updating(self, on: bool) -> None:
        update = "auto" if on else "off"
        self.document.change_selected("Exemplar Update", lambda target: target.with_update(update))
