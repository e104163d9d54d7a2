"""Light and dark colours, and the icons drawn in them."""

from dataclasses import asdict, dataclass

from PyQt6.QtCore import QByteArray, Qt
from PyQt6.QtGui import QColor, QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PyQt6.QtSvg import QSvgRenderer
from PyQt6.QtWidgets import QApplication

from siamtrack.media.drawing import target_colour
from siamtrack.projects.target import Target


@dataclass(frozen=True)
class Colours:
    window: str
    base: str
    stage: str  # around the picture
    button: str
    line: str
    text: str
    faint: str
    accent: str
    chosen: str
    alarm: str
    caution: str


LIGHT = Colours(
    "#f5f6f8", "#ffffff", "#dfe2e7", "#ffffff", "#cfd4dc",
    "#1c2027", "#667080", "#1668dc", "#dce9fc", "#d0342c", "#c98200",
)  # fmt: skip
DARK = Colours(
    "#22252b", "#191b20", "#101114", "#30343c", "#3b404a",
    "#e7e9ed", "#969eab", "#3b82f0", "#28395a", "#ff7066", "#ffc247",
)  # fmt: skip
THEMES = ("System", "Light", "Dark")

STYLE = """
QPushButton {{ background: {button}; border: 1px solid {line}; }}
QPushButton {{ border-radius: 6px; padding: 6px 16px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {accent}; }}
QPushButton:pressed {{ background: {chosen}; }}
QPushButton:default {{ background: {accent}; border-color: {accent}; color: white; }}
QPushButton:disabled {{ background: {window}; border-color: {line}; color: {faint}; }}
QToolButton {{ border: none; border-radius: 6px; padding: 5px; }}
QToolButton:hover {{ background: {line}; }}
QToolButton:pressed, QToolButton:checked {{ background: {chosen}; }}
QToolButton[role="choice"] {{ background: {button}; border: 1px solid {line}; padding: 3px 0; }}
QToolButton[role="choice"]:hover, QToolButton[role="choice"]:focus {{ border-color: {accent}; }}
QToolButton[role="choice"]:checked {{ background: {chosen}; border-color: {accent}; }}
QToolButton[role="section"] {{ background: none; color: {faint}; font-weight: 600; padding: 0; }}
QToolButton[role="section"]:hover, QToolButton[role="section"]:focus {{ color: {text}; }}
QToolBar {{ border: none; background: {window}; spacing: 2px; padding: 4px 6px; }}
QToolButton#qt_toolbar_ext_button {{ padding: 0; }}
QToolBar#main {{ border-bottom: 1px solid {line}; }}
QToolBar::separator {{ background: {line}; width: 1px; margin: 6px; }}
QSplitter::handle {{ background: {line}; }}
QSplitter::handle:hover {{ background: {accent}; }}
QStatusBar {{ border-top: 1px solid {line}; }}
QStatusBar::item {{ border: none; }}
QStatusBar QLabel {{ padding: 2px 6px; }}
QTreeView#targets {{ border: 1px solid {line}; border-radius: 6px; outline: none; }}
QTreeView#targets::item {{ padding: 5px 2px; }}
QTreeView#targets::item:selected {{ background: {chosen}; color: {text}; }}
QListWidget::item {{ padding: 3px 2px; }}
QLineEdit {{ background: {base}; border: 1px solid {line}; border-radius: 3px; padding: 2px; }}
QLineEdit:focus {{ border-color: {accent}; }}
QSpinBox QLineEdit {{ border: none; padding: 0; }}
QCheckBox::indicator:unchecked, QAbstractItemView::indicator:unchecked {{
    background: {base}; border: 1px solid {faint}; border-radius: 2px; width: 12px; height: 12px;
}}
QMessageBox QLabel#qt_msgbox_label {{ min-width: 380px; font-weight: 600; }}
QMenu {{ background: {base}; border: 1px solid {line}; padding: 4px; }}
QMenu::item {{ padding: 5px 22px 5px 14px; border-radius: 4px; }}
QMenu::item:selected {{ background: {chosen}; }}
QMenu::separator {{ background: {line}; height: 1px; margin: 4px 6px; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QProgressBar {{ background: {line}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
QLabel[role="faint"] {{ color: {faint}; }}
QLabel[role="heading"] {{ color: {faint}; font-weight: 600; }}
QLabel[role="well"] {{ color: {faint}; background: {base}; border: 1px solid {line}; }}
QFrame#drop {{ border: 2px dashed {line}; border-radius: 16px; }}
"""

