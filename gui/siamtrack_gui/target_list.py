"""The list of targets, with each one's class and its state on this frame."""

from PyQt6.QtCore import QItemSelectionModel, QSignalBlocker, QSize, Qt
from PyQt6.QtGui import QIcon, QPixmap
from PyQt6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from siamtrack.projects.target import Target
from siamtrack_gui.document import Document
from siamtrack_gui.theme import colour_of

NAME, CLASS, STATE = range(3)
HELP = "Untick a target to hide it. Double-click to rename it. Ctrl-click selects several."


class TargetList(QTreeWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.setObjectName("targets")
        self.setAccessibleName("Targets")
        self.setColumnCount(3)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setMinimumHeight(70)
        self.setIconSize(QSize(10, 10))
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setToolTip(HELP)
        if header := self.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
            for column, longest in ((CLASS, "person"), (STATE, "interpolated")):
                header.resizeSection(column, self.fontMetrics().horizontalAdvance(longest) + 14)
        self.itemDoubleClicked.connect(self.rename)
        self.itemChanged.connect(self._on_item_changed)
        self.itemSelectionChanged.connect(self._on_selection_changed)
        document.edited.connect(self.fill)
        document.selected_changed.connect(self._show_selection)
        document.moved.connect(self._show_states)
        document.tracked.connect(self._show_states)

    def rename(self) -> None:
        if item := self.currentItem():
            self.setFocus()
            self.editItem(item, NAME)

    def fill(self) -> None:
        targets, faint = self.document.targets, self.palette().placeholderText()
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        with QSignalBlocker(self):
            while self.topLevelItemCount() > len(targets):
                self.takeTopLevelItem(len(targets))
            for row, target in enumerate(targets):
                item = self.topLevelItem(row) or QTreeWidgetItem(self)
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setText(NAME, target.name)
                item.setText(CLASS, target.label)
                item.setCheckState(
                    NAME, Qt.CheckState.Unchecked if target.hidden else Qt.CheckState.Checked
                )
                swatch = QPixmap(20, 20)
                swatch.fill(colour_of(target))
                icon = QIcon(swatch)
                icon.addPixmap(swatch, QIcon.Mode.Selected)
                item.setIcon(NAME, icon)
                item.setTextAlignment(STATE, right)
                item.setForeground(CLASS, faint)
                item.setForeground(STATE, faint)
        self._show_selection()
        self._show_states()

    def _rows(self) -> list[tuple[Target, QTreeWidgetItem]]:
        targets = enumerate(self.document.targets)
        return [(target, item) for row, target in targets if (item := self.topLevelItem(row))]

    def _show_selection(self) -> None:
        with QSignalBlocker(self):
            for target, item in self._rows():
                item.setSelected(target.id in self.document.chosen_ids)
                if target.id == self.document.selected_id:
                    self.setCurrentItem(item, NAME, QItemSelectionModel.SelectionFlag.NoUpdate)

    def _show_states(self) -> None:
        with QSignalBlocker(self):
            for target, item in self._rows():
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
        if any(index in stretch for stretch in target.interpolated):
            return "interpolated"
        return "lost" if result.lost else "doubtful" if result.doubtful else f"{result.score:.0%}"

    def _on_selection_changed(self) -> None:
        now = [target.id for target, item in self._rows() if item.isSelected()]
        kept = [key for key in self.document.chosen_ids if key in now]
        self.document.select(*dict.fromkeys([*kept, *now]))

    def _on_item_changed(self, item: QTreeWidgetItem) -> None:
        target = self.document.targets[self.indexOfTopLevelItem(item)]
        name, hidden = item.text(NAME).strip(), item.checkState(NAME) == Qt.CheckState.Unchecked
        if hidden != target.hidden:
            self.document.set_fields("Hide" if hidden else "Show", [target], hidden=hidden)
        elif name != target.name:
            self.document.set_fields("Rename", [target], name=name)
