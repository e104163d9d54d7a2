"""The row of playback controls above the timeline."""

import math

from PyQt6.QtCore import QSignalBlocker, QSize, Qt, pyqtSignal
from PyQt6.QtWidgets import QAbstractSpinBox, QComboBox, QSpinBox, QToolBar

from siamtrack_gui.commands import Commands
from siamtrack_gui.document import Document
from siamtrack_gui.painting import clock
from siamtrack_gui.widgets import add_buttons, add_gap, label

SPEEDS = {"0.25x": 0.25, "0.5x": 0.5, "1x": 1.0, "2x": 2.0, "4x": 4.0, "Fastest": math.inf}


class Transport(QToolBar):
    sought = pyqtSignal(int)

    def __init__(self, document: Document, commands: Commands) -> None:
        super().__init__()
        self.document = document
        self.setIconSize(QSize(20, 20))
        self.frame, self.speed = QSpinBox(), QComboBox()
        self.frame.setKeyboardTracking(False)
        self.frame.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.frame.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.frame.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.frame.setMinimumWidth(64)
        self.frame.setToolTip("Type a frame's number to go to it. The first is 0.")
        for text, speed in SPEEDS.items():
            self.speed.addItem(text, speed)
        self.speed.setCurrentText("1x")
        self.speed.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.speed.setToolTip("Playback speed. Every frame is tracked at any speed.")
        self._last, self._time = label("", "faint"), label()
        self._last.setContentsMargins(4, 0, 12, 0)
        self._time.setFixedWidth(self.fontMetrics().horizontalAdvance("00:00:00.000"))

        self.addActions([commands[name] for name in ("previous", "reverse", "play", "next")])
        self.addSeparator()
        for widget in (self.frame, self._last, self._time, self.speed):
            self.addWidget(widget)
        add_gap(self)
        titles = {"all": "Track all", "doubt": "Next doubtful", "absent": "Mark absent"}
        add_buttons(self, {commands[name]: title for name, title in titles.items()})

        self.frame.valueChanged.connect(self.sought)
        document.moved.connect(self._show_place)

    def _show_place(self) -> None:
        document = self.document
        with QSignalBlocker(self.frame):
            if self.frame.maximum() != (last := max(document.length - 1, 0)):
                self.frame.setMaximum(last)
            self.frame.setValue(document.playhead)
        self._last.setText(f"/ {last}")
        self._time.setText(clock(document.frame.time) if document.frame else "")