# Strokes on a 24-unit square; a leading "*" fills them too.
ICONS = {
    "open": "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
    "camera": "M5 6h8q2 0 2 2v8q0 2-2 2H5q-2 0-2-2V8q0-2 2-2zM15 11l6-3.5v9L15 13",
    "save": "M5 4h11l4 4v12H4V4zM8 4v5h7V4M8 20v-6h8v6",
    "export": "M12 15V4M8 8l4-4 4 4M5 13v7h14v-7",
    "undo": "M8 5L4 9l4 4M4 9h11a5 5 0 0 1 0 10h-5",
    "redo": "M16 5l4 4-4 4M20 9H9a5 5 0 0 0 0 10h5",
    "play": "*M8 5.5v13l10.5-6.5z",
    "reverse": "*M16 5.5v13L5.5 12z",
    "pause": "*M7 6h2.5v12H7zM14.5 6H17v12h-2.5z",
    "stop": "*M7 7h10v10H7z",
    "next": "M9.5 6.5L15 12l-5.5 5.5",
    "previous": "M14.5 6.5L9 12l5.5 5.5",
    "track": "M3 12h18M7 8l-4 4 4 4M17 8l4 4-4 4M12 7v10",
    "doubt": "M12 4l9 16H3zM12 10v4M12 17v.1",
    "absent": "M4 12a8 8 0 1 0 16 0a8 8 0 1 0-16 0M6.5 17.5l11-11",
    "add": "M12 5v14M5 12h14",
    "delete": "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
    "box": "M4 6h16v12H4z",
    "select": "M10 10l10 4-4.5 1.5L14 20zM4 10h2M10 4v2M5.5 5.5L7 7",
    "brush": "M20 4l-9.5 8 2 2zM9.5 13.5C6 13 7.5 18 4 19.5c5 1.5 8.5-1 7.5-4",
    "eraser": "M9 19l-5-5 9.5-9.5 7 7L13 19zM8.5 9.5l7 7M9 19h11",
    "fit": "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
    "heat": "M12 3c1 5 6 6 6 12a6 6 0 0 1-12 0c0-2 1-4 2.5-5c0 2 1 3 2 3c1-3 0-6 1.5-10z",
    "measure": "M4 4v16h16M7.5 16c2.5-11 6.5-11 11-3",
    "preview": "M3 5h18v12H3zM9 20h6M10.5 8.5v5l4-2.5z",
    "record": "*M6 12a6 6 0 1 0 12 0a6 6 0 1 0-12 0",
    "logo": "M3 8V3h5M16 3h5v5M21 16v5h-5M8 21H3v-5M9 12a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
}


def apply_theme(choice: str) -> None:
    application, hints = QApplication.instance(), QGuiApplication.styleHints()
    assert isinstance(application, QApplication) and hints is not None
    dark = hints.colorScheme() == Qt.ColorScheme.Dark if choice == "System" else choice == "Dark"
    c, role = DARK if dark else LIGHT, QPalette.ColorRole
    palette = QPalette(QColor(c.button), QColor(c.window))
    for roles, colour in (
        ((role.Base, role.ToolTipBase), c.base),
        ((role.AlternateBase,), c.window),
        ((role.Text, role.WindowText, role.ButtonText, role.ToolTipText), c.text),
        ((role.PlaceholderText,), c.faint),
        ((role.Highlight, role.Accent, role.Link), c.accent),
        ((role.HighlightedText,), "white"),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded(c.faint, 150))
    application.setPalette(palette)
    application.setStyleSheet(STYLE.format(**asdict(c)))


def colours() -> Colours:
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


def faded(colour: QColor | str, alpha: int) -> QColor:
    result = QColor(colour)
    result.setAlpha(alpha)
    return result


def colour_of(target: Target, on_picture: bool = False) -> QColor:
    """Darker on a light window, where the picture's bright colours would wash out."""
    colour = QColor(*target_colour(target.id - 1)[::-1])
    return colour if on_picture or colours() is DARK else colour.darker(135)


def icon(name: str, colour: str | None = None, side: int = 72) -> QIcon:
    result, shape = QIcon(), ICONS[name].lstrip("*")
    inks = {QIcon.Mode.Normal: colour or colours().text, QIcon.Mode.Disabled: colours().line}
    for mode, ink in inks.items():
        fill = ink if ICONS[name].startswith("*") else "none"
        svg = (
            f'<svg viewBox="0 0 24 24"><path d="{shape}" fill="{fill}" stroke="{ink}" '
            'stroke-width="1.7" stroke-linecap="round" stroke-linejoin="round"/></svg>'
        )
        pixmap = QPixmap(side, side)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            QSvgRenderer(QByteArray(svg.encode())).render(painter)
        result.addPixmap(pixmap, mode)
    return result
