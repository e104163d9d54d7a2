"""Small widgets that several views use."""

from collections.abc import Mapping

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QLabel, QSizePolicy, QToolBar, QToolButton, QWidget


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
