"""The plot, with the tools to calibrate it above, and what it rests on below."""

from collections.abc import Mapping, Sequence

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QMenu,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from siamtrack.measuring.quantities import PLOTS, QUANTITIES
from siamtrack.stretches import describe_stretches
from siamtrack_gui import dialogs
from siamtrack_gui.document import Document
from siamtrack_gui.measuring.chart import Chart
from siamtrack_gui.measuring.measurer import Measurer
from siamtrack_gui.widgets import label, tool_button

ADVICE = {
    "separation": "Select two targets, with Ctrl held, for the distance between them.",
    "angle": "Select three targets, with Ctrl held, for the angle at the second.",
}
NOTHING = "Track a target to plot its motion."


class MeasureView(QWidget):
    def __init__(self, document: Document, measurer: Measurer) -> None:
        super().__init__()
        self._document, self._measurer = document, measurer
        self.plot, self.chart, self.method = QComboBox(), Chart(document), label("", "faint")
        for name in PLOTS:
            self.plot.addItem(QUANTITIES[name][0] if name in QUANTITIES else name.title(), name)
        self.plot.setAccessibleName("What to plot")
        self.plot.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # Space must go on playing
        self.export, self.notes = tool_button(), tool_button()
        self.export.setText("Export")
        self.export.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.export.setStyleSheet("::menu-indicator { image: none; }")
        self.method.setWordWrap(True)
        self.method.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 2)  # the plot stays put

        self._tools, choices, remarks = (_row() for _ in range(3))
        choices.addWidget(self.plot, 3)
        choices.addWidget(self.export, 1)
        remarks.addWidget(self.method, 1)
        remarks.addWidget(self.notes)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 8, 0, 4)
        layout.setSpacing(6)
        layout.addLayout(self._tools)
        layout.addLayout(choices)
        layout.addWidget(self.chart, 1)
        layout.addLayout(remarks)
        self.plot.currentIndexChanged.connect(self._fill)
        self.notes.clicked.connect(self._tell_notes)
        measurer.changed.connect(self._fill)
        self._fill()

    def sizeHint(self) -> QSize:
        return QSize(370, 400)

    def add_actions(self, tools: Mapping[QAction, str], exports: Sequence[QAction]) -> None:
        for action, title in tools.items():
            action.setIconText(title)
            button = tool_button()
            button.setDefaultAction(action)
            self._tools.addWidget(button, 1)
        menu = QMenu(self)
        menu.addActions(exports)
        self.export.setMenu(menu)

    def _fill(self) -> None:
        report, plot = self._measurer.report, self.plot.currentData()
        if report and all(len(each.frames) < 2 for each in report.series):
            report = None
        notes = report.notes if report else []
        self.notes.setVisible(bool(notes))
        self.notes.setText(f"{len(notes)} warning{'s' * (len(notes) > 1)}")
        self.notes.setToolTip("Frames that are left out or may be wrong, and why")
        if report is None:
            self.chart.show_plot(plot, [], "", self._measurer.message or NOTHING)
            self.method.clear()
            return
        kinematics, quantity = report.kinematics, PLOTS[plot][0][1]
        message = " ".join(notes[:2]) or NOTHING
        if not any(quantity in each.values for each in report.series):
            message = ADVICE.get(plot, NOTHING)
        self.chart.show_plot(plot, report.series, kinematics.unit, message)
        scale = "" if kinematics.calibration.points else "No scale yet. "
        part = (
            f"Frames {describe_stretches([frames])} only. "
            if (frames := self._document.range)
            else ""
        )
        self.method.setText(part + scale + kinematics.method)

    def _tell_notes(self) -> None:
        if report := self._measurer.report:
            dialogs.tell(self, "Some frames are left out or unsure", "\n\n".join(report.notes))


def _row() -> QHBoxLayout:
    row = QHBoxLayout()
    row.setContentsMargins(10, 0, 10, 0)
    row.setSpacing(4)
    return row
