"""The list of targets, with each one's class and its state on this frame."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from PyQt6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QSize,
    Qt,
)
from PyQt6.QtGui import QColor, QIcon, QPixmap
from PyQt6.QtWidgets import QHeaderView, QTreeView

from siamtrack.projects.target import Target
from siamtrack_gui.document import Document
from siamtrack_gui.theme import colour_of, colours

NAME, CLASS, STATE = COLUMNS = range(3)
HELP = "Untick a target to hide it. Double-click to rename it. Ctrl-click selects several."
WIDEST = 84  # of a column but the names', which get the rest
ROOT = QModelIndex()
Role, Selecting = Qt.ItemDataRole, QItemSelectionModel.SelectionFlag


class Rows(QAbstractTableModel):
    """Qt asks only for the rows in view, so hundreds of targets cost no more than ten."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._count = document, 0

    def rowCount(self, parent: QModelIndex = ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: QModelIndex = ROOT) -> int:
        return len(COLUMNS)

    def recount(self) -> None:
        if (count := len(self._document.targets)) != self._count:
            self.beginResetModel()
            self._count = count
            self.endResetModel()

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        flags = super().flags(index)
        if index.column() == NAME:
            return flags | Qt.ItemFlag.ItemIsEditable | Qt.ItemFlag.ItemIsUserCheckable
        return flags

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        target, column = self._document.targets[index.row()], index.column()
        match role:
            case Role.DisplayRole | Role.EditRole:
                return (
                    self._state(target) if column == STATE else (target.name, target.label)[column]
                )
            case Role.CheckStateRole if column == NAME:
                return Qt.CheckState.Unchecked if target.hidden else Qt.CheckState.Checked
            case Role.DecorationRole if column == NAME:
                return _swatch(colour_of(target).name())
            case Role.ForegroundRole if column != NAME:
                return QColor(colours().faint)
            case Role.TextAlignmentRole if column == STATE:
                return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        document = self._document
        target = document.targets[index.row()]
        if role == Role.CheckStateRole:
            title = "Show" if target.hidden else "Hide"
            document.set_fields(title, [target], hidden=not target.hidden)
        elif value.strip() != target.name:
            document.set_fields("Rename", [target], name=value.strip())
        return True

    def _state(self, target: Target) -> str:
        index = self._document.frame.index if self._document.frame else 0
        result = self._document.result(target)
        if not target.keyframes:
            return "no box"
        if result is None:
            return "absent" if target.is_absent(index) else "untracked"
        if index in target.keyframes:
            return "keyframe"
        if any(index in stretch for stretch in target.interpolated):
            return "interp."
        return "lost" if result.lost else "doubtful" if result.doubtful else f"{result.score:.0%}"


class TargetList(QTreeView):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document, self.rows = document, Rows(document)
        self._following = False
        self.setModel(self.rows)
        self._selection: QItemSelectionModel = self.selectionModel()  # type: ignore[assignment]
        self.setObjectName("targets")
        self.setAccessibleName("Targets")
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setMinimumHeight(70)
        self.setIconSize(QSize(10, 10))
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setToolTip(HELP)
        if header := self.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self._fit(STATE, ["untracked"])
        self.doubleClicked.connect(self.rename)
        self._selection.selectionChanged.connect(self._on_selection_changed)
        for signal in (document.edited, document.selected_changed):
            signal.connect(self._follow)
        if viewport := self.viewport():
            for signal in (document.edited, document.moved, document.tracked):
                signal.connect(viewport.update)

    def rename(self) -> None:
        if self.currentIndex().isValid():
            self.setFocus()
            self.edit(self.currentIndex().siblingAtColumn(NAME))

    def keyboardSearch(self, _: str | None) -> None:
        """Letters are shortcuts, and one that is disabled must not change the selection."""

    def _follow(self) -> None:
        document, rows, selection = self.document, self.rows, QItemSelection()
        self._following, chosen = True, set(document.chosen_ids)
        rows.recount()
        self._fit(CLASS, {target.label for target in document.targets})
        for row, target in enumerate(document.targets):
            if target.id in chosen:
                selection.select(rows.index(row, NAME), rows.index(row, STATE))
            if target.id == document.selected_id and row != self.currentIndex().row():
                self._selection.setCurrentIndex(rows.index(row, NAME), Selecting.NoUpdate)
        if set(self._picked()) != chosen:
            self._selection.select(selection, Selecting.ClearAndSelect)
        self._following = False

    def _fit(self, column: int, texts: Iterable[str]) -> None:
        width = max(map(self.fontMetrics().horizontalAdvance, texts), default=0)
        self.setColumnWidth(column, min(width + 14, WIDEST))

    def _picked(self) -> list[int]:
        selection, targets = self._selection.selection(), self.document.targets
        spans = (selection[n] for n in range(len(selection)))
        return [t.id for span in spans for t in targets[span.top() : span.bottom() + 1]]

    def _on_selection_changed(self) -> None:
        if not self._following:
            now = self._picked()
            kept = filter(set(now).__contains__, self.document.chosen_ids)
            self.document.select(*dict.fromkeys([*kept, *now]))


@cache
def _swatch(colour: str) -> QIcon:
    pixels = QPixmap(20, 20)
    pixels.fill(QColor(colour))
    icon = QIcon(pixels)
    icon.addPixmap(pixels, QIcon.Mode.Selected)
    return icon
