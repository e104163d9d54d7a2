"""The empty window."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QToolButton, QVBoxLayout, QWidget

from siamtrack_gui.theme import colours, icon
from siamtrack_gui.widgets import label

MOST_RECENT = 4
CENTRE = Qt.AlignmentFlag.AlignCenter


class Welcome(QWidget):
    recent_chosen = pyqtSignal(Path)

    def __init__(self, open_file: QAction, camera: QAction, demo: QAction) -> None:
        super().__init__()
        self._logo, title = label(), label("Drop a video here")
        font = title.font()
        font.setPointSizeF(font.pointSizeF() * 2.1)
        font.setBold(True)
        title.setFont(font)
        steps = label("Drag a box around anything in it, then press Space to follow it.", "faint")
        font = steps.font()
        font.setPointSizeF(font.pointSizeF() * 1.2)
        steps.setFont(font)
        self.buttons: dict[str, QPushButton] = {}
        row = QHBoxLayout()
        row.setSpacing(10)
        row.addStretch()
        for text, action in (("Open…", open_file), ("Camera…", camera), ("Try the demo", demo)):
            self.buttons[text] = button = QPushButton(text)
            button.setMinimumSize(130, 38)
            button.setDefault(action is open_file)
            button.setToolTip(action.toolTip())
            button.clicked.connect(action.trigger)
            row.addWidget(button)
        row.addStretch()
        self._recent = QVBoxLayout()
        self._recent.setSpacing(0)

        frame = QFrame()
        frame.setObjectName("drop")
        column = QVBoxLayout(frame)
        column.setSpacing(12)
        column.addStretch(3)
        for widget in (self._logo, title, steps):
            column.addWidget(widget, 0, CENTRE)
        column.addSpacing(14)
        column.addLayout(row)
        column.addSpacing(18)
        column.addLayout(self._recent)
        column.addStretch(4)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(28, 28, 28, 28)
        layout.addWidget(frame)

    def restyle(self) -> None:
        self._logo.setPixmap(icon("logo", colours().accent, 216).pixmap(72))

    def show_recent(self, paths: Sequence[Path]) -> None:
        while (item := self._recent.takeAt(0)) and (widget := item.widget()):
            widget.deleteLater()
        if paths:
            self._recent.addWidget(label("Recent", "heading"), 0, CENTRE)
            self._recent.setContentsMargins(0, 0, 0, 0)
        for path in paths[:MOST_RECENT]:
            button = QToolButton()
            button.setText(f"{path.parent.name}/{path.name}".replace("&", "&&"))
            button.clicked.connect(partial(self.recent_chosen.emit, path))
            self._recent.addWidget(button, 0, CENTRE)
