"""Small widgets that several views use."""

from collections.abc import Mapping

from PyQt6.QtCore import QSize, Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QToolBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)


class Choice(QWidget):
    """A row of buttons, of which one is down. They leave the focus, so that Space still plays."""

    chosen = pyqtSignal(str)

    def __init__(self, tips: Mapping[str, str]) -> None:
        super().__init__()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        self.buttons = {name: tool_button(name.title(), checkable=True) for name in tips}
        for name, button in self.buttons.items():
            button.setToolTip(tips[name])
            button.setAutoExclusive(True)
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            button.clicked.connect(lambda _, name=name: self.chosen.emit(name))
            layout.addWidget(button, 1)

    def show_choice(self, name: str) -> None:
        self.buttons[name].setChecked(True)


class Section(QWidget):
    """A heading that opens and closes what is under it."""

    def __init__(self, title: str, body: QWidget, opened: bool) -> None:
        super().__init__()
        self._heading, self._body = tool_button(title, "section", checkable=True), body
        self._heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._heading.setIconSize(QSize(9, 9))
        self._heading.setChecked(opened)
        self._heading.toggled.connect(self._open)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self._heading)
        layout.addWidget(body)
        self._open(opened)

    def _open(self, opened: bool) -> None:
        self._heading.setArrowType(Qt.ArrowType.DownArrow if opened else Qt.ArrowType.RightArrow)
        self._body.setVisible(opened)


def tool_button(text: str = "", role: str = "choice", checkable: bool = False) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setProperty("role", role)
    button.setCheckable(checkable)
    button.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def label(text: str = "", role: str = "") -> QLabel:
    """Never reads its text as markup. The theme styles it by its `role`."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setProperty("role", role)
    return widget


def add_buttons(bar: QToolBar, titles: Mapping[QAction, str]) -> None:
    """Buttons with a word beside the icon, shorter than the menu's."""
    for action, title in titles.items():
        action.setIconText(title)
        bar.addAction(action)
        button = bar.widgetForAction(action)
        if isinstance(button, QToolButton):
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)


def add_gap(bar: QToolBar) -> None:
    """Pushes what follows to the far end."""
    gap = QWidget()
    gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    bar.addWidget(gap)
